"""Which of a column's values are likely to stand for "no value" among its numbers."""

import re
from collections.abc import Iterable

import polars as pl

from fairness.data.groups import looks_unstated
from service.tables.cells import MISSING_MARK, ROWS, TEXT, trimmed
from service.tables.numbers import as_number
from service.tables.profile import NumberStyle
from service.tables.survey import Survey

_NUMBER = pl.col("number")
_NEGATIVE = [*range(-9, 0), -97, -98, -99, -888, -998, -999, -8888, -9999, -99999]
_LARGE = [98, 99, 777, 888, 997, 998, 999, 1111, 7777, 8888, 9997, 9998]
_LARGE += [10**digits - 1 for digits in range(4, 11)]
_ROUND = [float(each) for each in (*_NEGATIVE, *_LARGE)]
_WORD = re.compile(r"exempt|n\.?/?[ad]\.?|\.|--+", re.IGNORECASE)
_MOST_WORDS = 10


def likely_codes(survey: Survey, pieces: Iterable[pl.DataFrame], style: NumberStyle) -> list[str]:
    """`pieces` are the column's cells, which are read only if a common one could be a code."""
    if not survey.numbers.rows or survey.numbers.zero_padded:
        return []
    if style.plain and set(_ROUND).isdisjoint(survey.tally["text"].cast(float, strict=False)):
        return []
    tally = survey.tally.filter(~TEXT.str.contains(MISSING_MARK))
    tally = tally.with_columns(number=as_number(TEXT, style)).sort(ROWS, TEXT, descending=True)
    texts = tally.filter(_NUMBER.is_null()).head(_MOST_WORDS).select(TEXT, ROWS).rows()
    words = {text: rows for text, rows in texts if _WORD.fullmatch(text) or looks_unstated([text])}
    if 2 * survey.numbers.rows < survey.filled - survey.marked_missing - sum(words.values()):
        return []
    is_round = _NUMBER.is_in(_ROUND)
    suspects = tally.filter(is_round).unique("number", keep="first", maintain_order=True)
    if suspects.is_empty():
        return list(words)
    number = as_number(trimmed(TEXT), style)
    ends = pl.concat(
        piece.select(number=number).filter(~is_round).select(low=_NUMBER.min(), high=_NUMBER.max())
        for piece in ([tally] if survey.tally_is_complete else pieces)
    )
    low, high = ends.select(pl.col("low").min(), pl.col("high").max()).row(0)
    if low is None:
        return list(words)
    # -1 is also one half of a coding, and with -2 the start of a scale.
    present = set(suspects["number"])
    is_scale = -1 in present and (-2 in present or low == high)
    below = (_NUMBER < 0) & pl.lit(low >= 0) & ((_NUMBER < -9) | pl.lit(not is_scale))
    return [*words, *suspects.filter(below | (max(1.5 * high, 0) < _NUMBER))["text"]]
