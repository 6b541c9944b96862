"""`/metrics`, in Prometheus's text format. Labels come from the code, never from a request."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from starlette.responses import Response

from setle_encoder import timings
from setle_encoder.serving.intake import Traffic
from setle_encoder.serving.queues import Queue

_BUCKETS = [*(str(float(bound)) for bound in timings.BOUNDS), "+Inf"]


class _Gathered(list[Metric]):
    def collect(self) -> Iterable[Metric]:
        return self


def exposition(traffic: Traffic, queues: Sequence[Queue], own: Iterable[Metric]) -> Response:
    """What every server shows, and then its `own`."""
    metrics = _Gathered(
        [*_shared(traffic, [*queues, traffic.body_bytes]), *own, *PROCESS_COLLECTOR.collect()]
    )
    return Response(generate_latest(metrics), media_type="text/plain; version=0.0.4")


def by_label(
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
    kind: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily,
) -> Metric:
    metric = kind(name, meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


def _shared(traffic: Traffic, queues: Sequence[Queue]) -> Iterator[Metric]:
    requests = {(route, str(status)): times for (route, status), times in traffic.requests.copy().items()}
    yield _histogram("setle_request_seconds", "Time to answer", ["route", "status"], requests)
    stages = {(name,): times for name, times in timings.STAGES.items()}
    yield _histogram("setle_stage_seconds", "Time in one stage of the work", ["stage"], stages)
    yield by_label("setle_queue_depth", "What is under way", "queue", {q.name: q.depth for q in queues})
    yield by_label("setle_queue_limit", "The most it takes", "queue", {q.name: q.limit for q in queues})
    refused = {queue.name: queue.refused for queue in queues}
    yield by_label(
        "setle_queue_refused", "Requests that found it full", "queue", refused, CounterMetricFamily
    )


def _histogram(
    name: str,
    meaning: str,
    labels: list[str],
    series: Mapping[tuple[str, str], timings.Timings] | Mapping[tuple[str], timings.Timings],
) -> Metric:
    metric = HistogramMetricFamily(name, meaning, labels=labels)
    for key, times in series.items():
        metric.add_metric(
            key, list(zip(_BUCKETS, itertools.accumulate(times.counts), strict=True)), times.seconds
        )
    return metric
