"""Metrics of what all processes share, read from the database and the volume at each scrape."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from fairness.core.errors import InputError
from fairness.workflows.monitoring import AlertCode
from service.jobs.schemas import JobStatus
from service.kit.errors import UnavailableError
from service.kit.ids import now
from service.monitoring.checks import check_versions
from service.monitoring.health import Readiness
from service.monitoring.schemas import MonitorQuery
from service.monitoring.tally import read_tally
from service.storage.records import JobRecord, ModelRecord, WorkerRecord
from service.storage.store import Store

_ALERT_PERIOD = timedelta(days=7)
_ALERTS_KEPT_SECONDS = 60
# Stands among the alerts' codes where none could be looked for, since zeros would reassure.
_UNCHECKED = "unchecked"


class SharedState(Collector):
    def __init__(self, store: Store, readiness: Readiness) -> None:
        self._store, self._readiness = store, readiness

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._storage()
        yield from self._work()
        yield self._alerts()

    def _storage(self) -> Iterator[GaugeMetricFamily]:
        try:
            self._readiness.check()
            ready = 1
        except UnavailableError:
            ready = 0
        yield GaugeMetricFamily("evenhand_ready", "1 if this process is ready.", ready)
        disk = shutil.disk_usage(self._store.volume.root)
        yield GaugeMetricFamily(
            "evenhand_volume_free_bytes", "Space left on the volume.", disk.free
        )
        yield GaugeMetricFamily("evenhand_volume_size_bytes", "The volume's size.", disk.total)

    def _work(self) -> Iterator[GaugeMetricFamily]:
        silence = timedelta(seconds=self._store.settings.worker_timeout_seconds)
        with self._store.database.reading() as session:
            by_status = select(JobRecord.status, func.count()).group_by(JobRecord.status)
            counts = dict(session.execute(by_status).all())
            workers = session.scalar(
                select(func.count()).where(WorkerRecord.seen_at > now() - silence)
            )
        jobs = GaugeMetricFamily("evenhand_jobs", "Jobs, by status.", labels=["status"])
        for status in get_args(JobStatus):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("evenhand_workers", "Workers that are alive.", workers)

    def _alerts(self) -> GaugeMetricFamily:
        gauge = GaugeMetricFamily(
            "evenhand_monitor_alerts",
            "The monitor's alerts on the live version, by day over the last seven days.",
            labels=["model", "code"],
        )
        with self._store.database.reading() as session:
            live = session.execute(select(ModelRecord.name, ModelRecord.live_version)).all()
        tick = time.monotonic() // _ALERTS_KEPT_SECONDS
        for name, version in live:
            if version is not None:
                counts = _count_alerts(self._store, name, version, tick)
                for code in (*get_args(AlertCode), _UNCHECKED):
                    gauge.add_metric([name, code], counts[code])
        return gauge


@lru_cache(maxsize=1024)
def _count_alerts(store: Store, name: str, version: int, tick: float) -> Counter[str]:
    """`tick` only dates the remembered answer."""
    query = MonitorQuery(window="day", since=now() - _ALERT_PERIOD, version=version)
    with store.database.snapshot() as session:
        tally = read_tally(session, name, query)
    if tally is None:
        return Counter()
    # One model with too many groups must not cost every other metric.
    with suppress(InputError):
        if check := check_versions(store, name, tally).get(version):
            counts = Counter[str](alert.code for alert in check.alerts)
            counts[_UNCHECKED] = int(not tally.columns())  # no decision has a group
            return counts
    return Counter([_UNCHECKED])
