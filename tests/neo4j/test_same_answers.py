import itertools

import setle
from setle import wire
from setle_encoder.set_encoder import weights
from tests.support.episodes import random_episode


def fill(memory):
    for seed in range(24):
        memory.add(random_episode(seed, rich=True, task=f"task-{seed % 3}", success=seed % 4 > 0))
    for seed in (1, 8, 23):
        memory.delete(f"ep-{seed}")
    memory.encoders.activate(memory.encoders.publish(weights.untrained(memory.stats().sizes, seed=1)).id)
    memory.add_all(random_episode(seed, rich=True) for seed in (8, 30, 31))
    memory.tasks.annotate("task-1", {"goals": 2})


def answers(memory):
    windows = [random_episode(seed, rich=True).moment(step) for seed, step in ((0, 2), (8, -1), (99, 3))]
    filters = [{}, {"task": "task-1"}, {"success": False}]
    recalls = [
        memory.recall(window, level=level, next_steps=2, affordances=True, **chosen)
        for window, level, chosen in itertools.product(windows, ("moment", "episode"), filters)
    ]
    assert all(recall.matches for recall in recalls)
    listings = memory.stats(), memory.tasks.list(), memory.encoders.list(), memory.episodes()
    return [wire.encode(answer, wire.JSON) for answer in (*recalls, *listings)]


def test_both_stores_give_the_same_answers_before_and_after_a_restart(neo4j_uri, tmp_path, namespace):
    live, restarted = [], []
    for target in (neo4j_uri, tmp_path):
        with setle.connect(target, namespace) as memory:
            fill(memory)
            live.append(answers(memory))
        with setle.connect(target, namespace) as memory:
            restarted.append(answers(memory))
    assert live[0] == live[1]
    assert restarted[0] == restarted[1]
