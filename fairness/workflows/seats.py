"""A fixed number of seats, filled so that the groups' rates are as equal as whole numbers allow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from fairness.core.arrays import Floats, Ints, split_by
from fairness.core.errors import InputError, listing, quote
from fairness.core.settings import Whole, checked
from fairness.core.values import identity
from fairness.data.categories import MISSING, categorize
from fairness.methods.base import Ties
from fairness.model import Model
from fairness.model.task import lottery_draws
from fairness.serving.frames import Columns, Rows, decide_rows, read_frame
from fairness.serving.results import Notice

_SeatCount = Annotated[Whole, Field(ge=0, le=10**9)]


@dataclass(frozen=True)
class Programme:
    """Ids in the order of their claim to a seat. Without `per`, `name` is None."""

    name: str | None
    seats: int
    selected: list[str]
    waitlist: list[str]


@dataclass(frozen=True)
class Selection:
    selected: list[str]
    waitlist: list[str]  # programme after programme
    programmes: list[Programme]  # empty without `per`
    warnings: list[Notice]
    decisions: pl.DataFrame  # as `decide_frame` gives, with the offer as `favorable` and no bias
    order: Ints  # the frame's rows as ranked, programme after programme
    rows: Rows = field(repr=False, compare=False)  # as the model read them


def fill_seats(
    model: Model,
    frame: pl.DataFrame,
    *,
    id_column: str,
    seats: int | Mapping[str, int],
    per: str | None = None,
    ties: str | None = None,
    strict: bool = False,
    units: Mapping[str, str] | None = None,
) -> Selection:
    """Offer `seats`: in all, or in each programme that the column `per` names.

    `ties` defaults to the model's. Any bad row is refused, since it might have won a seat.
    With `strict`, so is a row that would get a warning.
    """
    lottery = checked("ties", Ties, model.terms.goal.ties if ties is None else ties) == "lottery"
    if not frame.height:
        raise InputError("too_few_rows", "There are no applicants to select from.", "dataset_id")
    pools, warnings = _pools(frame, seats, per)
    rows = read_frame(model, frame, id_column=id_column, units=units)
    if strict:
        rows.be_strict()
    rows.refuse_any_error()
    decisions = decide_rows(model, rows, explain=False)
    scores, groups = decisions["score"].to_numpy(), model.rule.visible(rows.groups)
    draws = lottery_draws(model.terms.seed, rows.ids)

    programmes, orders, offers = [], [], np.zeros(frame.height, dtype=bool)
    for name, count, members in pools:
        ids = rows.ids.gather(members)
        _check_ids(ids, members, id_column)
        order, ends = _rank(scores[members], groups[members], draws[members], lottery=lottery)
        filled = int(ends[np.searchsorted(ends, count, "right") - 1])
        offers[members[order[:filled]]] = True
        orders.append(members[order])
        ranked = ids.gather(order).to_list()
        programmes.append(Programme(name, count, ranked[:filled], ranked[filled:]))
        warnings.extend(_unfilled(programmes[-1]))

    selected = [each for programme in programmes for each in programme.selected]
    return Selection(
        selected=selected,
        waitlist=[each for programme in programmes for each in programme.waitlist],
        programmes=[] if per is None else programmes,
        warnings=[*warnings, *_cautions(model, selected, rows)],
        decisions=decisions.with_columns(favorable=offers, bias=pl.lit(None, pl.Float64)),
        order=np.concatenate(orders),
        rows=rows,
    )


def _rank(scores: Floats, groups: Ints, draws: Floats, *, lottery: bool) -> tuple[Ints, Ints]:
    """Return the order of all applicants, and the counts at which it may be cut.

    The k-th of a group's n applicants has the claim (k - 1/2) / n: Webster's divisor method.
    Tied applicants who stay together share the claim of the middle one.
    """
    within = np.lexsort((draws, -scores, groups))
    scores, groups, draws = scores[within], groups[within], draws[within]
    starts_block = np.append(True, (np.diff(groups) != 0) | (np.diff(scores) != 0)) | lottery
    firsts = np.flatnonzero(starts_block)
    sizes = np.diff(firsts, append=len(scores))
    ranks = firsts - np.searchsorted(groups, groups[firsts])
    claims = (ranks + sizes / 2) / np.bincount(groups)[groups[firsts]]

    blocks = np.lexsort((draws[firsts], -scores[firsts], claims))
    place_of_row = np.repeat(np.argsort(blocks), sizes)
    return within[np.argsort(place_of_row, kind="stable")], np.append(0, np.cumsum(sizes[blocks]))


def _pools(
    frame: pl.DataFrame, seats: int | Mapping[str, int], per: str | None
) -> tuple[list[tuple[str | None, int, Ints]], list[Notice]]:
    """Each programme's name, seats and rows."""
    if per is None:
        if isinstance(seats, Mapping):
            detail = "`seats` names programmes, so name the column that holds them in `per`."
            raise InputError("invalid_option", detail, "per")
        return [(None, checked("seats", _SeatCount, seats), np.arange(frame.height))], []

    found = categorize(Columns(frame).cells(per, field="per"))
    if (found.codes == MISSING).any():
        row = (found.codes == MISSING).argmax() + 1
        detail = f"Row {row:,} has no {quote(per)}. Every applicant needs a programme."
        raise InputError("missing_programme", detail, "per")
    given = seats if isinstance(seats, Mapping) else dict.fromkeys(found.labels, seats)
    counts = {identity(name): _seats_in(name, count) for name, count in given.items()}
    if len(counts) < len(given):
        detail = f"`seats` names a programme twice, among {listing(given)}. Name each once."
        raise InputError("invalid_option", detail, "seats")
    names = dict(zip(found.identities, found.labels, strict=True))
    if lacking := [name for key, name in names.items() if key not in counts]:
        detail = f"`seats` has no number for {listing(lacking)}. Give each programme one, even 0."
        raise InputError("unknown_programme", detail, "seats", ("seats", lacking[0]))

    members = split_by(found.codes, len(names))
    empty = [name for name in given if identity(name) not in names]
    return (
        [(name, counts[key], own) for (key, name), own in zip(names.items(), members, strict=True)],
        [Notice("no_applicants", f"Nobody applied to {listing(empty)}.")] if empty else [],
    )


def _seats_in(programme: str, count: object) -> int:
    try:
        return int(checked("seats", _SeatCount, count))
    except InputError as error:
        error.location += (programme,)
        raise


def _check_ids(ids: pl.Series, rows: Ints, column: str) -> None:
    if ids.null_count():
        row = rows[ids.is_null().arg_true()[0]] + 1
        detail = f"Row {row:,} has no {quote(column)}. Every applicant needs an id."
        raise InputError("missing_id", detail, "id_column")
    if repeats := ids.is_first_distinct().not_().arg_true().head(1).to_list():
        repeated = ids[repeats[0]]
        first, second = rows[(ids == repeated).arg_true().head(2).to_numpy()] + 1
        detail = (
            f"Rows {first:,} and {second:,} both have the {quote(column)} {quote(repeated)}. "
            "Keep one row for each applicant."
        )
        raise InputError("repeated_id", detail, "id_column")


def _unfilled(programme: Programme) -> Iterator[Notice]:
    place = "" if programme.name is None else f" in {quote(programme.name)}"
    filled = f"Only {len(programme.selected):,} of the {programme.seats:,} seats{place} were filled"
    if len(programme.selected) == programme.seats:
        return
    if programme.waitlist:
        yield Notice(
            "seats_left_by_ties",
            f"{filled}: the next applicants on the waitlist are tied, and there is no room for "
            "all of them. Add seats, or use `ties: lottery`.",
        )
    else:
        yield Notice("too_few_applicants", f"{filled}: there are no more applicants.")


def _cautions(model: Model, selected: list[str], rows: Rows) -> Iterator[Notice]:
    terms = model.terms
    equal_rates = terms.goal.exact and not terms.goal.equal_opportunity
    if model.rule.reads_group and not (equal_rates and terms.promises_parity):
        yield Notice(
            "equal_rates",
            "Seats are filled at equal rates for all groups, although this model's own decisions "
            "follow another rule.",
        )
    yield from rows.summary()
    if repeats := len(selected) - len(set(selected)):
        message = f"{repeats:,} offers go to applicants who have one in another programme too."
        yield Notice("several_offers", message)
