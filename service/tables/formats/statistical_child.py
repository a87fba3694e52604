"""A script that rewrites a SAS, Stata or SPSS file as JSON Lines, and prints its labelled columns.

It imports nothing of the service, so that it starts quickly.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pyreadstat

_CHUNK_CELLS = 2**22


def _cell(value: Any, labels: dict[Any, str]) -> Any:
    # These formats keep whole numbers, ids among them, as floats.
    is_whole = isinstance(value, float) and value.is_integer()
    return labels.get(value) or (int(value) if is_whole else value)


def main(source: str, destination: str, form: str, encoding: str, most_bytes: str) -> None:
    read = partial(
        getattr(pyreadstat, f"read_{form}"), source, encoding=encoding or None, output_format="dict"
    )
    _, about = read(metadataonly=True)
    labels = about.variable_value_labels
    step, rows = _CHUNK_CELLS // about.number_columns + 1, 0
    with Path(destination).open("wb") as file:
        while rows % step == 0 and rows != about.number_rows:
            columns, _ = read(row_offset=rows, row_limit=step)
            cells = ([_cell(v, labels.get(name, {})) for v in columns[name]] for name in columns)
            before = rows
            for row in zip(*cells, strict=True):
                line = json.dumps(dict(zip(columns, row, strict=True)), default=str)
                file.write(f"{line}\n".encode())
                rows += 1
                if file.tell() > int(most_bytes):
                    return
            if rows == before:
                break
    if rows < (about.number_rows or 0):
        sys.exit(f"it has {rows:,} of its {about.number_rows:,} rows")
    print(json.dumps(list(labels)))


if __name__ == "__main__":
    main(*sys.argv[1:])
