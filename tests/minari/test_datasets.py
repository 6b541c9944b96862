import json
import subprocess
import sys

import gymnasium as gym
import minari
import minigrid  # noqa: F401
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from msgspec.structs import replace
from typer.testing import CliRunner

import setle
from setle_agents.minari import export_dataset, import_dataset
from setle_cli.main import build_app
from tests.support.environments import Sampled, stored, unnamed
from tests.support.episodes import random_episode

pytestmark = pytest.mark.filterwarnings("ignore:.* is (set to )?None")
BOX = spaces.Box(-1, 1, (2, 2))
MIXED = spaces.Dict(
    {"z": BOX, "a": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3])])}
)
WORLDS = {
    "CartPole": lambda: gym.make("CartPole-v1", max_episode_steps=15),
    "Pendulum": lambda: gym.make("Pendulum-v1", max_episode_steps=4),
    "Blackjack": lambda: gym.make("Blackjack-v1"),
    "mixed": lambda: Sampled(MIXED, MIXED),
}


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


@pytest.fixture
def live(tmp_path):
    with setle.connect(tmp_path / "memory", "live") as memory:
        yield memory


def columns(rows):
    if isinstance(rows[0], dict):
        return {key: columns([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(map(columns, zip(*rows, strict=True)))
    return list(rows) if isinstance(rows[0], str) else np.array(rows)


def collect(env, live, dataset_id="group/played-v0", **options):
    """A dataset of the episodes that a wrapper stores in `live`."""
    wrapped = setle.MemoryWrapper(env, live, name=env.spec.id if env.spec else dataset_id)
    env.action_space.seed(0)
    buffers = []
    for seed in range(4):
        observations, steps = [wrapped.reset(seed=seed)[0]["observation"]], []
        while not steps or not any(steps[-1][2:]):
            observation, *outcome, _ = wrapped.step(action := env.action_space.sample())
            observations.append(observation["observation"])
            steps.append((action, *outcome))
        fields = dict(zip(("actions", "rewards", "terminations", "truncations"), columns(steps), strict=True))
        buffers.append(EpisodeBuffer(observations=columns(observations), **fields))
    return minari.create_dataset_from_buffers(dataset_id, buffers, env=env, **options)


def written(dataset_id, *episodes):
    """A dataset of one-step episodes, each given by what sets it apart."""
    usual = {"observations": np.zeros((2, 1)), "actions": [0], "rewards": [0.0]}
    buffers = [EpisodeBuffer(**usual | own, terminations=[True], truncations=[False]) for own in episodes]
    return minari.create_dataset_from_buffers(
        dataset_id, buffers, observation_space=spaces.Box(-1, 1, (1,)), action_space=spaces.Discrete(2)
    )


@pytest.mark.parametrize("world", WORLDS)
def test_a_round_trip_keeps_everything(embedded, live, world):
    MIXED.seed(0)
    original = collect(WORLDS[world](), live)
    assert import_dataset("group/played-v0", embedded) == {"episodes": 4, "already_stored": 0}
    assert unnamed(stored(embedded)) == unnamed(stored(live))
    assert import_dataset(original, embedded) == {"episodes": 0, "already_stored": 4}

    export_dataset(embedded, "again-v0", env=WORLDS[world]())
    again = minari.load_dataset("again-v0")
    assert (again.observation_space, again.action_space) == (
        original.observation_space,
        original.action_space,
    )
    for old, new in zip(original, again, strict=True):
        for field in ("observations", "actions", "rewards", "terminations", "truncations"):
            np.testing.assert_equal(getattr(new, field), getattr(old, field))

    for dataset in (again, export_dataset(embedded, "vectors-v0")):
        assert import_dataset(dataset, embedded) == {"episodes": 0, "already_stored": 4}


def test_an_agent_recalls_from_an_imported_dataset(embedded, live, datasets):
    env = gym.make("MiniGrid-Empty-5x5-v0", max_steps=6)
    described = spaces.Dict(
        {**env.observation_space.spaces, "mission": spaces.Text(40, charset="abcdefghijklmnopqrstuvwxyz ")}
    )
    collect(env, live, observation_space=described)
    import_dataset(datasets / "group/played-v0", embedded)
    agent = setle.MemoryWrapper(env, embedded)
    agent.reset(seed=0)
    assert {item.basis for item in agent.last_recall.evidence} >= {"window"}
    with pytest.raises(setle.InvalidInput, match="Leave out the environment"):
        export_dataset(embedded, "restored-v0", env=env)
    assert not (datasets / "restored-v0").exists()


def test_success_is_read_from_the_last_info(embedded):
    infos = [{"success": [True, False]}, {"success": [False, True]}, {"is_success": [True], "note": 3}]
    import_dataset(written("judged-v0", *({"infos": info} for info in infos)), embedded, name="mine")
    assert [(episode.task, episode.success) for episode in stored(embedded)] == [
        ("mine", success) for success in (False, True, True)
    ]


def test_any_memory_exports_as_vectors_with_its_labels(embedded, live):
    episodes = [random_episode(seed, rich=True, success=seed != 1, metadata={"é": seed}) for seed in range(3)]
    live.add_all([*episodes, random_episode(3, task="other")])
    dataset = export_dataset(live, "rich-v0", task="task", success=True)
    first = dataset[0]
    assert np.array_equal(first.observations, [state.features for state in episodes[0].states])
    assert all(
        {"action": a, "params": p} in dataset.action_space
        for a, p in zip(*first.actions.values(), strict=True)
    )
    import_dataset(dataset, embedded)
    assert [(episode.id, episode.task, episode.metadata) for episode in stored(embedded)] == [
        ("ep-0", "task", {"é": 0}),
        ("ep-2", "task", {"é": 2}),
    ]


@pytest.mark.parametrize(
    "fault",
    [{"rewards": [np.nan]}, {"observations": np.zeros((1, 1))}, {"actions": [7]}],
    ids=lambda own: next(iter(own)),
)
def test_a_bad_episode_is_named_and_those_before_it_are_stored(embedded, fault):
    with pytest.raises(setle.InvalidInput, match="Episode 1 of données-v0"):
        import_dataset(written("données-v0", {}, fault, {}), embedded)
    assert embedded.stats().episodes == 1


def test_what_cannot_be_done_is_refused_before_anything_is_written(embedded, datasets):
    with pytest.raises(setle.NotFound, match="minari download"):
        import_dataset("absent-v0", embedded)
    with pytest.raises(setle.NotFound, match="No episodes"):
        export_dataset(embedded, "empty-v0")
    embedded.add(episode := random_episode(0))
    with pytest.raises(setle.InvalidInput, match="name-v0"):
        export_dataset(embedded, "unversioned")
    written("taken-v0", {})
    with pytest.raises(setle.Conflict, match="already exists"):
        export_dataset(embedded, "taken-v0")
    embedded.add(replace(episode, id="other", steps=[setle.Step(params=[1], reward=0)] * 6))
    with pytest.raises(setle.InvalidInput, match="one task at a time"):
        export_dataset(embedded, "mixed-v0")
    assert list(minari.list_local_datasets()) == ["taken-v0"]


def test_a_perceiver_s_vectors_do_not_pass_for_observations(embedded):
    states, steps = [setle.State([1, 2, 3, 4])] * 2, [setle.Step(action=0, reward=0)]
    embedded.add(
        replace(random_episode(0), states=states, steps=steps, perceiver=setle.PerceiverSpec("scaled"))
    )
    with pytest.raises(setle.InvalidInput, match="perceiver 'scaled'"):
        export_dataset(embedded, "scaled-v0", env=WORLDS["CartPole"]())


def test_action_ids_that_no_space_can_span_are_named(embedded):
    embedded.add(replace(random_episode(0), steps=[setle.Step(action=2**63 - 1, reward=0)] * 6))
    with pytest.raises(setle.InvalidInput, match="action ids"):
        export_dataset(embedded, "wide-v0")


def test_the_commands(live, tmp_path):
    def run(*arguments, memory="cli"):
        options = ["--memory", str(tmp_path / memory), "--json"]
        return json.loads(
            CliRunner().invoke(build_app(), [*arguments, *options], catch_exceptions=False).stdout
        )

    collect(WORLDS["Blackjack"](), live)
    assert run("import-minari", "group/played-v0")["episodes"] == 4
    assert run("export-minari", "group/out-v0", "--env", "Blackjack-v1")["episodes"] == 4
    assert minari.load_dataset("group/out-v0").recover_environment().spec.id == "Blackjack-v1"
    for command in ("import-minari", "export-minari"):
        with pytest.raises(setle.NotFound):
            run(command, "absent-v0", memory="misnamed")
    assert not (tmp_path / "misnamed").exists()


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['minari'] = None; import setle_agents.minari"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtra: Minari needs the `minari` extra" in error
