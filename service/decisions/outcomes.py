"""Attaching what is learned later: true outcomes, and groups that a blind rule never saw."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from sqlalchemy import Row, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, find_column, identity
from fairness.data.groups import Group
from fairness.data.outcomes import FAVORABLE, IGNORED, UNFAVORABLE
from fairness.model import Model
from service.access.activity import record_activity
from service.decisions.counts import recounting
from service.decisions.entries import as_json, indexable
from service.decisions.schemas import Outcome, OutcomesAttached, OutcomesRequest
from service.decisions.standing import IS_REAL
from service.kit.errors import ConflictError, NotFoundError
from service.kit.schemas import check_record_count
from service.models.catalog import load_version
from service.storage.records import DecisionRecord
from service.storage.store import Store

Logged = Row[str, str | None, str, int, str, str | None, float | None, bool]
Change = dict[str, Any]
Identities = frozenset[tuple[str | None, str | None]]

# A statement takes only so many parameters.
_KEYS_PER_QUERY = 10_000


def attach_outcomes(
    store: Store, name: str, request: OutcomesRequest, actor: str
) -> OutcomesAttached:
    """Attach all of them or none, each read as the version that made its decision would."""
    check_record_count(len(request.outcomes), store.settings, "outcomes")
    changes = Changes(store, name, replace=request.replace)
    with store.database.writing() as session:
        find = Finder(session, name, request.outcomes)
        for number, item in enumerate(request.outcomes, 1):
            try:
                for logged in find.decisions_of(item):
                    changes.add(item, logged)
            except InputError as error:
                raise type(error)(error.code, f"Outcome {number}: {error}", "outcomes") from None
        new_groups = list(changes.new_groups.values())
        apply_changes(session, changes.by_decision)
        decisions, replaced = len(changes.by_decision), changes.replaced
        subject = f"{name}, {decisions:,} decisions" + f", {replaced:,} regrouped" * (replaced > 0)
        record_activity(session, actor, "outcomes.attached", subject)
    return OutcomesAttached(decisions=decisions, replaced=replaced, new_groups=new_groups)


class Changes:
    """What a request does to each decision."""

    def __init__(self, store: Store, name: str, *, replace: bool) -> None:
        self.clear()
        self._replace = replace
        self._live = load_version(store, name, None)[1]

        @cache
        def stored(version: int) -> Model | None:
            with suppress(NotFoundError):
                return load_version(store, name, version)[1]
            return None

        self._stored = stored

    def clear(self) -> None:
        self.by_decision: defaultdict[str, Change] = defaultdict(dict)
        self.new_groups: dict[Identities, Group] = {}
        self.replaced = 0
        self._given: dict[str, Identities] = {}

    def add(self, item: Outcome, logged: Logged) -> None:
        # Versions can differ in their target and groups. The live one stands in for a deleted one.
        model, change = self._stored(logged.version) or self._live, self.by_decision[logged.id]
        if item.outcome is not None:
            change["outcome"] = _is_favorable(model, item.outcome)
        if item.group is None:
            return
        group = _read_group(model, item.group)
        key = _identities(group)
        if tuple(map(identity, group.values())) not in model.groups.identities:
            self.new_groups.setdefault(key, group)
        if self._given.setdefault(logged.id, key) != key:
            raise _differs(logged, "is given two groups in this request.")
        if logged.sensitive is not None and "sensitive" not in change:
            if _identities(json.loads(logged.sensitive)) == key:
                return
            self._check_replacing(logged)
            self.replaced += 1
        change["sensitive"] = indexable(as_json(group), "group")

    def _check_replacing(self, logged: Logged) -> None:
        """The log must go on saying what a decision was made on. An erasure takes the bias too."""
        model = self._stored(logged.version)
        read = logged.bias is not None and (model is None or model.uses_sensitive_at_decision)
        if read or logged.source == "selection":
            raise _differs(
                logged,
                "has another group, which may have been read in deciding and is never replaced. "
                "First erase the applicant's group, with the `scope` `sensitive`.",
            )
        if not self._replace:
            raise _differs(logged, "has another group in the log. To correct it, set `replace`.")


def _differs(logged: Logged, fault: str) -> ConflictError:
    return ConflictError("group_differs", f"decision {logged.id} {fault}")


def apply_changes(session: Session, changes: Mapping[str, Change]) -> None:
    rows = [{"id": key, **change} for key, change in sorted(changes.items()) if change]
    if rows:
        with recounting(session.connection(), [row["id"] for row in rows if "sensitive" in row]):
            session.execute(update(DecisionRecord), rows)


class Finder:
    """The decisions that a request names, fetched together."""

    def __init__(self, session: Session, name: str, items: Sequence[Outcome]) -> None:
        self._name = name

        def fetch(key: InstrumentedAttribute[Any], wanted: set[str]) -> dict[str, list[Logged]]:
            log = DecisionRecord
            query = select(
                log.id,
                log.applicant_id,
                log.model,
                log.version,
                log.source,
                log.sensitive,
                log.bias,
                IS_REAL.label("real"),
            )
            query, found = query.order_by(log.id).with_for_update(), defaultdict(list)
            keys = sorted(wanted)
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = key.in_(keys[start : start + _KEYS_PER_QUERY])
                for logged in session.execute(query.where(some)):
                    if logged.model == name:
                        found[getattr(logged, key.key)].append(logged)
            return found

        by_decision = {_named_id(item) for item in items if item.applicant_id is None}
        by_applicant = {_named_id(item) for item in items if item.decision_id is None}
        self._by_decision = fetch(DecisionRecord.id, by_decision)
        self._by_applicant = fetch(DecisionRecord.applicant_id, by_applicant)

    def decisions_of(self, item: Outcome) -> list[Logged]:
        index = self._by_applicant if item.decision_id is None else self._by_decision
        if found := index.get(_named_id(item)):
            # An applicant's trials must not swell the count, nor stand in a correction's way.
            return [each for each in found if each.real] or found
        detail = f"the log of {quote(self._name)} has nothing under {quote(_named_id(item))}."
        raise InputError("unknown_decision", detail)


def _named_id(item: Outcome) -> str:
    return str(item.applicant_id if item.decision_id is None else item.decision_id).strip()


def _is_favorable(model: Model, outcome: Value) -> bool | None:
    meanings = {identity(model.decisions[False]) or "": UNFAVORABLE, **model.labels.meanings()}
    meaning = meanings.get(identity(outcome) or "")
    if meaning is None:
        detail = f"{quote(outcome)} is not among the model's outcomes, {listing(meanings)}."
        raise InputError("unlisted_label", detail)
    return None if meaning == IGNORED else meaning == FAVORABLE


def _read_group(model: Model, given: Mapping[str, Value]) -> Group:
    """A group that training never saw is accepted: it is the one that most needs watching."""
    values = {find_column(key, model.sensitive): value for key, value in given.items()}
    if lacking := [name for name in model.sensitive if identity(values.get(name)) is None]:
        raise InputError("missing_group", f"`group` needs a value for {listing(lacking)}.")
    try:
        return model.groups.named(model.groups.find(values))
    except InputError:
        return {name: str(values[name]).strip()[:200] for name in model.sensitive}


def _identities(group: Group) -> Identities:
    return frozenset((identity(column), identity(value)) for column, value in group.items())
