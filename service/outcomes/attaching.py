"""The job: it checks every row, and then attaches them in short transactions."""

from collections import Counter, defaultdict

import polars as pl

from fairness.core.errors import InputError, listing
from fairness.core.values import find_column, identity
from service.access.activity import record_activity
from service.datasets.catalog import open_dataset
from service.decisions.entries import ROWS_PER_COMMIT
from service.decisions.erased import ErasedSince
from service.decisions.outcomes import Change, Changes, Finder, apply_changes
from service.decisions.schemas import Outcome
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.schemas import Job
from service.models.catalog import get_card, version_numbers
from service.outcomes.rows import kinds_of, outcomes_of, read_rows
from service.outcomes.schemas import FAULTS, OutcomeFileRequest, OutcomeFileResult
from service.storage.records import OutcomeFileRecord
from service.storage.store import Store

_ROWS_NAMED = 5


def submit_outcome_file(store: Store, name: str, request: OutcomeFileRequest, actor: str) -> Job:
    get_card(store, name)
    dataset, table = open_dataset(store, request.dataset_id)
    table.check_unambiguous(kinds_of(table, request))
    if request.group:
        cards = (get_card(store, name, version) for version in version_numbers(store, name))
        known = {identity(column): column for card in cards for column in card.groups[0].group}
        named = [find_column(each, [*known.values()], field="group") for each in request.group]
        if len({*named}) < len(named):
            detail = f"`group` names a column twice, among {listing(request.group)}."
            raise InputError("column_reused", detail, "group")
    return submit_job(store, "outcomes", request, dataset_id=dataset.id, model=name, actor=actor)


def run_outcome_file(attempt: Attempt) -> None:
    """Attaching the same again changes nothing, so an interrupted attempt needs no undoing."""
    store, job, name = attempt.store, attempt.job, attempt.job.model or ""
    request = OutcomeFileRequest.model_validate(job.request)
    dataset, table = open_dataset(store, request.dataset_id)
    rows = read_rows(table, request)
    found = _Pass(attempt, request).run(rows, attach=request.partial)
    attached = request.partial or not found.unmatched
    if attached and not request.partial:
        found = _Pass(attempt, request).run(rows, attach=True)

    faults = {code: len(numbers) for code, numbers in found.unmatched.items()}
    result = OutcomeFileResult(
        model=name,
        dataset=dataset.reference(),
        id_column=request.ids,
        attached=attached and found.counts["matched"] > 0,
        unmatched=sum(faults.values()),
        faults=faults,
        **found.counts,
    )
    with store.database.writing() as session:
        attempt.hold(session)
        record = OutcomeFileRecord(id=job.id, created_by=job.created_by, model=name)
        record.result, record.unmatched = result.model_dump(mode="json"), dict(found.unmatched)
        session.merge(record)
        if result.attached:
            subject = f"{name}, {result.decisions:,} decisions"
            subject += f", {result.replaced:,} regrouped" if result.replaced else ""
            record_activity(session, job.created_by, "outcomes.attached", subject)
            stage = f"Attached {result.matched:,} rows; {result.unmatched:,} did not match"
            attempt.succeed(session, f"/v1/outcome-files/{job.id}", stage)
            return
    raise _refusal(job.id, found.unmatched, result)


class _Pass:
    """One pass over the rows, which finds what becomes of each."""

    def __init__(self, attempt: Attempt, request: OutcomeFileRequest) -> None:
        self._attempt, self._request, self._name = attempt, request, attempt.job.model or ""
        self._changes = Changes(attempt.store, self._name, replace=request.replace)
        self._erased = ErasedSince(attempt.store, self._name, attempt.job.id)
        self.counts: Counter[str] = Counter()
        self.unmatched: defaultdict[str, list[int]] = defaultdict(list)

    def run(self, rows: pl.DataFrame, *, attach: bool) -> "_Pass":
        attempt, database = self._attempt, self._attempt.store.database
        for start in range(0, rows.height, ROWS_PER_COMMIT):
            part = list(outcomes_of(rows.slice(start, ROWS_PER_COMMIT), self._request))
            with database.bulk_writing() if attach else database.reading() as session:
                if attach:
                    attempt.hold(session)
                self._erased.refresh(session)
                find = Finder(
                    session, self._name, [item for _, aside, _, item in part if not aside]
                )
                changed: dict[str, Change] = {}
                for row, aside, undecided, item in part:
                    self._note(row, aside or self._match(find, item, changed), undecided)
                if attach:
                    apply_changes(session, changed)
            verb = "Attached" if attach else "Checked"
            done = start / rows.height
            progress = done if self._request.partial else (attach + done) / 2
            attempt.report(progress, f"{verb} {start + len(part):,} of {rows.height:,} rows")
        return self

    def _match(self, find: Finder, item: Outcome, changed: dict[str, Change]) -> str:
        """A row changes all of its decisions or none."""
        changes = self._changes
        changes.clear()
        try:
            for logged in find.decisions_of(item):
                if item.group and self._erased and self._erased.scope_of(logged.applicant_id):
                    return "group_erased"
                changes.add(item, logged)
        except InputError as error:
            return error.code if error.code in FAULTS else "missing_group"
        if changes.new_groups and not self._request.accept_new_groups:
            return "new_group"
        changed |= changes.by_decision
        self.counts.update(decisions=len(changes.by_decision), replaced=changes.replaced)
        return "matched"

    def _note(self, row: int, verdict: str, undecided: bool) -> None:
        if undecided and verdict in ("missing_id", "unknown_decision"):
            verdict = "undecided"
        if verdict in FAULTS:
            self.unmatched[verdict].append(row)
        else:
            self.counts[verdict] += 1


def _refusal(job_id: str, unmatched: dict[str, list[int]], result: OutcomeFileResult) -> InputError:
    if not unmatched:
        return InputError("no_rows", "No decided row has anything to attach in these columns.")
    sentences = [f"Nothing was attached. Unmatched rows: {result.unmatched:,}."]
    for code, rows in unmatched.items():
        more = f" and {len(rows) - _ROWS_NAMED:,} more" if rows[_ROWS_NAMED:] else ""
        sentences.append(f"Row {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}: {FAULTS[code]}")
    sentences.append(f"All are listed at /v1/outcome-files/{job_id}/unmatched.")
    if result.matched:
        sentences.append(f"To attach the other {result.matched:,}, set `partial`.")
    return InputError("unmatched_rows", " ".join(sentences), "dataset_id")
