"""The embedded store's insert rate by episode length and interface, a soak, and how often objects find their node."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import setle
from benchmarks.support import api_server, fill, print_table, private_megabytes, standard_episodes
from setle_memory.core.arrays import unit_rows
from setle_memory.core.keys import node_ids
from setle_memory.core.shared_nodes import NodeTable

STEPS = 10_000
SOAK_CAPACITY = 20_000
COSINES = (0.951, 0.97, 0.99)


def by_length() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, api_server(f"{folder}/served") as url:
        for length in (19, 100, 1_000, 10_000):
            rates = []
            for target in (f"{folder}/embedded", url):
                for batch in (1, 50):
                    with setle.connect(target, f"{length}-{batch}") as memory:
                        fill(memory, standard_episodes(rng, 100))  # past the size where the index is compiled
                        rates.append(fill(memory, standard_episodes(rng, STEPS // length, length), batch))
            yield [f"{length:,}", *(f"{rate:,.0f}" for rate in rates)]


def soak() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, setle.connect(folder) as memory:
        memory.set_capacity(SOAK_CAPACITY)
        for laps in range(1, 16):
            rate = fill(memory, standard_episodes(rng, SOAK_CAPACITY // 20))
            if laps in (2, 5, 10, 15):
                disk = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6
                yield [f"{laps}x", f"{private_megabytes(os.getpid()):.0f}", f"{disk:.0f}", f"{rate:,.0f}"]


def nodes_found() -> Iterator[list[str]]:
    rng, table = np.random.default_rng(0), NodeTable()
    for count in (5_000, 50_000, 500_000, 5_000_000):
        while len(table) < count:
            vectors = rng.standard_normal((5_000, 16), np.float32)
            table.retain(node_ids(vectors), vectors)
            table.settle()
        known, aside = (
            unit_rows(table.features[rng.integers(count, size=5_000)]),
            rng.normal(size=(5_000, 16)),
        )
        aside = unit_rows(aside - known * (aside * known).sum(axis=1, keepdims=True))
        sightings = (unit_rows(cosine * known + (1 - cosine**2) ** 0.5 * aside) for cosine in COSINES)
        yield [f"{count:,}", *(f"{(table.closest(seen, 0.95)[1] >= 0.95).mean():.1%}" for seen in sightings)]


def main() -> None:
    print_table(("Times the capacity inserted", "Private MB", "Disk MB", "Steps/s"), soak())
    print_table(
        ("Steps an episode", "Python, 1 a call", "50 a call", "HTTP, 1 a call", "50 a call"), by_length()
    )
    print_table(("Distinct objects", *(f"Found at cosine {cosine}" for cosine in COSINES)), nodes_found())


if __name__ == "__main__":
    main()
