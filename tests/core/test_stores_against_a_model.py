"""Each store, driven through random histories beside a model that is one dict."""

import uuid
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import setle
from setle import Episode, Objects, State, Step, Window
from setle_encoder.hosting import UNTRAINED
from setle_encoder.set_encoder import weights
from tests.support.neo4j import ask, open_driver

# Few of everything, so that episodes share states and nodes, and ids collide.
THINGS = np.eye(4, dtype=np.float32)
STATES = [State(np.eye(4)[number], Objects(THINGS[number : number + 2])) for number in range(4)]
IDS = st.sampled_from("abcde")
TASKS = st.sampled_from(["left", "right"])
ENCODERS = [weights.untrained(setle.Sizes(4, 4, 0, None, 4), seed) for seed in (1, 2)]

_GRAPH = """
RETURN COLLECT { MATCH (n:Episode {namespace: $namespace}) RETURN n.id ORDER BY n.id },
  COLLECT { MATCH (n:Original {namespace: $namespace}) RETURN n.id ORDER BY n.id },
  COLLECT { MATCH (n:Object {namespace: $namespace}) RETURN n.features ORDER BY n.features },
  COLLECT { MATCH (n:Interaction {namespace: $namespace}) RETURN n.features ORDER BY n.features },
  COLLECT { MATCH (n:Task {namespace: $namespace}) RETURN n.name ORDER BY n.name },
  COUNT { (:Object {namespace: $namespace})<-[:HAS_OBJECT]-() }
"""
_ORPHANS = """
RETURN COUNT { MATCH (n:State) WHERE NOT (n)<-[:HAS_STATE]-() }
  + COUNT { MATCH (n:Affordance) WHERE NOT (n)<-[:INFLUENCES]-() }
"""


@st.composite
def episodes(draw):
    states = [STATES[number] for number in draw(st.lists(st.integers(0, 3), min_size=2, max_size=4))]
    felt = st.sampled_from([None, 0, 1]).map(lambda row: None if row is None else THINGS[row])
    steps = [
        Step(action=draw(st.integers(0, 1)), reward=0.0, interaction=draw(felt), participants=(0,))
        for _ in states[1:]
    ]
    flags = {"success": draw(st.booleans()), "terminated": True, "truncated": False}
    return Episode(states, steps, id=draw(IDS), task=draw(TASKS), **flags)


class Machine(RuleBasedStateMachine):
    def __init__(self, target, driver):
        super().__init__()
        self.target, self.driver, self.name = target, driver, uuid.uuid4().hex
        self.memory = setle.connect(target, self.name)
        self.kept, self.clusters, self.encoder = {}, {}, UNTRAINED

    def teardown(self):
        self.memory.close()

    @rule(batch=st.lists(episodes(), min_size=1, max_size=3))
    def add(self, batch):
        after, created = dict(self.kept), []
        for episode in batch:
            created.append(episode.id not in after)
            if after.setdefault(episode.id, episode) != episode:
                with pytest.raises(setle.Conflict):
                    self.memory.add_all(batch)
                return
        assert [receipt.created for receipt in self.memory.add_all(batch)] == created
        self.kept = after

    @precondition(lambda self: self.kept)
    @rule(data=st.data(), deleted_first=st.booleans())
    def add_again(self, data, deleted_first):
        episode = self.kept[data.draw(st.sampled_from(sorted(self.kept)))]
        if deleted_first:
            self.delete(episode.id)
        self.add([episode])

    @rule(key=IDS)
    def delete(self, key):
        if self.kept.pop(key, None):
            self.memory.delete(key)
        for call in (self.memory.delete, self.memory.get):
            with pytest.raises(setle.NotFound):
                call(key)

    @rule(task=TASKS, clusters=st.sampled_from([{"goals": 0}, {"goals": 1, "dynamics": 0}]))
    def annotate(self, task, clusters):
        self.memory.tasks.annotate(task, clusters)
        self.clusters[task] = clusters

    @rule(index=st.integers(0, 1))
    def switch(self, index):
        self.encoder = self.memory.encoders.publish(ENCODERS[index]).id
        self.memory.encoders.activate(self.encoder)

    @rule()
    def restart(self):
        self.memory.close()
        self.memory = setle.connect(self.target, self.name)

    def _used(self):
        """The vectors of the objects, and of the interactions, each as often as it occurs."""
        kept = self.kept.values()
        objects = [row for episode in kept for state in episode.states for row in state.objects.features]
        felt = [
            step.interaction for episode in kept for step in episode.steps if step.interaction is not None
        ]
        return [Counter(tuple(row.tolist()) for row in rows) for rows in (objects, felt)]

    @invariant()
    def holds_what_the_model_does(self):
        listed = [self.memory.get(summary.id) for summary in setle.all_episodes(self.memory)]
        assert listed == list(self.kept.values())
        stats = self.memory.stats()
        assert (stats.objects, stats.interactions, stats.encoder) == (*map(len, self._used()), self.encoder)
        counts = Counter(episode.task for episode in listed)
        assert {task.task: (task.episodes, task.clusters) for task in self.memory.tasks.list()} == {
            task: (counts[task], self.clusters.get(task, {})) for task in {*counts, *self.clusters}
        }

    @invariant()
    def recalls_exactly_what_the_model_holds(self):
        kept = self.kept.values()
        for state, options in zip(STATES, [{}, {"task": "left"}, {"success": True}, {}], strict=True):
            recall = self.memory.recall(Window([state]), k=100, **options)
            wanted = [e for e in kept if all(getattr(e, name) == value for name, value in options.items())]
            assert {match.episode_id for match in recall.matches} == {episode.id for episode in wanted}
            if not options:
                tried = [
                    s.action for e in kept for at, s in zip(e.states, e.steps, strict=False) if at == state
                ]
                assert {item.action for item in recall.evidence if item.basis != "nearest"} == set(tried)
        whole = self.memory.recall(Window(STATES[:1]), k=100, level="episode").matches
        assert sorted(match.episode_id for match in whole) == sorted(self.kept)

    @invariant()
    def the_graph_has_no_other_node(self):
        if self.driver:
            objects, felt = self._used()
            tasks = {episode.task for episode in self.kept.values()} | set(self.clusters)
            vectors = [sorted(map(list, used)) for used in (objects, felt)]
            expected = [sorted(self.kept), sorted(self.kept), *vectors, sorted(tasks), objects.total()]
            assert list(ask(self.driver, _GRAPH, namespace=self.name)[0]) == expected


def compare(target, driver, histories):
    chosen = settings(max_examples=histories, stateful_step_count=20)
    run_state_machine_as_test(lambda: Machine(target, driver), settings=chosen)


@pytest.mark.parametrize("histories", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_a_folder(tmp_path, histories):
    compare(tmp_path, None, histories)


@pytest.mark.parametrize("histories", [3, pytest.param(25, marks=pytest.mark.slow)])
def test_neo4j(neo4j_uri, histories):
    with open_driver(neo4j_uri) as driver:
        compare(neo4j_uri, driver, histories)
        assert ask(driver, _ORPHANS)[0][0] == 0
