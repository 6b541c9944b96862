import json
import subprocess
import sys
import uuid

import msgspec
import numpy as np
import pytest
from PIL import Image

import setle
import setle_cypher
from setle import InvalidInput
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.structure.jobs import RECALL, UNWEIGHTED, WEIGHTED, Batch, Cell, run_batch
from setle_agents.running.loop import EpisodeLoop
from setle_agents.running.run import RunSettings, run
from setle_agents.structure import Domain, simulate
from setle_agents.structure.measures import visit_steps
from setle_agents.structure.memory.agent import StructureAgent
from setle_agents.structure.memory.beliefs import StoredBeliefs
from setle_agents.structure.memory.living import live_in_memory, world_of
from setle_agents.structure.memory.recall import RoomRecallAgent
from setle_agents.structure.simulation import agent_rng
from tests.support.neo4j import ask, fresh_namespace, open_driver

ROOMS, CASTLE = Domain("independent"), Domain("castle-joint", diabolical=True)


def play(memory, domain=ROOMS, episodes=None, name="hierarchical", rule="exact"):
    world = world_of(domain, 0, published=False)
    agent = StructureAgent(world, memory, agent_rng(0), name, rule)
    return live_in_memory(world, agent, memory, 0, episodes), agent.beliefs


def rebuilt(memory, domain=ROOMS, **options):
    beliefs = StoredBeliefs(world_of(domain, 0, published=False), memory, **options)
    beliefs.catch_up()
    return beliefs


def posterior(beliefs):
    return [item.probabilities.tolist() for item in beliefs.learner.posteriors()]


def test_a_simulation_through_any_backend_is_the_compiled_one_and_annotates_its_tasks(memory):
    result, beliefs = play(memory)
    (compiled,) = simulate(ROOMS.name)
    assert (result.visits, result.steps, result.censored) == (compiled.visits, compiled.steps, False)
    assert (memory.stats().episodes, memory.stats().steps) == (16, result.steps)
    assert posterior(rebuilt(memory)) == posterior(beliefs)
    tasks = sorted(memory.tasks.list(), key=lambda info: info.task)
    assert [info.task for info in tasks] == [f"RoomsIndependent-v0/room {room}" for room in range(4)]
    for kind, groups in (("mapping", [0, 0, 2, 2]), ("goal", [0, 1, 0, 1])):
        names = [info.clusters[kind] for info in tasks]
        assert [names.index(name) for name in names] == groups


CARRY_ON = """
import json, sys, setle
from tests.structure.test_memory import play, posterior, rebuilt
with setle.connect(*sys.argv[1:]) as memory:
    print(json.dumps([posterior(rebuilt(memory)), play(memory)[0].visits]))
"""


@pytest.mark.parametrize(
    "backend",
    ["embedded", *(pytest.param(name, marks=pytest.mark.slow) for name in ("server_url", "neo4j_uri"))],
)
def test_a_new_process_has_the_same_beliefs_and_carries_on(backend, request, tmp_path, pytestconfig):
    address = [str(tmp_path) if backend == "embedded" else request.getfixturevalue(backend), uuid.uuid4().hex]
    with setle.connect(*address) as memory:
        half, beliefs = play(memory, episodes=7)
    assert half.censored
    printed = subprocess.check_output([sys.executable, "-c", CARRY_ON, *address], cwd=pytestconfig.rootpath)
    found, visits = json.loads(printed)
    assert found == posterior(beliefs)
    assert len(found[0]) > 1
    assert [len(room) for room in visits] == [4] * 4
    assert [room[: len(before)] for room, before in zip(visits, half.visits, strict=True)] == half.visits
    assert max(steps for room in visits for steps in room[1:]) < 15  # nothing had to be found twice


def test_a_castle_is_stored_and_rebuilt(embedded):
    result, beliefs = play(embedded, CASTLE, 25, "independent")
    assert posterior(rebuilt(embedded, CASTLE, agent="independent")) == posterior(beliefs)
    episodes = list(setle.all_episodes(embedded))
    assert {episode.success for episode in episodes} == {True, False}
    assert sum(episode.steps for episode in episodes) == result.steps
    first = next(info for info in embedded.tasks.list() if info.task == episodes[0].task)
    assert first.task.startswith("CastleJointDiabolical-v0/layout 0/room ")
    assert {"mapping", "mapping 3", "door 4", "exit 1"} <= first.clusters.keys()


def test_beliefs_follow_other_writers_and_deletes(embedded):
    watcher = rebuilt(embedded)
    play(embedded, episodes=5)
    play(embedded, Domain("joint"), episodes=2)
    watcher.catch_up()
    assert len(watcher.episodes) == 5
    before = posterior(watcher)
    for episode in list(setle.all_episodes(embedded, task=next(iter(watcher.episodes.values())).task)):
        embedded.delete(episode.id)
    watcher.catch_up()
    assert before != posterior(watcher) == posterior(rebuilt(embedded))


def test_evaluation_teaches_nothing(embedded):
    world = world_of(ROOMS, 0, published=False)
    agent = StructureAgent(world, embedded, agent_rng(0))
    for _ in range(3):
        assert EpisodeLoop(world, agent, embedded).play(0, learning=False, most_steps=500).success
    agent.beliefs.catch_up()
    assert (agent.beliefs.learner.clusters(), embedded.tasks.list()) == ({}, [])


def test_a_users_own_annotations_stay_and_another_models_go(embedded):
    play(embedded, episodes=1)
    (info,) = embedded.tasks.list()
    embedded.tasks.annotate(info.task, info.clusters | {"difficulty": 3})
    play(embedded, episodes=1, name="joint")
    clusters = next(item.clusters for item in embedded.tasks.list() if item.task == info.task)
    assert clusters.keys() == {"mapping", "goal", "difficulty"}


def test_an_episode_that_cannot_have_happened_is_named(embedded):
    _, beliefs = play(embedded, episodes=1)
    episode = embedded.get(next(iter(beliefs.episodes)))
    steps = [msgspec.structs.replace(step, action=99) for step in episode.steps]
    embedded.add(msgspec.structs.replace(episode, id="forged", steps=steps))
    with pytest.raises(InvalidInput, match=r"forged cannot have happened.*key"):
        beliefs.catch_up()


def test_the_clusters_show_in_neo4j(neo4j_uri):
    with setle.connect(neo4j_uri, namespace := fresh_namespace()) as memory:
        play(memory)
        play(memory, Domain("joint"), episodes=1)
    with open_driver(neo4j_uri) as driver:
        rows = ask(driver, setle_cypher.query("browser/task_clusters"), namespace=namespace, task="RoomsInd")
    members = {}
    for task, path in rows:
        members.setdefault((path.end_node["kind"], path.end_node["id"]), set()).add(int(task["name"][-1]))
    groups = {(kind, *sorted(rooms)) for (kind, _), rooms in members.items() if kind != "type"}
    assert groups == {("mapping", 0, 1), ("mapping", 2, 3), ("goal", 0, 2), ("goal", 1, 3)}


def test_recall_takes_dynamics_and_reward_from_different_tasks(memory):
    play(memory)
    world = world_of(ROOMS, 0, published=False)
    agent = RoomRecallAgent(world, memory, np.random.default_rng(0))
    agent.begin({"context": 0}, learning=False)
    for weights, rooms in zip(agent.task_weights(), ("01", "02"), strict=True):
        assert {task[-1] for task, weight in weights.items() if weight > 0.05} == set(rooms)
    tests = [EpisodeLoop(world, agent, memory).play(0, learning=False, most_steps=500) for _ in range(3)]
    assert max(test.steps for test in tests) <= 8


@pytest.mark.parametrize(
    ("name", "seeds", "share"), [("joint", 1, 1), pytest.param("mixed", 20, 0.85, marks=pytest.mark.slow)]
)
def test_the_weights_help_recall(name, seeds, share):
    weighted, unweighted = (
        run_batch(Memories(), Batch(Cell(Domain(name), weighting, RECALL), list(range(seeds))))
        for weighting in (WEIGHTED, UNWEIGHTED)
    )
    assert visit_steps(weighted).mean < share * visit_steps(unweighted).mean
    assert visit_steps(weighted, 1).mean < 0.7 * visit_steps(unweighted, 1).mean


@pytest.mark.parametrize(("agent", "ablation"), [("meta", None), ("recall", None), ("recall", "shuffled")])
def test_setle_run_plays_rooms(embedded, agent, ablation):
    result = run(
        RunSettings("RoomsIndependent-v0", agent, steps=120, eval_episodes=2, ablation=ablation), embedded
    )
    assert (result.env_steps, result.eval_success) == (120, 1)
    assert all(info.clusters for info in embedded.tasks.list())


@pytest.mark.parametrize(
    ("env_id", "agent", "message"),
    [
        ("CartPole-v1", "hierarchical", "needs rooms or a castle"),
        ("CastleJoint-v0", "meta", "one of flat, independent, hierarchical"),
        ("CastleJoint-v0", "recall", "needs plain rooms"),
    ],
)
def test_an_agent_in_the_wrong_place_is_refused(embedded, env_id, agent, message):
    with pytest.raises(InvalidInput, match=message):
        run(RunSettings(env_id, agent), embedded)


def test_an_agent_acts_as_well_in_the_world_that_a_video_records(embedded, tmp_path):
    play(embedded)
    run(RunSettings("RoomsIndependent-v0", steps=0, eval_episodes=1), embedded, video=tmp_path / "room.gif")
    with Image.open(tmp_path / "room.gif") as video:
        assert 2 < video.n_frames <= 9
