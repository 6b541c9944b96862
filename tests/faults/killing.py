"""Kills writers at random points, and checks what each left. A process of its own, so that it can fork.

    python -m tests.faults.killing TARGET KILLS SEED

`{}` in the target changes every few kills, so that some land while a store is being made.
"""

import contextlib
import io
import itertools
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
import uuid
from collections import Counter

import setle
from setle_encoder.hosting import UNTRAINED
from setle_encoder.set_encoder import weights
from setle_memory.core import encoders
from setle_memory.transfer import export_memory, import_memory, importing
from tests.support.episodes import random_episode

EPISODES = [random_episode(seed, steps=4, rich=True) for seed in range(300)]
BATCHES = [EPISODES[start : start + 3] for start in range(0, len(EPISODES), 3)]
WEIGHTS = [weights.untrained(setle.Sizes().admit(EPISODES[0]), seed) for seed in (1, 2, 3)]


def stored(memory):
    """The ids of the episodes, once each is known to be there whole, and the others not at all."""
    with contextlib.suppress(setle.NotFound):
        memory.delete("absent")  # waits for a commit that Neo4j had received before the kill
    listed = {summary.id for summary in setle.all_episodes(memory)}
    for episode in EPISODES[: len(listed) + 9]:
        try:
            assert memory.get(episode.id) == episode
        except setle.NotFound:
            assert episode.id not in listed
            continue
        assert episode.id in listed
        for window, level in ((episode.moment(2), "moment"), (episode, "episode")):
            (match,) = memory.recall(window, k=1, level=level).matches
            assert (match.episode_id, round(match.score, 3)) == (episode.id, 1)
    assert memory.stats().steps == 4 * len(listed)
    return listed


class Inserts:
    """Two threads, whose batches share commits."""

    def write(self, target, name, say):
        def insert(memory, turn):
            while (index := next(turn)) < len(BATCHES):
                memory.add_all(BATCHES[index])
                say(index)

        arguments = setle.connect(target, name), itertools.count()
        threading.Thread(target=insert, args=arguments).start()
        insert(*arguments)

    def check(self, target, name, acknowledged):
        with setle.connect(target, name) as memory:
            listed = stored(memory)
            for index, batch in enumerate(BATCHES):
                allowed = (3,) if index in acknowledged else (0, 3)
                assert sum(episode.id in listed for episode in batch) in allowed
            assert memory.add(random_episode(10**6, rich=True)).created


class Imports:
    def __init__(self):
        with tempfile.TemporaryDirectory() as folder:
            with setle.connect(folder) as memory:
                memory.add_all(EPISODES[:9])
                memory.encoders.activate(memory.encoders.publish(WEIGHTS[0]).id)
                memory.tasks.annotate("task", {"goals": 1})
            self.export = self._export(folder, "default")

    def _export(self, target, name):
        export_memory(target, output := io.BytesIO(), name)
        return output.getvalue().replace(f'"{name}"'.encode(), b'"default"')

    def write(self, target, name, say):
        for index in itertools.count():
            import_memory(io.BytesIO(self.export), target, f"{name}-{index}")
            say(index)

    def check(self, target, name, acknowledged):
        """Importing again completes the one that was cut off."""
        cut_off = f"{name}-{len(acknowledged)}"
        with setle.connect(target, cut_off) as memory:
            had = len(stored(memory))
            assert import_memory(io.BytesIO(self.export), target, cut_off)["already_stored"] == had
            assert len(stored(memory)) == 9
        for index in range(len(acknowledged) + 1):
            assert self._export(target, f"{name}-{index}") == self.export


class Switches:
    """Each round stores a batch and switches, so that every switch has episodes to embed."""

    def write(self, target, name, say):
        memory = setle.connect(target, name)
        for index, batch in enumerate(BATCHES):
            memory.add_all(batch)
            say(2 * index)
            memory.encoders.activate(memory.encoders.publish(WEIGHTS[index % 3]).id)
            say(2 * index + 1)

    def check(self, target, name, acknowledged):
        switched, under_way = divmod(len(acknowledged), 2)
        ids = [UNTRAINED] + [weights.content_id(WEIGHTS[index % 3]) for index in range(switched + 1)]
        with setle.connect(target, name) as memory:
            listed = stored(memory)
            assert listed >= {episode.id for episode in EPISODES[: 3 * (switched + under_way)]}
            assert memory.stats().encoder in ids[switched : switched + 1 + under_way]
            memory.encoders.activate(memory.encoders.publish(WEIGHTS[switched % 3]).id)
            assert (stored(memory), memory.stats().encoder) == (listed, ids[-1])


def kill(work, target, name, rng):
    """What the writer had acknowledged. It is heard a few times, then given up to as long as two of those took."""
    heard, spoken = os.pipe()
    if not (writer := os.fork()):
        try:
            work.write(target, name, lambda number: os.write(spoken, b"%d\n" % number))
            signal.pause()
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(spoken)
    with os.fdopen(heard, "rb") as lines:
        started, turns = time.monotonic(), rng.randrange(9)
        first = b"".join(lines.readline() for _ in range(turns))
        time.sleep(rng.uniform(0, 2 * (time.monotonic() - started) / turns if turns else 0.03))
        os.kill(writer, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1]) == -signal.SIGKILL
        return set(map(int, (first + lines.read()).split()))


def main(target, kills, seed):
    importing._BATCH_STEPS, encoders._EPISODES_PER_COMMIT = 8, 2  # many commits, to be killed between
    rng, counts = random.Random(seed), Counter()
    for number, work in zip(range(kills), itertools.cycle([Inserts(), Imports(), Switches()])):
        place, name = target.format(number // 4), uuid.uuid4().hex[:12]
        acknowledged = kill(work, place, name, rng)
        work.check(place, name, acknowledged)
        counts.update({"kills": 1, type(work).__name__.lower(): len(acknowledged)})
    print(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
