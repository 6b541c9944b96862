"""Recall on the deployed stack, beside the plain build, and what the hop to the worker adds."""

import contextlib

import numpy as np

import setle
from benchmarks.neo4j_plain import plain_build
from benchmarks.neo4j_support import fresh_neo4j
from benchmarks.recall import synthetic
from benchmarks.support import api_server, empty_route, fill, print_table, time_calls
from setle_cli.processes import server_process, setle_command

MOMENTS = 10_000
# Discarded, so that the JVM has compiled the plain build's query path before it is timed.
WARM_UP_QUERIES = 500


def main() -> None:
    episodes, queries = synthetic(MOMENTS)
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        uri = start(fresh_neo4j())
        with setle.connect(uri) as memory:
            fill(memory, episodes)
            sizes = memory.stats().sizes
        plain = start(plain_build(uri, "default", episodes, sizes))
        episodes.clear()
        worker = start(server_process(setle_command("worker", "--port", "0", "--json")))
        calls = {
            "Empty route": start(empty_route()),
            "setle, encoder in the API": start(setle.connect(start(api_server(uri)))).recall,
            "setle, encoder in the worker": start(
                setle.connect(start(api_server(uri, "--worker", worker)))
            ).recall,
            "Plain build": plain,
        }
        for query in queries[:WARM_UP_QUERIES]:
            plain(query)
        timings = time_calls(calls, queries[WARM_UP_QUERIES:])
    floor, within, with_worker, slow = medians = [np.median(ms) for ms in timings.values()]
    print_table(
        (f"Recall at {MOMENTS:,} moments", "Median ms", "p99 ms", "Plain build / this"),
        (
            (name, f"{median:.2f}", f"{np.percentile(ms, 99):.2f}", f"{slow / median:.1f}x")
            for (name, ms), median in zip(timings.items(), medians, strict=True)
        ),
    )
    print(f"\nThe hop to the worker adds {(with_worker - within) / floor:.2f} empty round trips.")


if __name__ == "__main__":
    main()
