"""The live versions' alerts of the last week. Workers look for them, so that readers need not."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from fairness.core.errors import InputError
from service.decisions.counts import NOT_REAL
from service.jobs.messages import queue_message
from service.kit.ids import now
from service.kit.logs import log
from service.monitoring.checks import check_versions
from service.monitoring.schemas import Alert, MonitorQuery
from service.monitoring.tally import read_tally
from service.storage.database import upsert
from service.storage.records import AlertCountRecord, ModelRecord
from service.storage.records import DecisionCountRecord as Count
from service.storage.store import Store

# Stands among the alerts' codes where none could be looked for, since zeros would reassure.
UNCHECKED = "unchecked"

_PERIOD = timedelta(days=7)
_JUST_CHECKED = timedelta(seconds=50)  # by another worker, as each looks every minute
_TOO_OLD = timedelta(minutes=3)
_READER_SECONDS = 0.3


@dataclass(frozen=True)
class Recent:
    alerts: list[Alert] = field(default_factory=list)
    unchecked: bool = False

    @property
    def counts(self) -> Counter[str]:
        return Counter([alert.code for alert in self.alerts] + [UNCHECKED] * self.unchecked)


def recent_alerts(store: Store, name: str, version: int) -> Recent:
    query = MonitorQuery(window="day", since=now() - _PERIOD, version=version)
    # One model with too many groups must not cost the others their alerts.
    with suppress(InputError):
        with store.database.snapshot() as session:
            tally = read_tally(session, name, query)
        if tally is None:
            return Recent()
        if check := check_versions(store, name, tally).get(version):
            latest_first = sorted(check.alerts, key=lambda alert: alert.end, reverse=True)
            return Recent(latest_first, unchecked=not tally.columns())
    return Recent(unchecked=True)


def alert_counts(store: Store) -> dict[str, Counter[str]]:
    """Each live model's alerts by code.

    What no worker has looked at lately is checked here for a moment, and the rest is `UNCHECKED`.
    """
    counts, deadline = {}, time.monotonic() + _READER_SECONDS
    for name, version, has_decided, kept in _live_versions(store):
        if not has_decided:
            counts[name] = Counter[str]()
        elif kept and kept.checked_at > now() - _TOO_OLD:
            counts[name] = Counter(kept.counts)
        elif time.monotonic() < deadline:
            counts[name] = recent_alerts(store, name, version).counts
        else:
            counts[name] = Counter((kept.counts if kept else {}) | {UNCHECKED: 1})
    return counts


def watch_models(store: Store) -> None:
    """Keep each live version's counts, and tell the webhook of its new alerts."""
    for name, version, has_decided, kept in _live_versions(store):
        if has_decided and not (kept and kept.checked_at > now() - _JUST_CHECKED):
            try:
                _keep(store, name, version, recent_alerts(store, name, version))
            except Exception as error:
                log.error("monitor failed", error=error, model=name)


def _live_versions(store: Store) -> Sequence[Any]:
    """Each one's name, number, whether it has decided lately, and any counts that are kept."""
    name, version = ModelRecord.name, ModelRecord.live_version
    since = (now() - _PERIOD).replace(minute=0, second=0, microsecond=0)
    has_decided = exists().where(
        Count.model == name, Count.hour >= since, Count.version == version, Count.source != NOT_REAL
    )
    own = (AlertCountRecord.model == name) & (AlertCountRecord.version == version)
    query = select(name, version, has_decided, AlertCountRecord).outerjoin(AlertCountRecord, own)
    with store.database.reading() as session:
        return session.execute(query.where(version.is_not(None)).order_by(name)).all()


def _keep(store: Store, name: str, version: int, found: Recent) -> None:
    checked = {"version": version, "checked_at": now(), "counts": dict(found.counts)}
    keeping = upsert(store.database.engine.name, AlertCountRecord).values(
        model=name, told={}, **checked
    )
    with store.database.writing() as session:
        # This also locks the row, so that two workers cannot both find an alert new.
        session.execute(keeping.on_conflict_do_update(index_elements=["model"], set_=checked))
        _tell(store, session, session.get_one(AlertCountRecord, name), found.alerts)


def _tell(store: Store, session: Session, kept: AlertCountRecord, alerts: list[Alert]) -> None:
    """A day's alert is new once for each code. A longer span's is new if its code is.

    Longer spans move with the clock, and mostly repeat what a day has shown.
    """
    moment = now()
    told = {
        key: seen
        for key, seen in kept.told.items()
        if datetime.fromisoformat(seen) > moment - _PERIOD - timedelta(days=1)
    }
    for alert in sorted(alerts, key=lambda alert: (alert.scope == "period", alert.start)):
        code = f"{alert.version} {alert.code}"
        key = f"{code} {alert.start.date()}" if alert.scope == "window" else code
        if key not in told:
            queue_message(
                store,
                session,
                "monitor.alert",
                model=kept.model,
                version=alert.version,
                code=alert.code,
                since=alert.start,
                until=alert.end,
            )
        told[key] = told[code] = moment.isoformat()
    kept.told = told
