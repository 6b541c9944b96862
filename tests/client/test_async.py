import asyncio
import inspect
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import setle
from setle import wire
from setle.memory import Encoders, Tasks
from setle_encoder.set_encoder import weights
from tests.support.encoders import random_weights
from tests.support.episodes import random_episode


def test_every_call_of_the_protocol_can_be_awaited(embedded):
    memory = setle.AsyncMemory(embedded)
    for protocol, part in ((setle.Memory, memory), (Encoders, memory.encoders), (Tasks, memory.tasks)):
        for name, _ in inspect.getmembers(protocol, inspect.isfunction):
            assert name.startswith("_") or inspect.iscoroutinefunction(getattr(part, name)), name


def test_it_answers_as_the_blocking_memory_does(open_memory):
    blocking, episodes = open_memory(), [random_episode(seed) for seed in range(4)]
    window = episodes[0].moment(2)

    async def use():
        async with setle.AsyncMemory(open_memory()) as memory:
            await asyncio.gather(*map(memory.add, episodes[:2]), memory.add_all(episodes[2:]))
            await memory.delete("ep-3")
            with pytest.raises(setle.NotFound):
                await memory.get("ep-3")
            assert await memory.get("ep-0") == episodes[0]
            assert await memory.stats() == blocking.stats()
            assert await memory.episodes(limit=2) == blocking.episodes(limit=2)
            recall = await memory.recall(window, k=2)
            assert recall == blocking.recall(window, k=2)
            assert await memory.recall_all([window], k=2) == blocking.recall_all([window], k=2)
            found = await memory.encode(window)
            assert (await memory.search(found.embedding, found.encoder))[0].episode_id == "ep-0"
            await memory.tasks.annotate("task", {"goals": 1})
            assert (await memory.tasks.list())[0].clusters == {"goals": 1}
            sizes = blocking.stats().sizes
            published = await memory.encoders.publish(data := weights.save(random_weights(sizes, 0), sizes))
            assert await memory.encoders.fetch(published.id) == data
            assert await memory.encoders.list() == blocking.encoders.list()

    asyncio.run(use())


def test_calls_overlap_and_leave_the_event_loop_free():
    """The server answers nobody until all the calls have arrived, and the loop has run meanwhile."""
    calls = 24
    everyone = threading.Barrier(calls + 1, timeout=60)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            everyone.wait()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(wire.encode([]))

    class Server(ThreadingHTTPServer):
        request_queue_size = calls

    async def use(url):
        async with await setle.connect_async(url) as memory:
            *answers, _ = await asyncio.gather(
                *(memory.tasks.list() for _ in range(calls)), asyncio.to_thread(everyone.wait)
            )
            assert answers == [[]] * calls

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            asyncio.run(use(f"http://127.0.0.1:{server.server_port}"))
        finally:
            server.shutdown()


def test_closing_waits_for_earlier_calls_and_refuses_later_ones(tmp_path):
    async def use():
        with pytest.raises(setle.InvalidInput, match="concurrency"):
            await setle.connect_async(tmp_path, concurrency=0)
        memory = await setle.connect_async(tmp_path, concurrency=1)
        await asyncio.gather(*(memory.add(random_episode(seed)) for seed in range(5)), memory.close())
        with pytest.raises(setle.SetleError, match="closed"):
            await memory.stats()
        await memory.close()

    asyncio.run(use())
    with setle.connect(tmp_path) as memory:
        assert memory.stats().episodes == 5
