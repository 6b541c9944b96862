import contextlib
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import setle
import setle_cypher
from setle_encoder.local import LocalHost
from setle_memory.core.engine import Engine
from setle_memory.stores.base import Batch
from setle_memory.stores.changes import FORMAT_VERSION, Annotated, Deleted, Inserted, episode_of, pack
from setle_memory.stores.neo4j import Neo4jStore, log
from tests.support.episodes import random_episode
from tests.support.neo4j import free_port, open_driver


@pytest.fixture
def store(neo4j_uri):
    with contextlib.closing(Neo4jStore(neo4j_uri)) as opened:
        yield opened


def notes(*numbers):
    return Batch([Annotated("task", {"n": number}) for number in numbers])


def test_a_writer_is_shown_what_it_missed(store, namespace):
    first = store.write(namespace, 0, lambda _: notes(1, 2))
    seen = []
    second = store.write(namespace, 1, lambda missed: seen.extend(missed) or notes(3))
    assert seen == first[1:]
    assert [seq for seq, _ in first + second] == [1, 2, 3]
    assert list(store.log(namespace, 0)) == first + second
    assert list(store.log(namespace, 3)) == []
    assert store.heads()[namespace] == 3


def test_an_empty_or_refused_batch_leaves_nothing(store, namespace, cypher):
    def refuse(_):
        raise setle.Conflict("no")

    assert store.write(namespace, 0, lambda _: Batch()) == []
    with pytest.raises(setle.Conflict):
        store.write(namespace, 0, refuse)
    assert cypher("MATCH (n:Namespace {name: $namespace}) RETURN n") == []
    assert list(store.log(namespace, 0)) == []


def test_writers_take_turns_and_a_follower_misses_nothing(store, namespace):
    def write(_):
        seen = 0
        for _ in range(10):
            # Each entry records the number that its writer expected it to get.
            def plan(missed, seen=seen):
                return notes(*range(seen + len(missed) + 1, seen + len(missed) + 4))

            seen = store.write(namespace, seen, plan)[-1][0]

    followed = []
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, index) for index in range(4)]
        while not all(writer.done() for writer in writers):
            followed += store.log(namespace, followed[-1][0] if followed else 0)
    for writer in writers:
        writer.result()
    followed += store.log(namespace, followed[-1][0] if followed else 0)
    assert [(seq, change.clusters["n"]) for seq, change in followed] == [(n, n) for n in range(1, 121)]


def test_reading_does_not_wait_for_a_writer(store, namespace):
    written = store.write(namespace, 0, lambda _: notes(1))
    holding, release = threading.Event(), threading.Event()

    def hold(_):
        holding.set()
        assert release.wait(20)
        return Batch()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(store.write, namespace, 1, hold)
        assert holding.wait(20)
        assert (list(store.log(namespace, 0)), store.heads()[namespace]) == (written, 1)
        release.set()
        writer.result()


def test_the_log_is_paged_across_the_gaps_that_deletes_leave(store, memory, namespace, monkeypatch):
    memory.add_all(random_episode(seed) for seed in range(6))
    for seed in (0, 2, 5):
        memory.delete(f"ep-{seed}")
    monkeypatch.setattr(log, "PAGE", 2)
    changes = [change for _, change in store.log(namespace, 0)]
    assert [c.episode_id for c in changes if isinstance(c, Inserted)] == ["ep-1", "ep-3", "ep-4"]
    assert [c.episode_id for c in changes if isinstance(c, Deleted)] == ["ep-0", "ep-2", "ep-5"]
    assert {episode_of(change) for change in changes} == {None, "ep-1", "ep-3", "ep-4"}
    assert store.episode(namespace, "ep-0") is None


def test_a_follower_waits_for_an_entry_that_is_not_visible_yet(store, namespace, cypher):
    written = store.write(namespace, 0, lambda _: notes(1, 2, 3))
    cypher("MATCH (change:Change {namespace: $namespace, seq: 2}) DELETE change")
    reader = store.log(namespace, 0)
    assert next(reader) == written[0]
    restore = "CREATE (:Change {namespace: $namespace, seq: 2, data: $data})"
    threading.Timer(0.1, cypher, [restore], {"data": pack(written[1][1])}).start()
    assert list(reader) == written[1:]


def test_a_process_that_is_ahead_of_the_database_may_not_write(store, namespace):
    with pytest.raises(setle.Unavailable, match="Restart"):
        store.write(namespace, 7, lambda _: notes(1))


def test_a_newer_format_is_refused_untouched(store, neo4j_uri, cypher):
    stamp = "MATCH (format:Format) SET format.version = $version"
    cypher(stamp, version=FORMAT_VERSION + 1)
    everything = (
        "MATCH (n:Format|Namespace) RETURN n, COUNT { () }, COUNT { ()-->() } ORDER BY n.name",
        "SHOW INDEXES YIELD name",
    )
    try:
        before = [[row.data() for row in cypher(query)] for query in everything]
        with pytest.raises(setle.UnsupportedFormat, match=f"version {FORMAT_VERSION + 1}"):
            Neo4jStore(neo4j_uri)
        assert [[row.data() for row in cypher(query)] for query in everything] == before
    finally:
        cypher(stamp, version=FORMAT_VERSION)


def test_replicas_can_set_up_the_schema_at_once(store, neo4j_uri, cypher):
    assert len(setle_cypher.names("schema")) == FORMAT_VERSION
    indexes = "SHOW INDEXES YIELD name, state WHERE name STARTS WITH 'setle' RETURN name, state ORDER BY name"
    before = cypher(indexes)
    for undo in (
        "DROP CONSTRAINT setle_cluster",
        "DROP CONSTRAINT setle_format",
        "MATCH (n:Format) DELETE n",
    ):
        cypher(undo)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Neo4jStore(neo4j_uri).close(), range(3)))
    assert cypher(indexes) == before
    assert cypher("MATCH (format:Format) RETURN collect(format.version)")[0][0] == [FORMAT_VERSION]


def test_no_store_query_scans_what_grows(store, neo4j_uri):
    def scans(plan, kind):
        own = [plan["args"]["Details"]] if re.match(kind, plan["operatorType"]) else []
        return own + [scan for child in plan.get("children", []) for scan in scans(child, kind)]

    with open_driver(neo4j_uri) as driver:
        for name in setle_cypher.names("store"):
            plan = driver.execute_query(f"EXPLAIN {setle_cypher.query(name)}").summary.plan
            # Neo4j may scan a relationship type while it is rare, and plans again once it is not.
            kind = ".*Scan" if "replan=skip" in setle_cypher.query(name) else ".*Node.*Scan"
            assert set(scans(plan, kind)) <= {"namespace:Namespace", "format:Format"}, name


def test_a_refused_login_names_the_variables_and_not_the_password(neo4j_server, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("SETLE_NEO4J_PASSWORD", "not-the-password")
    with pytest.raises(setle.Unavailable, match="SETLE_NEO4J_PASSWORD") as refusal:
        Neo4jStore(neo4j_server.uri)
    assert "not-the-password" not in str(refusal.value) + caplog.text


@pytest.mark.parametrize(
    "uri",
    ["neo4j://neo4j:hunter22@127.0.0.1:{}", "neo4j://127.0.0.1:hunter22", "bolt://127.0.0.1:{}?hunter22=1"],
)
def test_a_malformed_address_is_refused_without_being_repeated(uri):
    with pytest.raises(setle.InvalidInput, match="Neo4j address") as refusal:
        setle.connect(uri.format(free_port()))
    assert "hunter22" not in str(refusal.value)


def test_an_unknown_database_is_named(neo4j_uri, monkeypatch):
    monkeypatch.setenv("SETLE_NEO4J_DATABASE", "elsewhere")
    with pytest.raises(setle.Unavailable, match="elsewhere"):
        Neo4jStore(neo4j_uri)


def test_an_encrypted_scheme_never_falls_back_to_plain_text(neo4j_server):
    with contextlib.closing(Neo4jStore(neo4j_server.uri.replace("neo4j", "bolt"))) as direct:
        assert direct.episode("none", "none") is None
    with pytest.raises(setle.Unavailable, match="Cannot reach Neo4j"):
        Neo4jStore(neo4j_server.uri.replace("neo4j", "neo4j+s"))


def test_a_frozen_server_is_reported_and_then_used_again(neo4j_server, namespace):
    with contextlib.closing(Neo4jStore(neo4j_server.uri)) as store:
        neo4j_server.signal(signal.SIGSTOP)
        try:
            time.sleep(0.1)
            with pytest.raises(setle.Unavailable, match="Cannot reach Neo4j"):
                store.heads()
        finally:
            neo4j_server.signal(signal.SIGCONT)
        assert len(store.write(namespace, 0, lambda _: notes(1))) == 1


def test_a_server_holds_namespaces_that_other_replicas_create(neo4j_uri, namespace, monkeypatch):
    store = Neo4jStore(neo4j_uri)
    heads = store.heads  # other tests' namespaces would only slow this one down
    monkeypatch.setattr(
        store, "heads", lambda: {name: seq for name, seq in heads().items() if name == namespace}
    )
    with contextlib.closing(Engine(store, LocalHost())) as engine:
        engine.load_all()
        with setle.connect(neo4j_uri, namespace) as memory:
            memory.add(random_episode(0))
        deadline = time.monotonic() + 60
        while not engine.namespace(namespace).replica.loaded:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert list(engine.namespace(namespace).replica.contents.traces) == ["ep-0"]
