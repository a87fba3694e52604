"""One pass over a column, in bounded memory, that gathers all that its profile needs."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.tables.cells import MISSING_MARK, ROWS, TEXT
from service.tables.dates import DateSurvey
from service.tables.numbers import NumberSurvey

# Past this many spellings, only the commonest few so far go on being counted.
_MOST_SPELLINGS = 2_000
FEW_VALUES = 10


class Survey:
    def __init__(self, pieces: Iterable[pl.DataFrame]) -> None:
        """Each piece has `text`, and `rows` if a cell stands for several."""
        self.filled = 0  # rows that are not empty
        self.marked_missing = 0  # rows that say `NA` or the like
        self.has_spaces = False
        self.length = 0  # of all cells together, unless they are plain numbers
        self.numbers = NumberSurvey()
        self.dates = DateSurvey()
        self.tally = pl.DataFrame(schema={"text": pl.String, "rows": pl.Int64})
        self.tally_is_complete = True
        self._marks: set[str] = set()
        hashes = [self._add(piece) for piece in pieces]
        self._distinct = _count_distinct(hashes)

    def distinct(self, *, marks_are_values: bool) -> int:
        """Count the values, ignoring padding and letter case."""
        return self._distinct + (len(self._marks) if marks_are_values else 0)

    def _add(self, piece: pl.DataFrame) -> NDArray[np.uint64]:
        """Take in some cells, and return a hash of each value that is not marked missing."""
        tally = (
            piece.lazy()
            .group_by("text")
            .agg(rows=ROWS.sum() if "rows" in piece else pl.len().cast(pl.Int64))
            .with_columns(TEXT.str.strip_chars())
            .filter(TEXT != "")
            .collect()
        )
        self.filled += int(tally["rows"].sum())
        self._count(tally)

        text = tally["text"]
        plain = _are_plain_numbers(text)
        if not plain:
            tally = self._without_marks(tally)
            text = tally["text"].str.to_lowercase()
            self.has_spaces = self.has_spaces or text.str.contains(" ", literal=True).any()
            self.length += int((text.str.len_bytes() * tally["rows"]).sum())
            plain = _are_plain_numbers(text)
        self.numbers.add(tally, plain=plain)
        self.dates.add(tally)
        return text.hash().to_numpy()

    def _without_marks(self, tally: pl.DataFrame) -> pl.DataFrame:
        marked = tally["text"].str.contains(MISSING_MARK)
        if not marked.any():
            return tally
        self.marked_missing += int(tally["rows"].filter(marked).sum())
        self._marks.update(tally["text"].filter(marked).str.to_lowercase())
        return tally.filter(~marked)

    def _count(self, tally: pl.DataFrame) -> None:
        if not self.tally_is_complete:
            tally = tally.filter(TEXT.is_in(self.tally["text"].implode()))
        if not self.tally.is_empty():
            tally = pl.concat([self.tally, tally]).group_by("text").agg(ROWS.sum())
        if tally.height > _MOST_SPELLINGS:
            self.tally_is_complete = False
            tally = tally.filter(ROWS > 1).top_k(FEW_VALUES, by=[ROWS, TEXT], reverse=[False, True])
        self.tally = tally


def _are_plain_numbers(text: pl.Series) -> bool:
    return bool(np.isfinite(text.cast(pl.Float64, strict=False).to_numpy()).all())


def _count_distinct(pieces: list[NDArray[np.uint64]]) -> int:
    hashes = np.concatenate(pieces)
    hashes.sort()
    return int(np.count_nonzero(hashes[1:] != hashes[:-1])) + bool(len(hashes))
