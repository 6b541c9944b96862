"""`setle worker` as a real process, through `WorkerHost`."""

import asyncio
import contextlib
import http.client
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest

from setle import Window, wire
from setle.errors import InvalidInput, SchemaMismatch, Unavailable
from setle.sizes import Sizes
from setle_cli.processes import json_line, setle_command, started
from setle_encoder.hosting import UNTRAINED
from setle_encoder.local import LocalHost
from setle_encoder.worker import messages, stream
from setle_encoder.worker.client import WorkerHost
from setle_encoder.worker.frames import LARGEST_FRAME, frame, take_frame
from tests.support import http as http_support
from tests.support.encoders import random_ref, untrained_ref
from tests.support.episodes import random_episode

KEY = "test-key"
EPISODE = random_episode(0, rich=True)
SIZES = Sizes().admit(EPISODE)
LOCAL = LocalHost()


@contextlib.contextmanager
def running_worker(port=0):
    command = setle_command("worker", "--json", "--device", "cpu", "--port", port, "--episode-queue", 2)
    with started(command, os.environ | {"SETLE_WORKER_KEY": KEY}) as process:
        process.url = json_line(process)["url"]
        yield process


@pytest.fixture(scope="module")
def worker():
    with running_worker() as process:
        yield process


@pytest.fixture
def host(worker):
    with contextlib.closing(WorkerHost(worker.url, KEY)) as host:
        yield host


def connect(worker):
    return contextlib.closing(http.client.HTTPConnection(urlsplit(worker.url).netloc, timeout=10))


def call(worker, method, path, body=None, key=KEY):
    with connect(worker) as connection:
        connection.request(method, path, body, {"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        return response, json.loads(response.read())


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize("encoder", [untrained_ref(), random_ref(SIZES)], ids=["untrained", "trained"])
def test_it_gives_what_the_local_host_gives(host, encoder):
    long = random_episode(1, steps=400)
    for window in EPISODE.moment(0), EPISODE, long, random_episode(2, steps=700):  # the last is no frame
        assert_close(asyncio.run(host.encode_async(encoder, window)), LOCAL.encode(encoder, window))
        assert_close(host.encode(encoder, window), LOCAL.encode(encoder, window))
    episodes = [EPISODE, *[long] * 22]  # more than one request's worth
    pairs = zip(
        host.encode_episodes(encoder, episodes), LOCAL.encode_episodes(encoder, episodes), strict=True
    )
    for got, expected in pairs:
        assert_close(got.whole, expected.whole)
        assert_close(got.moments, expected.moments)


def test_concurrent_requests_are_batched_and_a_bad_one_fails_alone(worker, host):
    encoders = [untrained_ref(SIZES), random_ref(SIZES, 2)]
    jobs = [(encoders[seed % 2], random_episode(seed, steps=3)) for seed in range(40)]
    bad = untrained_ref(Sizes(state=9)), EPISODE

    async def all_at_once():
        return await asyncio.gather(
            *(host.encode_async(*job) for job in [bad, *jobs]), return_exceptions=True
        )

    for job in jobs[:2]:
        host.encode(*job)
    before = call(worker, "GET", "/readyz")[1]
    refusal, *embeddings = asyncio.run(all_at_once())
    after = call(worker, "GET", "/readyz")[1]
    assert isinstance(refusal, SchemaMismatch)
    assert_close(embeddings, [LOCAL.encode(*job) for job in jobs])
    assert after["batches"] - before["batches"] < after["windows"] - before["windows"] == 40


def test_steps_are_answered_during_a_long_episode(host):
    long = Window([EPISODE.states[0]] * 8_001, [EPISODE.steps[0]] * 8_000)
    encoder, finished = untrained_ref(SIZES), []
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(host.encode_episodes, encoder, [long])
        while not job.done():
            host.encode(encoder, EPISODE)
            finished.append(time.monotonic())
    assert len(job.result()[0].moments) == 8_001
    assert np.diff(finished).max() < (finished[-1] - finished[0]) / 2


def test_steps_go_on_while_streams_end_and_are_opened_again(host):
    encoder, expected = untrained_ref(SIZES), LOCAL.encode(untrained_ref(), EPISODE)

    async def keep_asking(pause):
        until = time.monotonic() + 1.2 * stream.LIFETIME
        while time.monotonic() < until:
            assert_close(await host.encode_async(encoder, EPISODE), expected)
            await asyncio.sleep(pause)

    async def scenario():
        await asyncio.gather(*(keep_asking(pause) for pause in (0, 0.01, 1.1 * stream.LIFETIME)))

    asyncio.run(scenario())


def test_a_stream_answers_each_frame_and_ends_at_one_past_the_limit(worker):
    job = messages.WindowJob(EPISODE.states, EPISODE.steps, encoder=UNTRAINED, sizes=SIZES)
    too_large = frame(bytes(LARGEST_FRAME + 1))[:100]
    with connect(worker) as connection:
        body = frame(b"nonsense") + frame(wire.encode(job)) + too_large
        connection.request("POST", messages.STEP_STREAM, body, {"Authorization": f"Bearer {KEY}"})
        received = bytearray(connection.getresponse().read())
    assert [status for status, _ in iter(lambda: take_frame(received), None)] == [422, 200, 413]


def test_a_full_queue_answers_503_and_leaves_steps_alone(worker, host):
    with connect(worker) as first, connect(worker) as second:
        for unfinished in first, second:
            headers = {"Authorization": f"Bearer {KEY}", "Content-Length": "10"}
            unfinished.request("POST", messages.ENCODE_EPISODES, headers=headers)
        host.encode(untrained_ref(), EPISODE)
        response, body = call(worker, "POST", messages.ENCODE_EPISODES, b"{}")
        assert (response.status, response.getheader("Retry-After")) == (503, "1")
        assert "queue for episodes is full" in body["detail"]
        with pytest.raises(Unavailable, match="full"):
            host.encode_episodes(untrained_ref(), [EPISODE])
    host.check()
    assert len(host.encode_episodes(untrained_ref(), [EPISODE])) == 1


def test_metrics_need_the_key_and_show_its_queues_and_stages(worker, host):
    host.encode(untrained_ref(), EPISODE)
    assert http_support.call(worker.url, "GET", "/metrics")[0] == 401
    shown = http_support.metrics(worker.url, Authorization=f"Bearer {KEY}")
    assert (shown["setle_queue_limit", "episodes"], shown["setle_queue_depth", "steps"]) == (2, 0)
    assert shown["setle_request_seconds_count", "encode", "200"] >= 1
    assert shown["setle_stage_seconds_count", "encode"] == shown["setle_step_batches_total",] >= 1


def test_weights_are_uploaded_once_and_must_match_their_id(host):
    encoder, fetches = random_ref(SIZES, 3), []
    with pytest.raises(InvalidInput, match="are those of"):
        host.encode(encoder._replace(fetch=random_ref(SIZES, 4).fetch), EPISODE)
    counted = encoder._replace(fetch=lambda: fetches.append(1) or encoder.fetch())
    host.encode_episodes(counted, [EPISODE])
    host.encode(counted._replace(sizes=Sizes()), EPISODE.moment(0))
    assert fetches == [1]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b'{"encoder": "untrained-1", "sizes": {"params": -1}, "states": [{"features": [1]}]}'],
)
def test_a_bad_body_gets_422(worker, body):
    for path in messages.ENCODE, messages.ENCODE_EPISODES:
        assert call(worker, "POST", path, body)[0].status == 422


def test_only_probes_are_open_and_a_wrong_key_is_the_deployments_fault(worker):
    statuses = [
        call(worker, "GET", path, key="")[0].status for path in ("/healthz", "/readyz", messages.STATUS)
    ]
    assert statuses == [200, 200, 401]
    with contextlib.closing(WorkerHost(worker.url, "wrong")) as host:
        with pytest.raises(Unavailable, match="key is missing or wrong"):
            host.check()
        with pytest.raises(Unavailable, match="key is missing or wrong"):
            asyncio.run(host.encode_async(untrained_ref(), EPISODE))


def test_a_frozen_worker_times_out_and_late_answers_reach_nobody(worker):
    host, encoder = WorkerHost(worker.url, KEY, timeout=0.5), untrained_ref(SIZES)

    async def scenario():
        await asyncio.gather(*(host.encode_async(encoder, EPISODE) for _ in range(2)))
        worker.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(host.encode_async(encoder, EPISODE), 0.01)
            with pytest.raises(Unavailable, match=r"within 0\.5 s"):
                await host.encode_async(encoder, EPISODE)
        finally:
            worker.send_signal(signal.SIGCONT)
        return await host.encode_async(encoder, EPISODE.moment(1))

    assert_close(asyncio.run(scenario()), LOCAL.encode(encoder, EPISODE.moment(1)))


def test_service_resumes_after_the_worker_is_killed():
    encoder = random_ref(SIZES)
    expected = LOCAL.encode(encoder, EPISODE)

    async def assert_serves(host):
        assert_close(await host.encode_async(encoder, EPISODE), expected)
        assert_close(host.encode(encoder, EPISODE), expected)
        assert_close(host.encode_episodes(encoder, [EPISODE])[0].whole, expected)

    async def scenario():
        with running_worker() as first:
            host, unaware = WorkerHost(first.url, KEY), WorkerHost(first.url, KEY)
            await assert_serves(host)
            await assert_serves(unaware)
            first.kill()
        for attempt in host.check, lambda: host.encode_episodes(encoder, [EPISODE]):
            with pytest.raises(Unavailable, match="Cannot reach the encoder worker"):
                attempt()
        with pytest.raises(Unavailable, match="Cannot reach the encoder worker"):
            await host.encode_async(encoder, EPISODE)
        with running_worker(urlsplit(first.url).port) as second:
            for survivor in unaware, host:
                await assert_serves(survivor)
                survivor.close()
            second.terminate()
            assert second.wait(10) == 0

    asyncio.run(scenario())


def test_something_that_is_not_a_worker_is_unavailable():
    async def scenario():
        def greet(reader, writer):
            writer.write(b"hello\r\n\r\n")
            writer.close()

        with socket.create_server(("127.0.0.1", 0)) as listening:
            host = WorkerHost(f"http://127.0.0.1:{listening.getsockname()[1]}")
            async with await asyncio.start_server(greet, sock=listening):
                await host.encode_async(untrained_ref(), EPISODE)

    with pytest.raises(Unavailable, match="Cannot reach"):
        asyncio.run(scenario())
