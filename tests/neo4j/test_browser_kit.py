"""Every saved query, on real MiniGrid episodes, against the same answer worked out from the episodes."""

import re
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

import setle
import setle_cypher
from setle_agents.running.run import RunSettings, run
from tests.support.episodes import random_episode
from tests.support.neo4j import ask, fresh_namespace, open_driver

TASK = "MiniGrid-DoorKey-5x5-v0"
TOGGLE = 5


@pytest.fixture(scope="module")
def namespace():
    return fresh_namespace()


@pytest.fixture(scope="module")
def memory(neo4j_uri, namespace):
    with setle.connect(neo4j_uri, namespace) as opened:
        for agent, steps in (("random", 250), ("recall", 200)):
            run(RunSettings(TASK, agent, steps, seed=0, eval_episodes=0), opened)
        opened.tasks.annotate(TASK, {"dynamics": 0})
        yield opened


@pytest.fixture(scope="module")
def episodes(memory):
    found = {summary.id: memory.get(summary.id) for summary in setle.all_episodes(memory)}
    assert {episode.success for episode in found.values()} == {True, False}
    return found


@pytest.fixture(scope="module")
def saved(neo4j_uri, namespace, memory):
    """Runs a saved query with the kit's own default parameters."""
    with open_driver(neo4j_uri) as driver:
        ((defaults,),) = ask(driver, setle_cypher.query("browser/parameters").replace(":params", "RETURN"))
        yield lambda name, **given: ask(
            driver, setle_cypher.query(f"browser/{name}"), **defaults | {"namespace": namespace} | given
        )


def drawn(rows):
    nodes = {node for row in rows for node in row["path"].nodes}
    edges = {edge for row in rows for edge in row["path"].relationships}
    assert all(node["name"] for node in nodes)
    return nodes, Counter(label for node in nodes for label in node.labels), Counter(e.type for e in edges)


def looks(state):
    return {tuple(row) for row in state.objects.features.tolist()}


def changed(episode, index):
    return episode.states[index] != episode.states[index + 1]


def shortest_success(episodes):
    return min((e for e in episodes.values() if e.success), key=lambda e: (len(e.steps), e.id))


def test_episode(saved, episodes):
    episode = shortest_success(episodes)
    nodes, labels, edges = drawn(saved("episode"))
    steps, objects = len(episode.steps), set().union(*map(looks, episode.states))
    assert labels == {"Episode": 1, "State": steps + 1, "Affordance": steps, "Object": len(objects)}
    assert (edges["HAS_STATE"], edges["INFLUENCES"], edges["OUTCOME"]) == (steps + 1, steps, steps)
    assert edges["HAS_OBJECT"] == sum(len(looks(state)) for state in episode.states)
    assert edges["TAKES_PART"] >= steps
    assert f"success in {steps} steps" in {node["name"] for node in nodes}


def test_episode_with_interactions(saved, neo4j_uri):
    name = fresh_namespace()
    with setle.connect(neo4j_uri, name) as memory:
        memory.add_all(random_episode(seed, rich=True) for seed in range(8))
    episode = random_episode(5, rich=True)
    pairs = {
        (episode.states[index].objects.features[0].tobytes(), episode.steps[index].interaction.tobytes())
        for index in (1, 3, 5)
    }
    _, labels, edges = drawn(saved("episode", namespace=name, episode=episode.id))
    assert labels["Interaction"] == len({interaction for _, interaction in pairs})
    assert (edges["PRODUCES"], edges["CONTRIBUTES"], edges["TAKES_PART"]) == (3, len(pairs), 6)


def test_object_across_episodes(saved, episodes):
    nodes, _, _ = drawn(saved("episode"))
    assert drawn(saved("object_across_episodes"))[1]["Object"] == 1
    for node in (node for node in nodes if "Object" in node.labels):
        first_seen = {}
        for episode in episodes.values():
            steps = [n for n, state in enumerate(episode.states) if tuple(node["features"]) in looks(state)]
            first_seen |= {episode.id: steps[0]} if steps else {}
        rows = saved("object_across_episodes", object=node["name"].split()[1])
        found = [(row["path"].nodes[0]["id"], row["path"].nodes[1]["step"]) for row in rows]
        assert found == list(first_seen.items())[::-1][:25]


def test_similar_episodes(saved, memory, episodes):
    vectors = {key: memory.encode(episode).embedding for key, episode in episodes.items()}
    own = vectors.pop(shortest_success(episodes).id)
    rows = saved("similar_episodes")
    best = sorted((vector @ own for vector in vectors.values()), reverse=True)[:10]
    np.testing.assert_allclose([row["cosine"] for row in rows], best, atol=1e-3)
    np.testing.assert_allclose([vectors[row["similar"]] @ own for row in rows], best, atol=1e-3)


def test_successes_against_failures(saved, episodes):
    rows = saved("successes_against_failures")
    gaps = [abs(row["in_successes"] - row["in_failures"]) for row in rows]
    assert gaps == pytest.approx(sorted(gaps, reverse=True), abs=2e-3)
    # Nobody wins without opening the door.
    assert max(row["in_successes"] for row in rows if row["action"] == TOGGLE) == 1
    names = {n["name"]: tuple(n["features"]) for n in drawn(saved("episode"))[0] if "Object" in n.labels}
    checked = [row for row in rows if row["object"] in names]
    assert len(checked) > 5
    for row in checked:
        for success, column in ((True, "in_successes"), (False, "in_failures")):
            did = [
                any(
                    step.action == row["action"]
                    and changed(episode, index)
                    and tuple(episode.states[index].objects.features[part].tolist()) == names[row["object"]]
                    for index, step in enumerate(episode.steps)
                    for part in step.participants
                )
                for episode in episodes.values()
                if episode.success == success
            ]
            assert row[column] == pytest.approx(np.mean(did), abs=1e-3)


def test_action_effects(saved, episodes):
    steps = [(episode, index) for episode in episodes.values() for index in range(len(episode.steps))]
    toggles = [(episode, index) for episode, index in steps if episode.steps[index].action == TOGGLE]
    rows = saved("action_effects", action=TOGGLE)
    assert sum(row["tried"] for row in rows) == len(toggles)
    assert sum(row["changed"] for row in rows) == sum(changed(*toggle) for toggle in toggles)
    everything = saved("action_effects")
    assert sum(row["ended"] for row in everything) == sum(e.terminated for e in episodes.values())
    assert all(row["ended"] == row["tried"] for row in everything if row["mean_reward"] > 0)
    assert saved("action_effects", task="another") == []


def test_task_clusters(saved):
    nodes, _, _ = drawn(saved("task_clusters"))
    assert {node["name"] for node in nodes} == {TASK, "dynamics 0"}


def test_every_saved_query_has_a_test():
    queries = {name.removeprefix("browser/") for name in setle_cypher.names("browser")} - {"parameters"}
    assert {f"test_{name}" for name in queries} <= globals().keys()


def test_the_style_colours_and_captions_every_drawn_label():
    style = files(setle_cypher).joinpath("browser/style.grass").read_text()
    rules = dict(re.findall(r"node\.(\w+) \{\n(.*?)\n\}", style, re.DOTALL))
    assert rules.keys() == {"Episode", "State", "Affordance", "Interaction", "Object", "Task", "Cluster"}
    assert all('caption: "{name}"' in rule for rule in rules.values())
    assert len({re.search(r" color: (#\w+)", rule)[1] for rule in rules.values()}) == len(rules)
