"""Metrics of what all processes share, read from the database and the volume at each scrape."""

import shutil
from collections.abc import Iterator
from datetime import timedelta
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from fairness.workflows.monitoring import AlertCode
from service.jobs.schemas import JobStatus
from service.kit.errors import UnavailableError
from service.kit.ids import now
from service.monitoring.alerts import UNCHECKED, alert_counts
from service.monitoring.health import Readiness
from service.storage.records import JobRecord, MessageRecord, WorkerRecord
from service.storage.store import Store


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
            messages = session.scalar(select(func.count()).select_from(MessageRecord))
        jobs = GaugeMetricFamily("evenhand_jobs", "Jobs, by status.", labels=["status"])
        for status in get_args(JobStatus):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("evenhand_workers", "Workers that are alive.", workers)
        yield GaugeMetricFamily(
            "evenhand_webhook_messages", "Messages that the webhook has yet to take.", messages
        )

    def _alerts(self) -> GaugeMetricFamily:
        gauge = GaugeMetricFamily(
            "evenhand_monitor_alerts",
            "The monitor's alerts on the live version, by day over the last seven days.",
            labels=["model", "code"],
        )
        for name, counts in alert_counts(self._store).items():
            for code in (*get_args(AlertCode), UNCHECKED):
                gauge.add_metric([name, code], counts[code])
        return gauge
