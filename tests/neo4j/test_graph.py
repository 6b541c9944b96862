"""The nodes and relationships, against what the episodes say they should be."""

import json
from collections import Counter

import numpy as np
import pytest

import setle
from setle import Episode, Object, State, Step
from setle_encoder.set_encoder import weights
from tests.support.episodes import random_episode

_STEPS = """
MATCH (episode:Episode {namespace: $namespace, id: $id})-[:HAS_STATE]->(state)
OPTIONAL MATCH (state)-[:INFLUENCES]->(affordance)-[:OUTCOME]->(next)<-[:HAS_STATE]-(episode)
RETURN state, affordance, next.step AS next,
  [(state)-[edge:HAS_OBJECT]->(object) | [object.features, edge.position]] AS objects,
  [(object)-[:TAKES_PART]->(affordance) | object.features] AS participants,
  [(interaction)-[:PRODUCES]->(affordance) | interaction.features] AS interactions
ORDER BY state.step
"""
_CONTRIBUTIONS = """
MATCH (object:Object {namespace: $namespace})-[edge:CONTRIBUTES]->(interaction)
RETURN object.features, interaction.features, edge.steps
"""
_TOTALS = "RETURN COUNT { () } AS nodes, COUNT { ()-->() } AS relationships"


def contributions(episodes):
    return Counter(
        (tuple(state.objects.features[index].tolist()), tuple(step.interaction.tolist()))
        for episode in episodes
        for state, step in zip(episode.states, episode.steps, strict=False)
        for index in step.participants
        if step.interaction is not None
    )


def check_shared_nodes(cypher, episodes):
    stored = {(tuple(part), tuple(whole)): steps for part, whole, steps in cypher(_CONTRIBUTIONS)}
    assert stored == contributions(episodes)
    objects = cypher("MATCH (object:Object {namespace: $namespace}) RETURN object.features")
    seen = {tuple(row) for e in episodes for state in e.states for row in state.objects.features.tolist()}
    assert sorted(tuple(features) for (features,) in objects) == sorted(seen)


def test_each_episode_is_its_own_subgraph_over_shared_nodes(memory, cypher):
    episodes = [random_episode(seed, rich=True) for seed in range(5)]
    memory.add_all(episodes[:3])
    memory.add_all(episodes[3:])
    check_shared_nodes(cypher, episodes)
    for episode in episodes:
        rows = cypher(_STEPS, id=episode.id)
        for row, state in zip(rows, episode.states, strict=True):
            assert row["state"]["features"] == state.features.tolist()
            objects = [[item.features.tolist(), item.position.tolist()] for item in state.objects]
            assert sorted(row["objects"]) == sorted(objects)
        assert rows[-1]["affordance"] is None
        for index, (row, step) in enumerate(zip(rows, episode.steps, strict=False)):
            affordance = row["affordance"]
            assert (affordance["action"], affordance["reward"]) == (step.action, step.reward)
            assert (affordance["params"], row["next"]) == (step.params.tolist(), index + 1)
            assert row["participants"] == [episode.states[index].objects.features[0].tolist()]
            assert row["interactions"] == ([] if step.interaction is None else [step.interaction.tolist()])


def test_a_sparse_episode_needs_no_objects_positions_or_action(memory, cypher):
    states = [State([0.0]), State([0.0], [Object([1, 0])]), State([0.0], [Object([1, 0])])]
    steps = [Step(params=[0.5], reward=0), Step(action=2**62, reward=-1, interaction=[1, 2])]
    memory.add(Episode(states, steps, id="e", task="t", success=False, terminated=False, truncated=True))
    rows = cypher(_STEPS, id="e")
    assert [row["objects"] for row in rows] == [[], [[[1, 0], None]], [[[1, 0], None]]]
    assert [(row["affordance"]["name"], row["affordance"]["changed"]) for row in rows[:2]] == [
        ("action", True),
        (f"action {2**62}", False),
    ]


def test_deleting_removes_exactly_what_nothing_else_uses(memory, cypher):
    episodes = [random_episode(seed, steps=4, rich=True, task=f"task-{seed % 2}") for seed in range(6)]
    (before,) = cypher(_TOTALS)
    memory.add_all(episodes)
    while episodes:
        memory.delete(episodes.pop(len(episodes) // 2).id)
        check_shared_nodes(cypher, episodes)
    (after,) = cypher(_TOTALS)
    # The namespace, its sizes and six tombstones remain.
    assert (after["nodes"] - before["nodes"], after["relationships"] - before["relationships"]) == (8, 0)


def test_episode_nodes_carry_the_active_encoders_embedding(memory, cypher):
    def check(encoder):
        rows = cypher("MATCH (e:Episode {namespace: $namespace}) RETURN e.id, e.encoder, e.embedding")
        assert len(rows) == memory.stats().episodes
        for episode_id, stored_by, embedding in rows:
            assert stored_by == encoder
            np.testing.assert_allclose(embedding, memory.encode(memory.get(episode_id)).embedding, atol=1e-4)

    memory.add_all(random_episode(seed) for seed in range(3))
    first = memory.stats().encoder
    second = memory.encoders.publish(weights.untrained(memory.stats().sizes, seed=1)).id
    check(first)
    memory.encoders.activate(second)
    memory.add(random_episode(3))
    memory.recall(random_episode(4).moment(), encoder=first)  # embeds the newcomer with the older one too
    check(second)
    memory.encoders.activate(first)
    check(first)


def test_tasks_share_cluster_nodes_until_none_needs_them(memory, cypher):
    def clusters():
        text = "MATCH (c:Cluster {namespace: $namespace}) RETURN c.name, [(t)-[:IN_CLUSTER]->(c) | t.name]"
        return {name: sorted(tasks) for name, tasks in cypher(text)}

    memory.tasks.annotate("a", {"dynamics": 0, "goals": 1})
    memory.tasks.annotate("b", {"dynamics": 0, "goals": {"id": 2}})
    assert clusters() == {"dynamics 0": ["a", "b"], "goals 1": ["a"], 'goals {"id":2}': ["b"]}
    memory.tasks.annotate("a", {"dynamics": 0, "goals": "left"})
    memory.tasks.annotate("b", {})
    assert clusters() == {"dynamics 0": ["a"], "goals left": ["a"]}
    assert cypher("MATCH (task:Task {namespace: $namespace}) RETURN collect(task.name)")[0][0] == ["a"]


@pytest.mark.parametrize("text", ["'}) DETACH DELETE n //", '`"\\u0027 $namespace;', "🗝" * 256])
def test_users_text_stays_text(memory, cypher, text):
    episode = random_episode(0, task=text, metadata={text: [text]})
    memory.add(episode)
    memory.tasks.annotate(text, {text: text * 100})
    ((node, task),) = cypher("MATCH (e:Episode {namespace: $namespace})-[:OF_TASK]->(t) RETURN e, t.name")
    assert (node["task"], task, json.loads(node["metadata"])) == (text, text, {text: [text]})
    assert memory.get(episode.id) == episode


def test_namespaces_share_no_node(memory, neo4j_uri, namespace, cypher):
    episode = random_episode(0, rich=True)
    memory.add(episode)
    with setle.connect(neo4j_uri, f"{namespace}-other") as other:
        other.add(episode)
        other.delete(episode.id)
    check_shared_nodes(cypher, [episode])


def test_a_state_of_pixels_is_kept_whole_but_not_spelled_out_on_its_node(memory, cypher):
    states = [State(np.random.default_rng(seed).random(3072)) for seed in range(2)]
    episode = Episode(
        states, [Step(action=0, reward=0)], task="t", success=False, terminated=True, truncated=False
    )
    memory.add(episode)
    assert memory.get(episode.id) == episode
    assert [row["state"].get("features") for row in cypher(_STEPS, id=episode.id)] == [None, None]
