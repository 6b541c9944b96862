"""What an operator sees: `/metrics` and `/readyz`."""

import contextlib
import re

import setle
from setle_encoder.local import LocalHost
from setle_memory.api.app import create_app
from setle_memory.core.engine import Engine
from setle_memory.stores.sqlite import SqliteStore
from tests.support.deployment import eventually
from tests.support.episodes import random_episode
from tests.support.http import call, metrics, served


def test_metrics_count_what_was_done(small_server):
    before = metrics(small_server)
    with setle.connect(small_server, "counted") as memory:
        memory.add_all([random_episode(1), random_episode(2)])
        for _ in range(3):
            memory.recall(random_episode(1).moment(2))
        after, stats = metrics(small_server), memory.stats()
    stages = {"decode": 4, "encode": 3, "search": 3, "answer": 4}
    for name, count in (stages | dict.fromkeys(["queue", "embed", "resolve", "commit", "index"], 1)).items():
        assert after["setle_stage_seconds_count", name] - before["setle_stage_seconds_count", name] == count
        assert after["setle_stage_seconds_sum", name] > before["setle_stage_seconds_sum", name]
    assert after["setle_request_seconds_bucket", "+Inf", "recall", "200"] == 3
    assert after["setle_request_seconds_count", "add_episodes", "200"] == 1
    for size in ("episodes", "moments", "objects", "interactions"):
        assert after[f"setle_{size}", "counted"] == getattr(stats, size)
    assert after["setle_replica_lag_seconds",] == 0


def test_no_request_can_add_labels(small_server):
    def series_after(word):
        for path in (f"/{word}", f"/v1/namespaces/{word}/stats", f"/v1/namespaces/{word}/episodes/{word}"):
            call(small_server, "GET", path)
        return set(metrics(small_server))

    series_after("first")
    assert series_after("second") == series_after("third")


def test_the_manual_lists_every_metric(small_server, pytestconfig):
    with setle.connect(small_server) as memory:
        memory.add(random_episode(1))
    manual = (pytestconfig.rootpath / "docs/operations.md").read_text()
    for name in re.findall(r"# TYPE (setle_\w+)", call(small_server, "GET", "/metrics")[1].decode()):
        assert f"`{name}`" in manual


class SharedStore(SqliteStore):
    """Followed as Neo4j is."""

    shared = True


def test_a_failing_follower_shows_in_readyz_and_holds_no_other_namespace_back(tmp_path):
    store = SharedStore(tmp_path)
    with contextlib.closing(Engine(store, LocalHost())) as engine, served(create_app(engine)) as url:
        engine.load_all()
        assert call(url, "GET", "/readyz")[0] == 200
        with store._database() as db:
            db.executescript(
                "INSERT INTO log VALUES ('bad', 1, NULL, x'c1'); INSERT INTO heads VALUES ('bad', 1)"
            )
        eventually(lambda: call(url, "GET", "/readyz")[0] == 503)
        assert "`follower` is failing" in call(url, "GET", "/readyz")[1]["detail"]
        assert call(url, "GET", "/healthz")[0] == 200

        other_replica = Engine(store, LocalHost())
        other_replica.tasks[0].stop()
        other_replica.namespace("good").add([random_episode(1)])
        eventually(lambda: metrics(url).get(("setle_episodes", "good")) == 1)
        assert metrics(url)["setle_task_failing", "follower"] == 1
        eventually(lambda: metrics(url)["setle_replica_lag_seconds",] > 0.5)

        with store._database() as db:
            db.executescript("DELETE FROM heads WHERE namespace = 'bad'")
        eventually(lambda: call(url, "GET", "/readyz")[0] == 200)
        eventually(lambda: metrics(url)["setle_replica_lag_seconds",] < 0.5)
