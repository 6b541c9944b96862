"""Search alone beside Qdrant's local mode and Neo4j's vector index, and inserts beside Minari."""

import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from qdrant_client import QdrantClient, models

import setle
from benchmarks.neo4j_support import fresh_neo4j
from benchmarks.support import api_server, fill, print_table, standard_episodes, standard_window, time_calls
from setle import Episode
from setle.checks import Array
from setle_encoder.hosting import UNTRAINED, EncoderRef
from setle_encoder.local import LocalHost
from tests.support.neo4j import ask, open_driver

MOMENTS = 100_000
QUERIES = 350
K = 10

Search = Callable[[Array], list[float]]
"""Gives the cosines of the best matches."""


def qdrant(vectors: Array) -> Search:
    client = QdrantClient(":memory:")
    client.create_collection("m", models.VectorParams(size=vectors.shape[1], distance=models.Distance.DOT))
    client.upload_collection("m", vectors, ids=range(len(vectors)), batch_size=10_000)
    return lambda query: [point.score for point in client.query_points("m", query, limit=K).points]


def neo4j_index(driver: Any, vectors: Array) -> Search:
    create = (
        "UNWIND $rows AS row CREATE (n:Moment) WITH n, row CALL db.create.setNodeVectorProperty(n, 'v', row)"
    )
    for start in range(0, len(vectors), 5_000):
        ask(driver, create, rows=vectors[start : start + 5_000].tolist())
    ask(
        driver,
        "CREATE VECTOR INDEX moments FOR (n:Moment) ON n.v "
        "OPTIONS {indexConfig: {`vector.quantization.enabled`: false}}",
    )
    ask(driver, "CALL db.awaitIndexes(900)")
    nearest = "CALL db.index.vector.queryNodes('moments', $k, $query) YIELD score RETURN 2 * score - 1"

    def search(query: Array) -> list[float]:
        found = driver.execute_query(
            nearest, {"k": K, "query": query.tolist()}, database_="neo4j", routing_="r"
        )
        return [row[0] for row in found.records]

    return search


def minari_rate(episodes: list[Episode], folder: str) -> float:
    """Minari writes arrays to HDF5. It does not encode, index or sync them."""
    os.environ["MINARI_DATASETS_PATH"] = folder
    shapes = {"features": (32,), "objects": (5, 16), "positions": (5, 2)}
    space = gym.spaces.Dict({name: gym.spaces.Box(-np.inf, np.inf, shape) for name, shape in shapes.items()})
    buffers = [
        EpisodeBuffer(
            observations={
                "features": np.array([state.features for state in episode.states]),
                "objects": np.array([state.objects.features for state in episode.states]),
                "positions": np.array([state.objects.positions for state in episode.states]),
            },
            actions=np.array([step.action for step in episode.steps]),
            rewards=[step.reward for step in episode.steps],
            terminations=[False] * (len(episode.steps) - 1) + [True],
            truncations=[False] * len(episode.steps),
        )
        for episode in episodes
    ]
    began = time.perf_counter()
    minari.create_dataset_from_buffers(
        "standard-v0", buffers, observation_space=space, action_space=gym.spaces.Discrete(7)
    )
    return sum(len(episode.steps) for episode in episodes) / (time.perf_counter() - began)


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)  # Minari asks for an author, and Qdrant for a server
    rng, host, encoder = np.random.default_rng(0), LocalHost(), EncoderRef(UNTRAINED, setle.Sizes(), bytes)
    episodes = list(standard_episodes(rng, MOMENTS // 20))
    vectors = np.concatenate([item.moments for item in host.encode_episodes(encoder, episodes)])
    queries = host.encode_all(encoder, [standard_window(rng) for _ in range(QUERIES)])
    with tempfile.TemporaryDirectory() as folder:
        with setle.connect(f"{folder}/memory") as memory:
            rates = {"setle": fill(memory, episodes), "Minari": minari_rate(episodes, folder)}
        print_table(("Inserting into", "Steps/s"), ((name, f"{rate:,.0f}") for name, rate in rates.items()))
        episodes.clear()
        shutil.copytree(f"{folder}/memory", f"{folder}/served")
        with (
            setle.connect(f"{folder}/memory") as memory,
            api_server(f"{folder}/served") as url,
            setle.connect(url) as served,
            fresh_neo4j() as uri,
            open_driver(uri) as driver,
        ):
            searches: dict[str, Search] = {
                "setle, in process": lambda query: [m.score for m in memory.search(query, UNTRAINED, k=K)],
                "setle, over HTTP": lambda query: [m.score for m in served.search(query, UNTRAINED, k=K)],
                "Qdrant, local mode": qdrant(vectors),
                "Neo4j's vector index": neo4j_index(driver, vectors),
            }
            least = [np.partition(vectors @ query, -K)[-K] - 1e-5 for query in queries]
            found = {
                name: np.mean(
                    [np.array(search(query)) >= low for query, low in zip(queries, least, strict=True)]
                )
                for name, search in searches.items()
            }
            timings = time_calls(searches, queries)
    print_table(
        (f"Search of {MOMENTS:,} moments", "Median ms", "p99 ms", f"Recall@{K}"),
        (
            (name, f"{np.median(ms):.2f}", f"{np.percentile(ms, 99):.2f}", f"{found[name]:.3f}")
            for name, ms in timings.items()
        ),
    )


if __name__ == "__main__":
    main()
