"""CSV and TSV, which Arrow parses a block at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from statistics import mode

import polars as pl
import pyarrow as pa
import pyarrow.csv

from fairness.core.errors import InputError
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import Grid, check_limit, column_names
from service.tables.formats.header import FIGURE, HEAD_ROWS, Record, find_header
from service.tables.formats.margins import data_rows, numbered
from service.tables.formats.text import LONGEST_LINE, TextFile
from service.tables.options import SPACES, ReadOptions

_DELIMITERS = [",", ";", "\t", "|"]
_SEP_LINE = re.compile(r'"?sep=([\t -~])"?[,;\s]*', re.IGNORECASE)
_CONTENT = re.compile(r'(?<![^,;\t|\n]) *+"(?:[^"]|"")*+"|[^,;\t|\n]+')
_WORD = re.compile(r'(?:"[^"]*")+\S*|\S+')
_SAMPLE_CHARACTERS = 2**15
_BLOCK_CHARACTERS = 2**22
_BLOCK_CHARACTERS_PER_COLUMN = 2**13


def read_delimited(text: TextFile, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("sheet", file_kind="a text file")
    declared = _SEP_LINE.fullmatch(text.start.partition("\n")[0])
    skipped = options.header_row - 1 if options.header_row else int(declared is not None)
    while text.lines_read < skipped and text.read():
        pass
    head = _read_head(text)
    delimiter = options.delimiter or (declared[1] if declared else _delimiter_of(head))
    if not (options.delimiter or declared) and _is_spaced(head):
        delimiter = SPACES
        text.notes.append(
            "Cells are read as separated by spaces. Set `delimiter` if that is wrong."
        )
    parser = _Parser(text, delimiter, limits)
    records = parser.records(parser.tidied(head))
    longest = max((len(cell) for record in records for cell in record.cells), default=0)
    check_limit(longest, limits, "max_cell_bytes")
    header, last_line = find_header(records, options.header_row, text.notes, unit="line")
    body = [record for record in records if record.line > last_line]
    width = _width(header, body)
    names = column_names(
        _fitted(header.cells, width), limits, text.notes, f"The header in line {header.line:,}"
    )
    frames = chain([_to_frame(body, width)], _one_ahead(parser.frames(width)))
    rows = data_rows(frames, names, text.notes, unit="line")
    return Grid(names, rows, text.notes, points_are_usual=delimiter in (",", SPACES), unit="line")


def _one_ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Parse the next block while this one is being checked."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = thread.submit(next, frames, None)
            yield frame


def _read_head(text: TextFile) -> str:
    lines: list[str] = []
    size = 0
    while len(lines) < HEAD_ROWS and size < LONGEST_LINE and (line := text.read()):
        if lines or not line.isspace():
            lines.append(line)
            size += len(line)
    return "".join(lines)


def _delimiter_of(head: str) -> str:
    import clevercsv  # slow to import, and most jobs read no text

    # Shown just two lines of each outline, it cannot be outvoted by rows with `1,5` in them.
    lines = _CONTENT.sub("x", head[:_SAMPLE_CHARACTERS]).split("\n")
    outlines = Counter(filter(None, lines[:-1] or lines))
    sample = "".join(f"{outline}\n" * min(count, 2) for outline, count in outlines.items())
    dialect = clevercsv.Detector().detect(sample or "x\n", delimiters=_DELIMITERS)
    if dialect is None or (
        dialect.delimiter == "," and _commas_have_a_rival(list(outlines.elements()))
    ):
        detail = "The lines split equally well at more than one character. Set `delimiter`."
        raise InputError("ambiguous_delimiter", detail, "delimiter")
    return dialect.delimiter or ","  # a single column is still a CSV, where a comma needs quotes


def _commas_have_a_rival(lines: list[str]) -> bool:
    """Whether another mark splits the same lines evenly too. Commas are common inside cells."""
    usual = mode([line.count(",") for line in lines] or [0])
    rows = [line for line in lines if line.count(",") == usual]
    counts = ({row.count(mark) for row in rows} for mark in _DELIMITERS[1:])
    return len(rows) > 1 and any(len(each) == 1 and each != {0} for each in counts)


def _is_spaced(head: str) -> bool:
    """Whether lines with no other delimiter have as many words each, and a column of figures."""
    sample = head[:_SAMPLE_CHARACTERS]
    rows = [_WORD.findall(line) for line in sample.split("\n")[:-1] if line.strip()]
    if re.search("[,;\t|]", re.sub('"[^"]*"', "", sample)) or len(rows) < 3:
        return False
    return (
        len({len(row) for row in rows}) == 1
        and len(rows[0]) > 2
        and any(all(map(FIGURE.fullmatch, column)) for column in zip(*rows[1:], strict=True))
    )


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
    def __init__(self, text: TextFile, delimiter: str, limits: Limits) -> None:
        self._spaced = delimiter == SPACES
        delimiter = "\t" if self._spaced else delimiter
        self._text, self._delimiter, self._limits = text, delimiter, limits
        ends = re.escape(delimiter) + "\n"
        self._quoted = re.compile(rf'(?<![^{ends}]) *+("(?:[^"]++|"")*+"?)(?=([^{ends}]?))')
        self._noted_line_break = False

    def tidied(self, block: str) -> str:
        """Turn runs of spaces, where they separate the cells, into one delimiter each."""
        if not self._spaced:
            return block
        return "\n".join("\t".join(_WORD.findall(line)) for line in block.split("\n"))

    def frames(self, width: int) -> Iterator[pl.DataFrame]:
        size = max(_BLOCK_CHARACTERS, width * _BLOCK_CHARACTERS_PER_COLUMN)
        before = self._text.lines_read
        while block := self.tidied(self._text.read(size)):
            lines = self._text.lines_read - before
            # A quote left open in the last line would swallow this further row.
            frame = self._parse(block + self._delimiter * (width - 1) + "\n", width)
            # One character is found many times more quickly than three.
            spaced_quote = '"' in block and f'{self._delimiter} "' in block
            if frame.height == lines + 1 and not spaced_quote:
                yield numbered(frame.head(lines), before + 1)
            else:
                yield _to_frame(self.records(block), width)
            before = self._text.lines_read

    def records(self, block: str) -> list[Record]:
        """The rows of the block just read, whatever their widths, with the line of each."""
        line = self._text.lines_read - block.count("\n") + 1
        wide: defaultdict[int, list[pyarrow.csv.InvalidRow]] = defaultdict(list)

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            wide[1 << (row.actual_columns - 1).bit_length()].append(row)  # a few widths serve all
            return "skip"

        narrow = self._parse(self._with_closed_quotes(block, line), 1, set_aside).rows()
        by_number = {}
        for width, rows in wide.items():
            check_limit(max(row.actual_columns for row in rows), self._limits, "max_columns")
            padded = (row.text + self._delimiter * (width - row.actual_columns) for row in rows)
            for row, found in zip(rows, self._parse("\n".join(padded), width).rows(), strict=True):
                by_number[row.number] = found[: row.actual_columns]
        records, others = [], iter(narrow)
        for number in range(1, len(narrow) + len(by_number) + 1):
            texts = [cell or "" for cell in by_number.get(number) or next(others)]
            records.append(Record(line, texts))
            line += 1 + self._line_breaks(records[-1])
        return records

    def _with_closed_quotes(self, block: str, first_line: int) -> str:
        """Read on until the last quote closes. Arrow would let a stray one swallow rows."""
        if '"' not in block:  # a search would hold the GIL for long
            return block
        for cell in self._quoted.finditer(block):
            unclosed = cell.end() == len(block)
            if unclosed and len(cell[1]) < LONGEST_LINE and (more := self._text.read(len(cell[1]))):
                rest = self._with_closed_quotes(
                    cell[0] + more, first_line + block.count("\n", 0, cell.start())
                )
                return self._quoted.sub(r"\1", block[: cell.start()]) + rest
            if unclosed or (cell[2] and "\n" in cell[1]):
                line = first_line + block.count("\n", 0, cell.start())
                detail = (
                    f"The row at line {line:,} opens a quote that is not closed where its cell "
                    'ends. Close it, and write a quote inside a quoted cell twice ("").'
                )
                raise InputError("open_quote", detail, "file")
        return self._quoted.sub(r"\1", block)  # to Arrow, a quote after a space is text

    def _line_breaks(self, record: Record) -> int:
        breaks = "".join(record.cells).count("\n")
        if breaks and not self._noted_line_break:
            self._noted_line_break = True
            self._text.notes.append(
                "A quoted cell can hold line breaks, so some rows take several lines. "
                f"The first is lines {record.line:,} to {record.line + breaks:,}."
            )
        return breaks

    def _parse(
        self, text: str, width: int, on_other_width: Callable[..., str] = lambda _: "skip"
    ) -> pl.DataFrame:
        if not text:
            return pl.DataFrame(schema=cells.schema(width))
        keys, data = list(cells.schema(width)), text.encode(errors="replace")
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return pl.DataFrame(table)
