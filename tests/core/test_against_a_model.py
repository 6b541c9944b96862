"""The incremental tables, compared with working everything out afresh."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import setle
from setle import Episode, Step, Window
from tests.support.episodes import place

PLACES = 5


@st.composite
def walks(draw):
    moves = draw(
        st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 0, -1, 0.5])), min_size=1, max_size=5)
    )
    route = draw(st.lists(st.integers(0, PLACES - 1), min_size=len(moves) + 1, max_size=len(moves) + 1))
    return route, moves, draw(st.booleans())


def best_routes(kept):
    moves = {
        (route[t], action, None if ended and t == len(steps) - 1 else route[t + 1], reward)
        for route, steps, ended in kept
        for t, (action, reward) in enumerate(steps)
    }
    value, best = dict.fromkeys(range(PLACES), -math.inf) | {None: 0.0}, {}
    for _ in range(900):
        for source, action, target, reward in moves:
            gain = reward + 0.99 * value[target]
            best[source, action] = max(gain, best.get((source, action), -math.inf))
            value[source] = max(gain, value[source])
    return best


@example([(([0, 0], [(0, 0)], True), True), (([0, 0], [(0, 0.5)], False), False)])
@given(st.lists(st.tuples(walks(), st.booleans()), min_size=1, max_size=6))
def test_evidence_after_inserts_and_deletes(tmp_path_factory, script):
    with setle.connect(tmp_path_factory.mktemp("m")) as memory:
        for index, ((route, moves, ended), _) in enumerate(script):
            steps = [Step(action=action, reward=reward) for action, reward in moves]
            flags = {"success": False, "terminated": ended, "truncated": not ended}
            memory.add(Episode([place(n) for n in route], steps, id=str(index), task="t", **flags))
        for index, (_, doomed) in enumerate(script):
            if doomed:
                memory.delete(str(index))
        kept = [walk for walk, doomed in script if not doomed]
        routes = best_routes(kept)
        for here in range(PLACES):
            window = Window([place(99), place(here)], [Step(action=9, reward=0)])
            found = {item.action: item for item in memory.recall(window).evidence if item.basis == "state"}
            assert set(found) == {action for source, action in routes if source == here}
            for action, item in found.items():
                returns = [
                    sum(reward * 0.99**later for later, (_, reward) in enumerate(moves[t:]))
                    for route, moves, _ in kept
                    for t in range(len(moves))
                    if (route[t], moves[t][0]) == (here, action)
                ]
                assert (item.tried, item.mean_return, item.best_return) == pytest.approx(
                    (len(returns), np.mean(returns), max(returns))
                )
                expected = routes[here, action]
                assert item.route_return == (
                    None if expected == -math.inf else pytest.approx(expected, 0.03, 0.03)
                )
