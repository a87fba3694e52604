"""The columns that a batch adds to the rows of its file."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fairness.core.arrays import Ints
from fairness.core.errors import InputError
from fairness.model import Model
from fairness.scorers.imported import Imported
from fairness.serving.principal import MOST_REASONS, PrincipalReason
from fairness.serving.results import Decision, InputWarning, Reason
from fairness.serving.unfamiliar import joined_codes
from service.kit.schemas import label_text

_REASONS_SHOWN = 4
# A value that is exactly average can count against an applicant by a rounding error.
_ROUNDING = 1e-12


def decision_columns(
    model: Model,
    entries: pl.DataFrame,
    warnings: Sequence[list[InputWarning] | None],
    explained: Sequence[Decision] | None,
) -> pl.DataFrame:
    labels = dict(zip((False, True), map(label_text, model.decisions), strict=True))
    columns = [
        entries["id"].alias("decision_id"),
        entries["favorable"].replace_strict(labels, return_dtype=pl.String).alias("decision"),
        *entries.select("favorable", "score", "bias", "probability"),
    ]
    for rank in () if explained is None else range(1, _REASONS_SHOWN + 1):
        found = [_against(each.reasons or [], rank) for each in explained or ()]
        columns += [
            pl.Series(f"reason_{rank}", [r and r.feature for r in found], pl.String),
            pl.Series(f"contribution_{rank}", [r and r.contribution for r in found], pl.Float64),
        ]
    messages = [" ".join(w.message for w in own) if own else None for own in warnings]
    codes = [joined_codes(own) if own else None for own in warnings]
    columns += [
        pl.Series("warning", messages, pl.String),
        pl.Series("warning_codes", codes, pl.String),
    ]
    if isinstance(model.scorer, Imported):
        columns.append(entries["output"])
    return pl.DataFrame(columns)


def notice_columns(notices: Sequence[list[PrincipalReason]]) -> list[pl.Series]:
    columns = []
    for rank in range(MOST_REASONS):
        found = [own[rank] if rank < len(own) else None for own in notices]
        columns += [
            pl.Series(f"notice_code_{rank + 1}", [r and r.code for r in found], pl.String),
            pl.Series(f"notice_text_{rank + 1}", [r and r.text for r in found], pl.String),
        ]
    return columns


def _against(reasons: list[Reason], rank: int) -> Reason | None:
    """The reason of this rank, unless it did not count against the applicant."""
    if rank <= len(reasons) and reasons[rank - 1].contribution < -_ROUNDING:
        return reasons[rank - 1]
    return None


def with_errors(
    decided: pl.DataFrame, rows: Ints, errors: Mapping[int, InputError]
) -> pl.DataFrame:
    """Put the `decided` rows at their places `rows`, and each error at its own."""
    failed = pl.DataFrame(
        {"error": pl.Series([e.detail for e in errors.values()], dtype=pl.String)}
    )
    every = pl.concat([decided, failed], how="diagonal")[np.argsort(np.append(rows, list(errors)))]
    # Programs may read the columns up to `error` by their position.
    later = decided.columns[decided.columns.index("warning_codes") :]
    return every.select(pl.exclude(later), *later)
