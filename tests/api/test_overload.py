"""Past capacity a caller is told when to come back, and the client does."""

import contextlib
import http.client
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from starlette.responses import Response

import setle
from setle import bodies, patience, transport, wire
from setle.queries import RecallQuery
from setle_encoder.hosting import UNTRAINED
from setle_encoder.serving import intake
from setle_memory.api import routes
from setle_memory.api.app import create_app
from tests.support.deployment import eventually
from tests.support.episodes import json_episode, random_episode
from tests.support.http import call, exchange, metrics, served

ROOT = "/v1/namespaces/default"


@pytest.fixture
def pauses(monkeypatch):
    """What the client meant to sleep. It sleeps a hundredth of that."""
    noted = []
    monkeypatch.setattr(
        transport, "time", SimpleNamespace(sleep=lambda s: noted.append(s) or time.sleep(s / 100))
    )
    return noted


def test_writes_past_the_queue_wait_their_turn_and_none_is_lost(engine, small_server, pauses):
    with setle.connect(small_server, timeout=10_000) as memory, ThreadPoolExecutor(6) as pool:
        memory.add(random_episode(0))
        with engine.namespace("default").replica.writing:  # as a slow commit would
            added = [pool.submit(memory.add, random_episode(seed)) for seed in range(1, 7)]
            eventually(lambda: len(pauses) > 40)  # more than the tries that an outage gets
            response, body = exchange(
                small_server, "POST", f"{ROOT}/episodes", wire.encode(random_episode(9))
            )
            assert (response.status, response.getheader("Retry-After"), body["error"]) == (
                503,
                "1",
                "Overloaded",
            )
            assert memory.recall(random_episode(0).moment(2)).matches
            shown = metrics(small_server)
        assert [receipt.result().created for receipt in added] == [True] * 6
        assert memory.stats().episodes == 7
    assert shown["setle_queue_depth", "writes"] == 2
    assert shown["setle_queue_refused_total", "writes"] > 40
    assert 1 <= min(pauses) < max(pauses) <= 1.5


@pytest.mark.parametrize("pinned", [None, UNTRAINED])
def test_a_long_search_does_not_hold_up_the_server(engine, pinned):
    app = create_app(engine)
    with served(app) as url, setle.connect(url) as memory, ThreadPoolExecutor(1) as pool:
        memory.add(random_episode(0))
        with engine.namespace("default").replica.reading:
            recall = pool.submit(memory.recall, random_episode(0).moment(2), encoder=pinned)
            eventually(lambda: app.state.queues["recalls"].depth)
            assert call(url, "GET", "/healthz")[0] == 200
        assert recall.result().matches


def test_a_recall_whose_matches_prove_large_moves_to_the_queue(engine, monkeypatch):
    monkeypatch.setattr(routes, "_MOST_EXPANDED_ON_THE_LOOP", 5)
    app, window = create_app(engine), random_episode(0).moment(0)
    with served(app) as url, setle.connect(url) as memory:
        memory.add(random_episode(0))
        assert len(memory.recall(window, k=1, next_steps=2).matches[0].next_steps) == 2
        app.state.queues["recalls"].limit = 0
        assert memory.recall(window, k=1, next_steps=1).matches
        query = wire.encode(RecallQuery(window.states, k=1, next_steps=2), wire.JSON)
        assert call(url, "POST", f"{ROOT}/recall", query)[1]["error"] == "Overloaded"


@pytest.mark.parametrize(("timeout", "tries"), [(60, range(2, 4)), (10, range(1))])
def test_the_client_never_returns_sooner_than_a_proxy_asks(pauses, timeout, tries):
    with (
        served(Response("Slow down", 429, {"Retry-After": "20"})) as url,
        setle.connect(url, timeout=timeout) as memory,
        pytest.raises(setle.Overloaded, match="429"),
    ):
        memory.stats()
    assert len(pauses) in tries
    assert all(pause >= 20 for pause in pauses)


def test_a_run_gives_up_on_an_outage_but_not_on_a_crowd(monkeypatch):
    monkeypatch.setattr(patience, "_LONGEST_OUTAGE_SECONDS", -1)
    monkeypatch.setattr(patience, "time", SimpleNamespace(sleep=lambda _: None, monotonic=time.monotonic))
    errors = [setle.Unavailable("down"), *[setle.Overloaded("full")] * 5]

    def fail():
        raise errors.pop()

    with pytest.raises(setle.Unavailable, match="down"):
        patience.patiently(fail)


def test_time_in_a_crowd_does_not_count_towards_an_outage(monkeypatch):
    errors = [*[setle.Unavailable("restarting")] * 2, *[setle.Overloaded("full")] * 9]
    monkeypatch.setattr(
        patience, "time", SimpleNamespace(sleep=lambda _: None, monotonic=lambda: -50 * len(errors))
    )

    def answer():
        if errors:
            raise errors.pop()
        return "stored"

    assert patience.patiently(answer) == "stored"


def test_uploads_share_a_bounded_room_that_a_stalled_one_gives_back(engine, monkeypatch):
    size = 2 * bodies.SMALL_BYTES
    monkeypatch.setattr(intake, "BODY_BYTES_AT_ONCE", size + 1_000)
    padded = wire.encode(json_episode(), wire.JSON).ljust(size)
    with (
        served(create_app(engine)) as url,
        contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as slow,
    ):
        slow.request("POST", f"{ROOT}/episodes", padded[:-2], {"Content-Length": str(size)})
        eventually(lambda: metrics(url)["setle_queue_depth", "body_bytes"] == size - 2)
        assert call(url, "POST", f"{ROOT}/episodes", padded)[1]["error"] == "Overloaded"
        assert call(url, "POST", f"{ROOT}/recall", {"states": [{"features": [1] * 2_000}]})[0] == 200
        with monkeypatch.context() as patch:
            patch.setattr(intake, "_LONGEST_SILENCE_SECONDS", 0.01)
            slow.send(b" ")
            assert b"stopped arriving" in slow.getresponse().read()
        assert call(url, "POST", f"{ROOT}/episodes", padded)[0] == 201
        assert metrics(url)["setle_queue_depth", "body_bytes"] == 0
