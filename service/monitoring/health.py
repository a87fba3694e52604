from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel
from sqlalchemy import select, text

from service.decisions.writer import LogWriter
from service.kit.errors import UnavailableError
from service.storage.database import STORAGE_FAULTS
from service.storage.postgresql import PROMPT
from service.storage.records import ModelRecord
from service.storage.store import Store
from service.web.parts import provided
from service.web.routing import PUBLIC, api_router

router = api_router("Health")

_AS_A_DECISION_LOCKS = text(
    "LOCK decisions, decision_counts, input_counts, idempotency_keys IN ROW EXCLUSIVE MODE"
)


class Health(BaseModel):
    status: str


@dataclass(frozen=True)
class Readiness:
    store: Store
    log: LogWriter

    def check(self) -> None:
        """Raise UnavailableError unless the database answers and the volume takes a write."""
        fault = "database does not answer, is read-only, or has the decision log locked"
        try:
            with self.store.database.reading(PROMPT) as session:
                # This locks no row, but a read-only PostgreSQL, such as a standby, refuses it.
                session.execute(select(ModelRecord.name).limit(0).with_for_update())
                if not self.store.database.is_sqlite:
                    session.execute(_AS_A_DECISION_LOCKS)
            fault = "data directory cannot be written"
            self.store.volume.check_writable()
        except STORAGE_FAULTS as error:
            raise UnavailableError("not_ready", f"The {fault}.") from error
        # A PostgreSQL whose own disk is full passes both checks.
        if self.log.is_failing:
            raise UnavailableError("not_ready", "The decision log cannot be written.")


CurrentReadiness = Annotated[Readiness, provided(Readiness)]


@router.get("/health/live", openapi_extra=PUBLIC)
async def live() -> Health:
    """The process is answering."""
    return Health(status="live")


@router.get("/health/ready", openapi_extra=PUBLIC)
def ready(readiness: CurrentReadiness) -> Health:
    """The database answers and the data directory can be written."""
    readiness.check()
    return Health(status="ready")
