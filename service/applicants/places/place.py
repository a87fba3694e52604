"""What every place that holds applicants' data can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fairness.core.errors import quote
from service.applicants.schemas import Holding, Remainder
from service.storage.store import Store


@dataclass(frozen=True)
class Subject:
    """Whose data is meant."""

    applicant_id: str | None  # None for everyone, in an erasure of a model's groups
    model: str | None
    scope: str = "all"
    until: str = "z"  # what has a later id came after the erasure

    def covers(self, model: str | None, record_id: str) -> bool:
        return self.model in (None, model) and record_id <= self.until


class Found(Holding):
    file: str | None = None  # that an erasure replaces

    def skipped(self) -> Remainder:
        """It holds the id, and is not of the model that was named."""
        message = (
            f"Skipped, since it is not this model's: {quote(self.name)}, among the {self.place}. "
            f"Rows with this id: {self.rows:,}. If they are this person's, name no model."
        )
        return Remainder(place=self.place, id=self.id, code="skipped", message=message)


class Place(ABC):
    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        """Each thing that holds the subject's data, and each that cannot be searched."""

    @abstractmethod
    def export(self, subject: Subject, found: Found) -> list[Any]:
        """The applicant's rows, and nothing of anyone else."""

    @abstractmethod
    def erase(self, subject: Subject, found: Found) -> None:
        """After an interruption, `find` gives what is left."""

    @abstractmethod
    def ids(self) -> Iterator[str]:
        """Every applicant's id, for a restore, which knows the erased ones only by their hash."""

    @abstractmethod
    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        """Apply a retention period."""
