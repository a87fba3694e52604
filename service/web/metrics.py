"""This process's Prometheus metrics."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

_LATENCY_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        requests = Counter(
            "evenhand_requests",
            "HTTP requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        latency = Histogram(
            "evenhand_request_seconds",
            "Time taken to answer an HTTP request.",
            ["method", "route"],
            buckets=_LATENCY_BUCKETS,
            registry=self.registry,
        )
        decisions = Counter(
            "evenhand_decisions",
            "Decisions answered one request at a time, by group.",
            ["model", "version", "group", "favorable"],
            registry=self.registry,
        )
        # Finding a series by its labels takes longer than counting in it.
        self._requests = cache(requests.labels)
        self._latency = cache(latency.labels)
        self._decisions = cache(decisions.labels)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._latency(method, route).observe(seconds)

    def count_decision(self, model: str, version: int, group: str, favorable: bool) -> None:
        self._decisions(model, version, group, "true" if favorable else "false").inc()
