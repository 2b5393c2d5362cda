"""`GET /metrics`, for Prometheus. Requests are counted as they end; all else is read when it is asked for."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership
from loreboard.sandbox import pool
from loreboard.server.admission import in_thread
from loreboard.server.callers import caller
from loreboard.server.replies import error_response, guarded_routes
from loreboard.services.jobs import retention
from loreboard.store import boards

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics(Collector):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._registry = registry = prometheus.CollectorRegistry()
        requests = prometheus.Counter(
            "loreboard_requests", "Requests that have ended.", ["operation", "door", "outcome"], registry=registry
        )
        seconds = prometheus.Histogram(
            "loreboard_request_duration_seconds",
            "Time until the reply began.",
            ["operation", "door"],
            buckets=_BUCKETS,
            registry=registry,
        )
        # Every label comes from the code, never from a caller, so these are bounded.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self.streams = prometheus.Gauge("loreboard_streams", "Open event streams.", registry=registry)
        prometheus.ProcessCollector(registry=registry)
        registry.register(self)
        self.routes = guarded_routes([("GET /metrics", self._scrape)], error_response)

    def count(self, operation: str, interface: str, outcome: str, seconds: float) -> None:
        self._requests(operation, interface, outcome).inc()
        self._seconds(operation, interface).observe(seconds)

    async def _scrape(self, request: Request) -> Response:
        def answer() -> Response:
            caller(self._core, request, "rest")
            return Response(prometheus.generate_latest(self._registry), media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)

        return await in_thread(answer)

    def collect(self) -> Iterator[Metric]:
        core = self._core
        with core.database.reading() as connection:
            board_count = len(boards.listed(connection))
        seq = core.cache.position.seq
        for name, meaning, value in [
            ("nodes", "Nodes in the graph.", core.cache.node_count),
            ("log_position", "The last entry of the change log that this process has applied.", seq),
            ("mirror_lag_entries", "Entries not yet in the git mirror.", max(seq - core.mirroring.state.seq, 0)),
            ("mirror_failing", "1 if the git mirror's last batch failed.", bool(core.mirroring.error)),
            ("boards", "Boards in the database.", board_count),
            ("leader", "1 if this process runs the periodic jobs.", core.part(Leadership).is_leader),
        ]:
            yield GaugeMetricFamily(f"loreboard_{name}", meaning, value)
        for name, meaning, value in [
            ("fetch_failures", "Fetches of cards' sources that failed.", core.failures["fetch"]),
            ("model_failures", "Calls to the capture model that failed.", core.failures["model"]),
            ("job_failures", "Runs of background jobs that failed.", core.failures["job"]),
            ("sandbox_restarts", "Sandbox workers that died, or were ended for overrunning.", pool.lost.total()),
            ("retention_deletions", "Rows and files deleted for their age.", core.part(retention.Retention).deleted),
        ]:
            yield CounterMetricFamily(f"loreboard_{name}", meaning, value)
        yield InfoMetricFamily("loreboard_build", "The release that is running.", {"version": version("loreboard")})
