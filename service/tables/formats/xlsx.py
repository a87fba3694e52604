"""What the workbook reader would get wrong in an xlsx file, or take too much memory for."""

import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import polars as pl

from fairness.core.errors import quote
from service.kit.errors import TooLargeError
from service.kit.settings import MIB, Limits
from service.tables.formats.grid import check_sheet, damaged
from service.tables.formats.merges import Layout, Merge
from service.tables.formats.sheets import display

_LONGEST_ROW = 64 * MIB
_TAG = r"<(?:\w+:)?"
_PLACE = r"""\sr=["']([A-Za-z]+)([0-9]{1,12})"""
_CORNER = r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})"
_MERGE = re.compile(rf"""mergeCell\s+ref\s*=\s*["']({_CORNER}:{_CORNER})["']""")
_FORMULA = rf"{_TAG}f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
# The reader refuses a whole sheet for any error but the classic seven.
_NEW_ERROR = rf"""(\st=["'])e(["'][^<>]*>\s*(?:{_FORMULA})?{_TAG}v>#(?:[^DNRV]|DA|RE[^F]))"""
_BUILT_IN = dict.fromkeys(["18", "19", "20", "21", "45", "47"], "h:mm") | {"46": "[h]:mm"}

Displays = dict[str, Callable[[float], str | None]]


def prepare_xlsx(archive: zipfile.ZipFile, mended: Path, limits: Limits) -> dict[str, Layout]:
    """Describe each sheet. If the reader would misread cells, write a `mended` copy for it."""
    # Like the reader, this ignores the case of paths.
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    try:
        book, links, styles = (
            ElementTree.fromstring(archive.read(parts[name]) if name in parts else "<none/>")
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml")
        )
        sheets = {
            sheet.attrib["name"]: parts[_path(sheet, links)]
            for sheet in book.iterfind(".//{*}sheet")
        }
    except (ElementTree.ParseError, LookupError, StopIteration):
        raise damaged("workbook", "its index does not lead to its sheets") from None
    never_calculated = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    displays = _displays(styles)
    layouts, misread = {}, set()
    for name, part in sheets.items():
        survey = _Survey(displays)
        for block in _blocks(archive, part):
            survey.add(block)
            check_sheet(survey.cells(), limits)
        # Some programs save 0 for every formula, and ask whoever opens the file to calculate.
        zeros = survey.zeros if never_calculated and not survey.has_results else []
        layouts[name] = Layout(survey.merges, survey.unsaved + zeros)
        if survey.misread:
            misread.add(part)
    if misread:
        _write_mended(archive, mended, misread, displays)
    return layouts


def _path(sheet: ElementTree.Element, links: ElementTree.Element) -> str:
    link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    path = PurePosixPath("/" if target.startswith("xl/") else "/xl", target)
    return str(path).lstrip("/").lower()


def _displays(styles: ElementTree.Element) -> Displays:
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = _BUILT_IN | {each.get("numFmtId", ""): each.get("formatCode", "") for each in custom}
    return {
        str(index): show
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (show := display(formats.get(style.get("numFmtId", ""), "")))
    }


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[str]:
    """A sheet's XML, cut only between rows. Latin-1 gives every byte back as it was."""
    rest = ""
    with archive.open(part) as content:
        while block := content.read(4 * MIB):
            rest += block.decode("latin-1")
            cut = max(rest.rfind("<row"), rest.rfind("<", 0, rest.rfind(":row ") + 1), 0)
            yield rest[:cut]
            rest = rest[cut:]
            if len(rest) > _LONGEST_ROW:
                detail = f"A row of {quote(part)} takes more than {_LONGEST_ROW:,} bytes."
                raise TooLargeError("line_too_long", detail, "file")
    yield rest


def _column_number(letters: str) -> int:
    return sum((ord(each) - 64) * 26**i for i, each in enumerate(reversed(letters[:8].upper())))


def _styled(displays: Displays) -> str:
    return rf"""\ss=["']({"|".join(displays) or "none"})["']"""


class _Survey:
    def __init__(self, displays: Displays) -> None:
        self._misread = f"{_NEW_ERROR}|{_styled(displays)}"
        self._height = self._width = 0
        self._numbered_rows = self._unnumbered_rows = self._unplaced = self._furthest = 0
        self.merges: list[Merge] = []
        self.unsaved: list[tuple[str, int]] = []
        self.zeros: list[tuple[str, int]] = []
        self.misread = self.has_results = False

    def cells(self) -> int:
        """The rectangle that the reader will hold, or more where cells do not say their place."""
        if not self._unplaced:
            return self._height * self._width
        height = max(self._height, self._numbered_rows) + self._unnumbered_rows
        return height * (self._furthest + self._unplaced)

    def add(self, block: str) -> None:
        xml = pl.Series([block])
        self._measure(_found(xml, rf"{_TAG}(?:c|row)(?:\s[^<>]*)?/?>"))
        self.misread = self.misread or xml.str.contains(self._misread).any()
        for name, left, top, right, bottom in _MERGE.findall(block) if "mergeCell" in block else ():
            columns = range(_column_number(left) - 1, _column_number(right))
            self.merges.append(Merge(name, range(int(top) - 1, int(bottom)), columns))
        if xml.str.contains(rf"{_TAG}f\b").any():
            result = rf"(?:{_TAG}(?:v|is)\b[^<>]*>[^<]*)?"
            self._add_formulas(_found(xml, rf"{_TAG}c\b[^<>]*>\s*{_FORMULA}{result}"))

    def _measure(self, tags: pl.Series) -> None:
        tag, letters, line = pl.col("tag"), pl.col("letters"), pl.col("line")
        frame = tags.to_frame("tag").with_columns(
            is_row=tag.str.contains(f"^{_TAG}row"),
            letters=tag.str.extract(r"""\sr=["']([A-Za-z]+)"""),
            line=tag.str.extract(r"""\sr=["'][A-Za-z]*([0-9]{1,12})""").cast(pl.Int64),
        )
        is_row, filled = pl.col("is_row"), letters.is_not_null() & ~tag.str.ends_with("/>")
        height, used, named, numbered, unnumbered, unplaced = frame.select(
            height=line.filter(filled).max(),
            used=letters.filter(filled).unique().implode(),
            named=letters.drop_nulls().unique().implode(),
            numbered=line.max(),
            unnumbered=(is_row & line.is_null()).sum(),
            unplaced=is_row.cum_sum().filter(~is_row & letters.is_null()).unique_counts().max(),
        ).row(0)
        self._height = max(self._height, height or 0)
        self._width = max([self._width, *map(_column_number, used)])
        self._furthest = max([self._furthest, *map(_column_number, named)])
        self._numbered_rows = max(self._numbered_rows, numbered or 0)
        self._unnumbered_rows += unnumbered
        self._unplaced = max(self._unplaced, unplaced or 0)

    def _add_formulas(self, formulas: pl.Series) -> None:
        is_text = formulas.str.contains(r"""\st=.(?:str|inlineStr)(?s:.*)[<:](?:v|is)\b""")
        empty = formulas.str.contains(r">\s*$") & ~is_text
        zero = formulas.str.ends_with("v>0")
        self.has_results = self.has_results or (~empty & ~zero).any()
        for found, chosen in ((self.unsaved, empty), (self.zeros, zero)):
            places = formulas.filter(chosen).str.extract_groups(_PLACE).struct.unnest().drop_nulls()
            found += [(letters, int(row)) for letters, row in places.iter_rows()]


def _found(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern).explode().drop_nulls()


def _write_mended(
    archive: zipfile.ZipFile, mended: Path, misread: set[str], displays: Displays
) -> None:
    """Copy the workbook, with each cell that would be misread as the text that it shows."""
    styled = re.compile(
        rf"({_TAG}c\b[^<>]*?{_styled(displays)}[^<>/]*)>"
        rf"(\s*(?:{_FORMULA})?{_TAG}v>)(-?[0-9]{{1,20}}(?:\.[0-9]*)?(?:[eE]-[0-9]+)?)(?=<)"
    )

    def as_shown(cell: re.Match[str]) -> str:
        tag = re.sub(r"""\st=["']n["']""", "", cell[1])
        shown = None if re.search(r"\st=", tag) else displays[cell[2]](float(cell[4]))
        return f'{tag} t="str">{cell[3]}{shown}' if shown else cell[0]

    with zipfile.ZipFile(mended, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for part in dict.fromkeys(archive.namelist()):
            if part not in misread:
                copy.writestr(part, archive.read(part))
                continue
            with copy.open(part, "w", force_zip64=True) as content:
                for block in _blocks(archive, part):
                    block = re.sub(_NEW_ERROR, r"\1str\2", styled.sub(as_shown, block))
                    content.write(block.encode("latin-1"))
