"""SAS, Stata and SPSS files. A native parser can crash, so it runs in a process of its own."""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from fairness.core.errors import listing, quote
from service.kit.settings import Limits
from service.tables.formats.grid import Grid, check_limit, damaged
from service.tables.formats.json_lines import read_json
from service.tables.formats.text import TextFile
from service.tables.options import ReadOptions

_FORMATS = {
    "sas7bdat": ("SAS", rb"\0{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"),
    "sav": ("SPSS", rb"\$FL[23]"),
}


def statistical_format(start: bytes) -> str | None:
    return next((form for form, (_, mark) in _FORMATS.items() if re.match(mark, start)), None)


def read_statistical(
    source: Path, form: str, scratch: Path, options: ReadOptions, limits: Limits
) -> Grid:
    kind = f"{_FORMATS[form][0]} file"
    options.refuse("sheet", "delimiter", "header_row", file_kind=f"a {kind}")
    script, lines = Path(__file__).with_name("statistical_child.py"), scratch / "rows.jsonl"
    arguments = [source, lines, form, options.encoding or "", limits.max_unpacked_bytes]
    child = subprocess.run(
        [sys.executable, "-P", script, *map(str, arguments)], capture_output=True, check=False
    )
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        advice = "; if its text is at fault, set `encoding`"
        raise damaged(kind, quote(cause or "its reader stopped", width=120) + advice)
    check_limit(lines.stat().st_size, limits, "max_unpacked_bytes")
    with closing(TextFile(lines, "utf-8")) as text:
        grid = read_json(text, scratch, options, limits)
    if labelled := json.loads(child.stdout):
        grid.notes.append(f"Codes are read as their value labels in {listing(labelled)}.")
    return grid
