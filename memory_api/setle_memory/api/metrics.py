"""What the API adds to `/metrics`. It all comes from RAM, so it still answers while the store is down."""

from collections.abc import Iterator

from fastapi import Request
from prometheus_client.core import GaugeMetricFamily, Metric

from setle_encoder.serving.access import may_see
from setle_encoder.serving.metrics import by_label
from setle_memory.core.engine import Engine

_SIZES = {
    "episodes": "Episodes stored",
    "moments": "Moments stored",
    "objects": "Shared object nodes",
    "interactions": "Shared interaction nodes",
}


def memory_metrics(request: Request, engine: Engine) -> Iterator[Metric]:
    stats = {}
    for replica in (namespace.replica for namespace in engine.in_ram()):
        if may_see(request, replica.name):
            contents = replica.contents
            with replica.reading:
                stats[replica.name] = contents.stats()
    for size, meaning in _SIZES.items():
        yield by_label(
            f"setle_{size}", meaning, "namespace", {key: getattr(stats[key], size) for key in stats}
        )
    yield GaugeMetricFamily("setle_replica_lag_seconds", "How far this replica may be behind", engine.lag())
    failing = {task.name: task.failure is not None for task in engine.tasks}
    yield by_label("setle_task_failing", "1 while a background task fails", "task", failing)
