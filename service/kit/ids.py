"""Ids that sort by the time they were made, so one index serves look-up, order and time."""

import random
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Ids must be unique, not secret. Asking the system for each would give up the GIL mid-request.
_RANDOM = random.Random()


def now() -> datetime:
    return datetime.now(UTC)


def id_floor(moment: datetime) -> str:
    """The text that sorts before every id made at or after `moment`."""
    return f"{max(0, (moment - _EPOCH) // _MICROSECOND):015x}"


def new_ids(count: int, moment: datetime) -> list[str]:
    """Make `count` ids of 32 hexadecimal digits, in rising order."""
    prefix, first = id_floor(moment), _RANDOM.getrandbits(67)
    return [f"{prefix}{first + offset:017x}" for offset in range(count)]


def new_id() -> str:
    return new_ids(1, now())[0]
