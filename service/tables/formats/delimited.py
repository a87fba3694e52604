"""CSV and TSV.

Arrow reads each block in which every line is one whole row. The `csv` module reads any other
block, and knows the line of each fault.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from statistics import mode

import polars as pl
import pyarrow as pa
import pyarrow.csv

from fairness.core.errors import InputError
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import Grid, check_limit, column_names
from service.tables.formats.header import HEAD_ROWS, Record, find_header
from service.tables.formats.margins import data_rows, numbered
from service.tables.formats.text import LONGEST_LINE, TextFile
from service.tables.options import ReadOptions

_DELIMITERS = [",", ";", "\t", "|"]
_SEP_LINE = re.compile(r'"?sep=([\t -~])"?[,;\s]*', re.IGNORECASE)
_CONTENT = re.compile(r'(?<![^,;\t|\n]) *+"(?:[^"]|"")*+"|[^,;\t|\n]+')
_SAMPLE_CHARACTERS = 2**15
_BLOCK_CHARACTERS = 2**22
_BLOCK_CHARACTERS_PER_COLUMN = 2**13

csv.field_size_limit(LONGEST_LINE)


def read_delimited(text: TextFile, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("sheet", file_kind="a text file")
    declared = _SEP_LINE.fullmatch(text.start.partition("\n")[0])
    skipped = options.header_row - 1 if options.header_row else int(declared is not None)
    while text.lines_read < skipped and text.read():
        pass
    head = _read_head(text)
    delimiter = options.delimiter or (declared[1] if declared else _delimiter_of(head))
    parser = _Parser(text, delimiter)
    records = parser.records(head)
    check_limit(max((len(record.cells) for record in records), default=0), limits, "max_columns")
    header, last_line = find_header(records, options.header_row, text.notes, unit="line")
    body = [record for record in records if record.line > last_line]
    width = _width(header, body)
    names = column_names(
        _fitted(header.cells, width), limits, f"The header in line {header.line:,}"
    )
    frames = chain([_to_frame(body, width)], parser.frames(width))
    rows = data_rows(frames, names, text.notes, unit="line")
    return Grid(names, rows, text.notes, points_are_usual=delimiter == ",")


def _read_head(text: TextFile) -> str:
    lines: list[str] = []
    size = 0
    while len(lines) < HEAD_ROWS and size < LONGEST_LINE and (line := text.read()):
        if lines or not line.isspace():
            lines.append(line)
            size += len(line)
    return "".join(lines)


def _delimiter_of(head: str) -> str:
    import clevercsv  # slow to import, and a job's process never reads a file

    # Shown just two lines of each outline, it cannot be outvoted by rows with `1,5` in them.
    lines = _CONTENT.sub("x", head[:_SAMPLE_CHARACTERS]).split("\n")
    outlines = Counter(filter(None, lines[:-1] or lines))
    sample = "".join(f"{outline}\n" * min(count, 2) for outline, count in outlines.items())
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS) if sample else None
    return (dialect and dialect.delimiter) or ","


def _width(header: Record, body: list[Record]) -> int:
    """Count the columns. Some programs end the header, or every row, with a delimiter."""
    rows = [record.cells for record in body if record.filled]
    usual = mode([len(row) for row in rows] or [len(header.cells)])
    shared = min(usual, len(header.cells))
    surplus = (cell for row in (header.cells, *rows) for cell in row[shared:])
    return len(header.cells) if any(cell.strip() for cell in surplus) else usual


def _fitted(row: list[str], width: int) -> list[str]:
    """Pad a short row. A long one keeps its surplus in the last cell, for messages to show."""
    last = ", ".join(cell for cell in row[width - 1 :] if cell.strip())
    return [*(row + [""] * width)[: width - 1], last]


def _to_frame(records: list[Record], width: int) -> pl.DataFrame:
    rows = [row if len(row) == width else _fitted(row, width) for _, row in records]
    columns = list(zip(*rows, strict=True)) or [()] * width
    frame = pl.DataFrame(columns, cells.schema(width), orient="col")
    ragged = [
        None if len(record.cells) == width or not record.filled else len(record.cells)
        for record in records
    ]
    return frame.select(
        cells.storable(pl.all()),
        line=pl.Series([record.line for record in records], dtype=pl.Int64),
        ragged=pl.Series(ragged, dtype=pl.Int64),
    )


class _Parser:
    def __init__(self, text: TextFile, delimiter: str) -> None:
        self._text = text
        self._delimiter = delimiter
        self._noted_line_break = False

    def frames(self, width: int) -> Iterator[pl.DataFrame]:
        size = max(_BLOCK_CHARACTERS, width * _BLOCK_CHARACTERS_PER_COLUMN)
        before = self._text.lines_read
        while block := self._text.read(size):
            frame = self._regular(block, self._text.lines_read - before, width)
            if frame is None:
                yield _to_frame(self.records(block), width)
            else:
                yield numbered(frame, before + 1)
            before = self._text.lines_read

    def _has_padded_quote(self, block: str) -> bool:
        return '"' in block and f'{self._delimiter} "' in block

    def _regular(self, block: str, lines: int, width: int) -> pl.DataFrame | None:
        if self._has_padded_quote(block):
            return None
        keys = list(cells.schema(width))
        # A quote left open in the last line would swallow this further row.
        data = (block + self._delimiter * (width - 1) + "\n").encode(errors="replace")
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=keys, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return pl.DataFrame(table).head(lines) if table.num_rows == lines + 1 else None

    def records(self, block: str) -> list[Record]:
        """Parse the block just read, and further lines if its last row goes on into them."""
        last = self._text.lines_read
        line = last - block.count("\n") + 1
        padded = self._has_padded_quote(block)
        taken: list[str] = []

        def lines() -> Iterator[str]:
            # The final line end makes a quote that is never closed span lines.
            for each in chain(io.StringIO(block), iter(self._text.read, ""), ["\n"]):
                taken.append(each)
                yield each

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=padded)
        records = []
        try:
            while line <= last:
                records.append(Record(line, next(reader)))
                if len(taken) > 1:
                    self._check_spanning(taken, line, padded)
                line += len(taken)
                taken.clear()
        except csv.Error:
            detail = (
                f"The row at line {line:,} opens a quote that is not closed where its cell ends. "
                'Close it, and write a quote inside a quoted cell twice ("").'
            )
            raise InputError("open_quote", detail, "file") from None
        return records

    def _check_spanning(self, lines: list[str], first: int, padded: bool) -> None:
        """Hold a row of several lines to the strict rules: a stray quote swallows rows."""
        next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=padded, strict=True))
        if not self._noted_line_break:
            self._noted_line_break = True
            self._text.notes.append(
                "A quoted cell can hold line breaks, so some rows take several lines. "
                f"The first is lines {first:,} to {first + len(lines) - 1:,}."
            )
