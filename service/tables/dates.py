"""Dates as people write them. A column's formats are learned from its own cells."""

import re
from collections import Counter

import polars as pl

from service.tables.cells import ROWS, TEXT
from service.tables.options import DateOrder
from service.tables.profile import DateStyle

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_N = "[0-9]{1,2}"
_YEAR = "[0-9]{4}"
# Each spelling, with the meaning of its parts. `<1>` and `<2>` are day and month in some order.
_SPELLINGS = {
    f"{_YEAR}[-/.]{_N}[-/.]{_N}": ("%Y", "%m", "%d"),
    f"{_N}[-/.]{_N}[-/.]{_YEAR}": ("<1>", "<2>", "%Y"),
    f"{_N}[-/.]{_N}[-/.][0-9]{{2}}": ("<1>", "<2>", "%y"),
    f"{_N}[-/. ]*{_MONTH}[-/., ]*{_YEAR}": ("%d", "%B", "%Y"),
    f"{_N}[-/. ]*{_MONTH}[-/., ]*[0-9]{{2}}": ("%d", "%B", "%y"),
    f"{_MONTH}[-/. ]+{_N}[-/., ]+{_YEAR}": ("%B", "%d", "%Y"),
    f"{_YEAR}[-/ ]{_MONTH}[-/ ]{_N}": ("%Y", "%B", "%d"),
    "(?:19|20)[0-9]{2}-[01][0-9]": ("%Y", "%m"),
    f"{_MONTH}[- ]{_YEAR}": ("%B", "%Y"),
    f"{_MONTH}[-/'][0-9]{{2}}": ("%B", "%y"),
    "(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]": ("%Y%m%d",),
}
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?P<after_weekday>,? ))?"
_TIME = (
    rf"(?:(?P<before_time>T|,? +){_N}:[0-9]{{2}}(?P<seconds>:[0-9]{{2}}(?P<fraction>\.[0-9]+)?)?"
    "(?P<half> ?[ap]m)?(?P<zone> ?(?:Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?))?)?"
)
_DATE = f"(?i)^{_WEEKDAY}(?P<date>{'|'.join(_SPELLINGS)}){_TIME}$"
_ORDERS: dict[DateOrder, tuple[str, str]] = {"dmy": ("%d", "%m"), "mdy": ("%m", "%d")}
_MOST_FORMATS = 12
# Spreadsheets count days. Other numbers are likelier to be amounts, years or mistakes.
_SERIAL_1970, _SERIAL_2070 = 25_569, 62_094


def _template(cell: str) -> str:
    """Return the strptime format of a cell that matches `_DATE`, with its day order left open."""
    match = re.match(_DATE, cell)
    assert match is not None
    spelling = next(each for each in _SPELLINGS if re.fullmatch(each, match["date"], re.I))
    parts = iter(_SPELLINGS[spelling])
    template = re.sub(r"[0-9]+|[^\W\d]+", lambda _: next(parts), match["date"])
    if match["after_weekday"]:
        template = f"%A{match['after_weekday']}{template}"
    return template + _time_template(match) if match["before_time"] else template


def _time_template(match: re.Match[str]) -> str:
    template = match["before_time"] + ("%I:%M" if match["half"] else "%H:%M")
    if match["seconds"]:
        template += ":%S%.f" if match["fraction"] else ":%S"
    if match["half"]:
        template += match["half"][:-2] + "%p"
    return template + re.sub("[+-].*", "%#z", match["zone"] or "")


def _formats(templates: list[str], order: DateOrder) -> tuple[str, ...]:
    first, second = _ORDERS[order]
    return tuple(each.replace("<1>", first).replace("<2>", second) for each in templates)


def _parse(text: pl.Expr, date_format: str) -> pl.Expr:
    if "%B" in date_format:
        text = text.str.replace(r"(?i)\bsept\b", "Sep")  # as British spreadsheets write it
    moment = text.str.to_datetime(date_format, time_unit="us", strict=False, cache=False)
    if "%#z" in date_format:
        moment = moment.dt.replace_time_zone(None)
    # `%Y` also accepts two digits, as a year of the first century.
    return pl.when(moment.dt.year().is_between(1000, 9999)).then(moment)


def as_datetime(text: pl.Expr, style: DateStyle) -> pl.Expr:
    """Read trimmed text as Datetime, in UTC where it gives an offset; the rest becomes null."""
    return pl.coalesce(*(_parse(text, each) for each in style.formats), _from_serial(text))


def may_be_serials(name: str, whole_range: tuple[int, int] | None) -> bool:
    named_so = re.search("date|day|applied|decided|created|opened", name, re.IGNORECASE)
    low, high = whole_range or (0, 0)
    return named_so is not None and _SERIAL_1970 <= low <= high < _SERIAL_2070


def _from_serial(text: pl.Expr) -> pl.Expr:
    serial = text.str.extract(r"^[0-9]{5}(?:[.,][0-9]+)?$", 0).str.replace(",", ".", literal=True)
    days = serial.cast(pl.Float64)
    seconds = ((days - _SERIAL_1970) * 86_400).round().cast(pl.Int64)
    in_range = days.is_between(_SERIAL_1970, _SERIAL_2070, closed="left")
    return pl.when(in_range).then((seconds * 10**6).cast(pl.Datetime("us")))


class DateSurvey:
    """Gathers, from tallies of a column's cells, the evidence of how it writes dates."""

    def __init__(self) -> None:
        self._templates: list[str] = []
        self._rows: Counter[DateOrder] = Counter()
        self._two_way: str | None = None

    @property
    def rows(self) -> int:
        """The rows that are dates, in the order of day and month that fits more of them."""
        return max(self._rows.values(), default=0)

    def add(self, tally: pl.DataFrame) -> None:
        shaped = tally["text"].str.contains(_DATE)
        if not shaped.any():
            return
        unread = tally.filter(shaped)
        for template in self._templates:
            unread = self._read(unread, template)
        for _ in range(_MOST_FORMATS):
            if unread.is_empty() or len(self._templates) == _MOST_FORMATS:
                break
            cell = str(unread["text"].min())
            if (template := _template(cell)) not in self._templates:
                self._templates.append(template)
                unread = self._read(unread, template)
            # What is left in this cell's shape is no date at all, such as 30 February.
            unread = unread.filter(~TEXT.str.contains(_shape(cell)))

    def _read(self, tally: pl.DataFrame, template: str) -> pl.DataFrame:
        """Count the cells that `template` reads, and return the others."""
        (day_first,), (month_first,) = _formats([template], "dmy"), _formats([template], "mdy")
        dmy, mdy = pl.col("dmy"), pl.col("mdy")
        read = tally.with_columns(dmy=_parse(TEXT, day_first))
        read = read.with_columns(mdy=dmy if day_first == month_first else _parse(TEXT, month_first))
        by_day, by_month, two_way = read.select(
            dmy=ROWS.filter(dmy.is_not_null()).sum(),
            mdy=ROWS.filter(mdy.is_not_null()).sum(),
            two_way=TEXT.filter(dmy != mdy).min(),
        ).row(0)
        self._rows["dmy"] += by_day
        self._rows["mdy"] += by_month
        self._two_way = self._two_way or two_way
        return read.filter(dmy.is_null() & mdy.is_null()).select(tally.columns)

    def style(self, stated: DateOrder | None) -> DateStyle:
        lead = self._rows["dmy"] - self._rows["mdy"]
        order = stated or ("dmy" if lead >= 0 else "mdy")
        ambiguous = self._two_way if stated is None and lead == 0 else None
        return DateStyle(formats=_formats(self._templates, order), ambiguous=ambiguous)


def _shape(cell: str) -> str:
    return f"^{re.sub('[0-9]', '[0-9]', re.escape(cell))}$"
