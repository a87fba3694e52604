"""The database's tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    Exists,
    ForeignKey,
    Index,
    Text,
    TypeDecorator,
    exists,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column

from service.kit.ids import new_id, now

Json = dict[str, Any]

WAITING = "Waiting for a worker"


class UtcTime(TypeDecorator[datetime]):
    """A moment, stored as UTC without a zone, which SQLite lacks."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class AnyText(TypeDecorator[str]):
    """Text that may come from a user. PostgreSQL cannot hold or compare a NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Record(DeclarativeBase):
    type_annotation_map: ClassVar = {
        str: AnyText,
        int: BigInteger,
        float: Double,
        datetime: UtcTime,
        Json: JSON(none_as_null=True),
    }


class CreatedRecord(Record):
    """Something that a caller made, listed newest first by its id."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]


class DatasetRecord(CreatedRecord):
    __tablename__ = "datasets"

    name: Mapped[str]
    sha256: Mapped[str]
    file: Mapped[str]
    profile: Mapped[Json]


class ModelRecord(Record):
    """A model's name. It stays after a delete, so that version numbers are never reused."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    live_version: Mapped[int | None]
    review_share: Mapped[float | None]  # null while no decision is sent for review


class WordingRecord(CreatedRecord):
    """A model's wording of reasons, which holds from its making until the next one's."""

    __tablename__ = "wordings"

    model: Mapped[str]
    wording: Mapped[Json]


class VersionEventRecord(CreatedRecord):
    """An approval or a promotion. It outlives its version, whose number is never reused."""

    __tablename__ = "version_events"

    model: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    action: Mapped[str]
    principal_id: Mapped[str | None]
    owner: Mapped[str | None]
    note: Mapped[str | None]
    replaced: Mapped[int | None]  # the version that was live until a promotion

    @classmethod
    def approves(cls, model: Any, version: Any) -> Exists:
        return exists().where(cls.model == model, cls.version == version, cls.action == "approved")


class BacktestRecord(CreatedRecord):
    """It holds counts by group, and nothing of any one applicant."""

    __tablename__ = "backtests"

    model: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    result: Mapped[Json]


class VersionRecord(Record):
    __tablename__ = "model_versions"

    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    file: Mapped[str]
    sha256: Mapped[str]
    card: Mapped[Json]
    maker_id: Mapped[str | None]  # both are null if it was made before they were kept
    maker_owner: Mapped[str | None]
    approved: Mapped[bool] = column_property(VersionEventRecord.approves(name, version))


class JobRecord(CreatedRecord):
    __tablename__ = "jobs"

    kind: Mapped[str]
    model: Mapped[str | None]
    dataset_id: Mapped[str | None]
    request: Mapped[Json]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default=WAITING)
    attempt: Mapped[int] = mapped_column(default=0)
    error: Mapped[Json | None]
    result_url: Mapped[str | None]
    finished_at: Mapped[datetime | None]
    # Only a job that makes a version has these.
    maker_id: Mapped[str | None]
    maker_owner: Mapped[str | None]
    waits_for: Mapped[str | None]  # to go live: "approval", or "confirmation" if it breaks callers


class WorkerRecord(Record):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]


class MessageRecord(Record):
    """A message that the webhook has yet to take."""

    __tablename__ = "messages"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    type: Mapped[str]
    data: Mapped[Json]
    tries: Mapped[int] = mapped_column(default=0)


class AlertCountRecord(Record):
    """What a worker last found in the monitor of a live version."""

    __tablename__ = "alert_counts"

    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    checked_at: Mapped[datetime]
    counts: Mapped[Json]  # by code
    told: Mapped[Json]  # the alerts that are no longer new, each with when it was last seen


class ScheduleRecord(Record):
    __tablename__ = "schedules"

    model: Mapped[str] = mapped_column(primary_key=True)
    period: Mapped[str]
    audit: Mapped[Json]
    next_start: Mapped[datetime]
    next_end: Mapped[datetime]


class ScheduledPeriodRecord(Record):
    __tablename__ = "scheduled_periods"

    model: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime] = mapped_column(primary_key=True)
    until: Mapped[datetime] = mapped_column(primary_key=True)
    job_id: Mapped[str | None] = mapped_column(index=True)  # null if it had no decision


class ComparisonRecord(CreatedRecord):
    __tablename__ = "comparisons"

    result: Mapped[Json]


class SearchRecord(CreatedRecord):
    __tablename__ = "searches"

    result: Mapped[Json]


class BatchRecord(CreatedRecord):
    __tablename__ = "batches"

    model: Mapped[str]
    file: Mapped[str]
    result: Mapped[Json]


class SelectionRecord(CreatedRecord):
    """A filling of seats. Its offers and waitlist are in the decision log, and erased with it."""

    __tablename__ = "selections"

    model: Mapped[str]
    result: Mapped[Json]


class OutcomeFileRecord(CreatedRecord):
    """What became of a file of outcomes. It holds counts and rows' numbers, and no cell."""

    __tablename__ = "outcome_files"

    model: Mapped[str]
    result: Mapped[Json]
    unmatched: Mapped[Json] = mapped_column(deferred=True)  # by fault


class AuditRecord(CreatedRecord):
    __tablename__ = "audits"

    summary: Mapped[Json]
    result: Mapped[Json]


class AuditPairRecord(Record):
    """Two files to review. The audit's own document names no applicant."""

    __tablename__ = "audit_pairs"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str | None]
    declined_id: Mapped[str] = mapped_column(index=True)
    approved_id: Mapped[str] = mapped_column(index=True)
    pair: Mapped[Json]


def _index_where_set(column: str) -> Index:
    is_set = text(f"{column} IS NOT NULL")
    return Index(f"ix_decisions_{column}", column, sqlite_where=is_set, postgresql_where=is_set)


AWAITS_REVIEW = text("review IS NOT NULL AND reviews IS NULL AND trial IS NULL AND voided IS NULL")


class DecisionRecord(CreatedRecord):
    """One logged decision. It has no foreign key, because it outlives its model."""

    __tablename__ = "decisions"
    __table_args__ = (
        Index("ix_decisions_model_id", "model", "id"),
        # It grows at its end. The version is first, so that no query of a whole log prefers it.
        Index("ix_decisions_version", "version", "model", "id"),
        _index_where_set("applicant_id"),
        _index_where_set("origin"),
        Index(
            "ix_decisions_awaiting_review",
            "id",
            sqlite_where=AWAITS_REVIEW,
            postgresql_where=AWAITS_REVIEW,
        ),
    )

    model: Mapped[str]
    version: Mapped[int]
    source: Mapped[str]  # predict, batch or selection
    origin: Mapped[str | None]  # the idempotency key's digest, or the batch's or selection's id
    applicant_id: Mapped[str | None]
    inputs: Mapped[str]  # JSON, without the sensitive columns
    decision: Mapped[str]  # JSON, since a label keeps its type
    favorable: Mapped[bool]
    score: Mapped[float]
    score_bin: Mapped[int]
    probability: Mapped[float | None]
    output: Mapped[float | None]  # an imported model's own number
    outcome: Mapped[bool | None]  # whether the true outcome was favorable
    programme: Mapped[str | None]  # in a selection with seats per programme

    # Each of these is null unless it applies.
    trial: Mapped[bool | None]
    voided: Mapped[str | None]  # JSON of who voided it, when and why
    declined: Mapped[bool | None]  # the applicant gave up the seat
    review: Mapped[bool | None]  # it was sent for review
    reviews: Mapped[str | None]  # JSON of what people said, oldest first
    final: Mapped[bool | None]  # a person's word, in place of `favorable`
    final_decision: Mapped[str | None]  # and in place of `decision`

    # These three name the group or give it away, and are erased together.
    sensitive: Mapped[str | None]  # JSON of the group
    bias: Mapped[float | None]
    explanation: Mapped[str | None]  # JSON of the base value, reasons and warnings


class HourlyRecord(Record):
    """A tally of the log, changed in the same transaction as the log itself."""

    __abstract__ = True

    model: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    hour: Mapped[datetime] = mapped_column(primary_key=True, sort_order=-1)
    version: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    source: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)


class DecisionCountRecord(HourlyRecord):
    __tablename__ = "decision_counts"

    sensitive: Mapped[str] = mapped_column(primary_key=True)  # empty where the group is unknown
    score_bin: Mapped[int] = mapped_column(primary_key=True)
    rows: Mapped[int]
    favorable: Mapped[int]  # by the final word
    reviewed: Mapped[int] = mapped_column(server_default="0")
    to_favorable: Mapped[int] = mapped_column(server_default="0")
    to_unfavorable: Mapped[int] = mapped_column(server_default="0")


class InputCountRecord(HourlyRecord):
    """The decisions in which a feature was empty, or drew a warning."""

    __tablename__ = "input_counts"

    code: Mapped[str] = mapped_column(primary_key=True)
    feature: Mapped[str] = mapped_column(primary_key=True)  # empty for the whole record
    rows: Mapped[int]


class IdempotencyRecord(Record):
    __tablename__ = "idempotency_keys"

    digest: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(index=True)


class ErasureRecord(CreatedRecord):
    __tablename__ = "erasures"

    model: Mapped[str | None]
    scope: Mapped[str]
    datasets: Mapped[bool]
    until: Mapped[str]  # the latest id that it covers
    digest: Mapped[str | None]  # a keyed hash of the applicant's id; null if it covers everyone
    applicant_id: Mapped[str | None]  # only until it is finished
    result: Mapped[Json]
    finished_at: Mapped[datetime | None]
    flushed: Mapped[bool] = mapped_column(default=False)  # out of SQLite's journal too


class KeyRecord(CreatedRecord):
    __tablename__ = "api_keys"

    name: Mapped[str]
    owner: Mapped[str] = mapped_column(server_default="")
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[datetime | None]


class PersonRecord(Record):
    __tablename__ = "people"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    name: Mapped[str] = mapped_column(unique=True)
    owner: Mapped[str]
    issuer: Mapped[str]
    subject: Mapped[str]
    aliases: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    revoked_at: Mapped[datetime | None]


class SessionRecord(Record):
    __tablename__ = "sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    caller_id: Mapped[str]  # a key's or a person's
    groups: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))  # null for a key
    expires_at: Mapped[datetime]


class ActivityRecord(CreatedRecord):
    __tablename__ = "activity"

    action: Mapped[str]
    subject: Mapped[str]
