"""What a caller of one model would meet in another.

A change `breaks` callers if a request that the old model takes would be refused, or if the request
or its answer would mean something else. A new warning alone is no break: every fit moves those.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.encoding import Feature
from fairness.data.groups import describe
from fairness.data.outcomes import UNFAVORABLE
from fairness.model import Model
from fairness.model.terms import Terms
from fairness.serving.records import RecordReader
from fairness.serving.unfamiliar import other_unit

# Typical numbers that differ by this factor may be in another unit, such as months for years.
_OTHER_SCALE = 8
_NUMBERS_TRIED = 101


@dataclass(frozen=True)
class Change:
    code: str
    breaks: bool
    message: str


@dataclass(frozen=True)
class Differences:
    outcome: list[Change]
    groups: list[Change]
    inputs: list[Change]
    answers: list[Change]

    @property
    def changes(self) -> list[Change]:
        return [*self.outcome, *self.groups, *self.inputs, *self.answers]

    @property
    def breaking(self) -> list[Change]:
        return [each for each in self.changes if each.breaks]


def differences(old: Model, new: Model) -> Differences:
    groups, inputs = [*_groups(old, new)], [*_inputs(old, new)]
    if new.scorer.is_partial and not any(each.breaks for each in groups + inputs):
        inputs += _unscored(old, new)
    return Differences([*_outcome(old, new)], groups, inputs, [*_answers(old, new)])


def _keys(values: Iterable[object]) -> set[str | None]:
    return set(map(identity, values))


def _outcome(old: Model, new: Model) -> Iterator[Change]:
    if identity(old.target) != identity(new.target):
        before, after = (quote(m.target) if m.target else "not stated" for m in (old, new))
        yield Change("outcome", True, f"The outcome was {before}, and is now {after}.")
    elif _keys(old.labels.favorable) != _keys(new.labels.favorable):
        before, after = (listing(each.labels.favorable) for each in (old, new))
        yield Change("favorable", True, f"Favorable was {before}, and is now {after}.")
    elif old.target:
        was, now = _meanings(old), _meanings(new)
        if moved := [key for key in was if was[key] != now.get(key)]:
            message = f"The outcome {listing(moved)} no longer counts as it did."
            yield Change("outcome_values", True, message)


def _meanings(model: Model) -> dict[str, int]:
    unlisted = () if model.labels.unfavorable else model.decisions[:1]
    return {identity(each) or "": UNFAVORABLE for each in unlisted} | model.labels.meanings()


def _groups(old: Model, new: Model) -> Iterator[Change]:
    columns, needed = listing(new.sensitive), new.uses_sensitive_at_decision
    if needed and not old.uses_sensitive_at_decision:
        yield Change("group_needed", True, f"Every request now needs a known value of {columns}.")
    if old.uses_sensitive_at_decision and not needed:
        yield Change("group_not_needed", False, "Decisions no longer read the group.")
    fate = "refused" if needed else "logged without a group, which hides them from audits"
    if _keys(old.sensitive) != _keys(new.sensitive):
        message = (
            f"Groups were by {listing(old.sensitive)}, and are now by {columns}. "
            f"Applicants without that are {fate}."
        )
        yield Change("sensitive", True, message)
        return
    was, now = _known_groups(old), _known_groups(new)
    if lost := [name for key, name in was.items() if key not in now]:
        message = f"The group {listing(lost)} is no longer known. Its applicants are {fate}."
        yield Change("groups_removed", True, message)
    if gained := [name for key, name in now.items() if key not in was]:
        yield Change("groups_added", False, f"The group {listing(gained)} is new.")


def _known_groups(model: Model) -> dict[object, str]:
    groups, columns = model.groups, [*map(identity, model.sensitive)]
    return {
        frozenset(zip(columns, values, strict=True)): describe(groups.named(code))
        for code, values in enumerate(groups.identities)
    }


def _inputs(old: Model, new: Model) -> Iterator[Change]:
    was, now = ({identity(each.name): each for each in m.features} for m in (old, new))
    sent = was.keys() | _keys(old.sensitive if old.uses_sensitive_at_decision else ())
    if added := [each.name for key, each in now.items() if key not in sent]:
        yield Change("inputs_added", True, f"Every request now needs {listing(added)}.")
    if removed := [each.name for key, each in was.items() if key not in now]:
        yield Change("inputs_removed", False, f"The score no longer reads {listing(removed)}.")
    for key, feature in now.items():
        if key in was:
            yield from _input(was[key], feature)
    yield from _never_empty(old.terms, new.terms)


def _input(old: Feature, new: Feature) -> Iterator[Change]:
    name = quote(new.name)
    if old.is_number != new.is_number:
        before, after = ("number" if each.is_number else "category" for each in (old, new))
        yield Change("input_retyped", True, f"{name} was a {before}, and is now a {after}.")
        return
    if set(old.missing) != set(new.missing):
        before, after = (listing(each.missing) or "nothing" for each in (old, new))
        message = f"In {name}, {before} stood for no value, and now {after} does."
        yield Change("missing_values", True, message)
    if lost := _unknown_to(new, old):
        message = f"{name} no longer knows {listing(lost)}, and cannot score that as itself."
        yield Change("categories_removed", True, message)
    if gained := _unknown_to(old, new):
        yield Change("categories_added", False, f"{name} now also knows {listing(gained)}.")
    if new.is_number and (
        _other_scale(old, new) or other_unit(new, old.unit, np.array([old.size]))
    ):
        before, after = (
            f"{each.size:,.6g}" + (f" (written with {each.unit})" if each.unit else "")
            for each in (old, new)
        )
        message = f"{name} seems to be in another unit: it was near {before}, and is near {after}."
        yield Change("input_unit", True, message)


def _unknown_to(reader: Feature, source: Feature) -> list[str]:
    pairs = zip(source.identities, source.labels, strict=True)
    return [label for key, label in pairs if key not in reader.code_of]


def _other_scale(old: Feature, new: Feature) -> bool:
    small, large = sorted((old, new), key=lambda each: each.size)
    # The first release's sizes are means, which can be near 0 in any unit.
    reached = small.is_familiar(large.size) or small.is_familiar(-large.size)
    return 0 < _OTHER_SCALE * small.size < large.size and not reached


def _never_empty(old: Terms, new: Terms) -> Iterator[Change]:
    if new.score_column and identity(new.score_column) != identity(old.score_column):
        message = f"{quote(new.score_column)} is now the score, and may not be empty."
        yield Change("score_needed", True, message)
    if new.lottery_column and identity(new.lottery_column) != identity(old.lottery_column):
        message = f"Every request now needs the id {quote(new.lottery_column)}, for the lottery."
        yield Change("id_needed", True, message)


def _unscored(old: Model, new: Model) -> Iterator[Change]:
    """A scorecard refuses what it has no row for. So vary one input at a time, and see."""
    readers = RecordReader(old), RecordReader(new)
    usual: dict[str, object] = {each.name: _usual(each) for each in old.features}
    usual |= old.groups.named(0) | ({old.id_column: "1"} if old.id_column else {})

    def takes(reader: RecordReader, record: dict[str, object]) -> bool:
        try:
            return bool(reader.read([record]))
        except InputError:
            return False

    if not all(takes(reader, usual) for reader in readers):
        yield Change("values_refused", True, "Some values that were scored may now be refused.")
        return
    for feature in old.features:
        for value in _values(feature):
            record = usual | {feature.name: value}
            if not takes(readers[1], record) and takes(readers[0], record):
                what = "an empty value" if value is None else f"values such as {quote(value)}"
                yield Change("values_refused", True, f"{quote(feature.name)} now refuses {what}.")
                break


def _usual(feature: Feature) -> object:
    if feature.is_number:
        return feature.size if feature.stand_in is None else feature.stand_in
    return next(iter(feature.labels), None)


def _values(feature: Feature) -> list[object]:
    if not feature.is_number:
        return [None, *feature.labels, "any other"]
    spread = [np.linspace(*span, _NUMBERS_TRIED) for span in feature.spans or ()]
    numbers = np.concatenate([*spread, [0, -1e12, 1e12]])
    return [None, *(numbers.round() if feature.whole else numbers).tolist()]


def _answers(old: Model, new: Model) -> Iterator[Change]:
    # To a program, 1 is neither true nor "1".
    if [*map(repr, old.decisions)] != [*map(repr, new.decisions)]:
        before, after = (" or ".join(map(repr, m.decisions[::-1])) for m in (old, new))
        yield Change("decision_words", True, f"A decision was {before}, and is now {after}.")
    if new.scorer.no_reasons and not old.scorer.no_reasons:
        yield Change("no_reasons", True, "A request for reasons or notices is now refused.")
    if _has_probability(old) and not _has_probability(new):
        yield Change("no_probability", True, "Answers no longer have a probability.")
    if _output_of(old) not in (None, _output_of(new)):
        message = "The imported model's own output is gone, or is another kind of number."
        yield Change("output", True, message)


def _has_probability(model: Model) -> bool:
    groups = np.zeros(len(model.probes), dtype=np.int32)
    scores = model.scorer.scores(model.probes, groups)
    return model.scorer.log_odds(model.probes, groups, scores) is not None


def _output_of(model: Model) -> tuple[bool, bool] | None:
    """Whether a higher output is better, and whether it is a chance."""
    outputs = model.scorer.outputs([0.0, 1.0])
    return None if outputs is None else (bool(outputs[1] > outputs[0]), _has_probability(model))
