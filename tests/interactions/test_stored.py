import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from setle import InvalidInput, SchemaMismatch, UnsupportedFormat
from setle_agents.create.tools import NO_OP, TOOLS
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.scenes import BUNDLED_INTERACTIONS
from setle_agents.running.run import RunSettings, run
from setle_encoder.interactions.files import Interactions

PUSH = "CreateLevelPush-v0"
BUNDLED = Interactions.load(BUNDLED_INTERACTIONS)


def play(memory, env_id=PUSH, steps=120, **settings):
    run(RunSettings(env_id, "random", steps, eval_episodes=0, **settings), memory)
    return memory.stats()


def test_a_run_stores_full_sets_with_shared_nodes(embedded):
    stats = play(embedded)
    steps = [step for item in embedded.episodes().episodes for step in embedded.get(item.id).steps]
    placed = [step for step in steps if step.interaction is not None]
    assert stats.perceiver.id.endswith(BUNDLED.version)
    assert len(steps) > len(placed) > len(steps) / 3
    assert all(np.array_equal(step.interaction, BUNDLED.embeddings[step.action]) for step in placed)
    assert len({TOOLS[step.action].type for step in placed}) <= stats.interactions < len(placed) / 2
    assert 0 < stats.objects < len(steps) / 2
    assert any(step.participants for step in placed)


def test_bouncy_and_fixed_tools_never_share_a_node():
    bouncy, fixed = (
        BUNDLED.embeddings[[tool.id for tool in TOOLS if tool.type.startswith(kind)]]
        for kind in (("Bouncy", "Trampoline"), ("Fixed", "Ramp"))
    )
    assert (bouncy @ fixed.T).max() < make_world(PUSH).perceiver.spec.interaction_threshold


def test_minigrid_and_create_share_a_namespace(embedded):
    grid = play(embedded, "MiniGrid-DoorKey-5x5-v0", 30, perceiver="components")
    both = play(embedded, steps=30)
    assert (grid.tasks, both.tasks) == (1, 2)
    assert both.objects > grid.objects >= 4
    assert both.interactions > grid.interactions == 0


def test_another_network_needs_another_namespace(embedded, tmp_path):
    other = Interactions(-BUNDLED.embeddings, BUNDLED.weights)
    other.save(path := tmp_path / "other.safetensors")
    play(embedded, steps=10)
    with pytest.raises(SchemaMismatch, match=other.version):
        play(embedded, steps=10, perceiver_options={"interactions": str(path)})


def test_perceiving_create_loads_no_torch():
    script = f"""
import sys
from setle_agents.environments.catalogue import make_world
world = make_world({PUSH!r})
world.perceiver.perceive(world.env.reset(seed=0)[0])
sys.exit("torch" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("rows", "metadata", "error", "message"),
    [
        (NO_OP, None, InvalidInput, "not written by"),
        (NO_OP, {"setle-interactions": "2"}, UnsupportedFormat, "format '2'"),
        (5, {"setle-interactions": "1"}, InvalidInput, f"each of {NO_OP} tools"),
    ],
)
def test_refuses_other_files(tmp_path, rows, metadata, error, message):
    path = tmp_path / "file.safetensors"
    safetensors.numpy.save_file({"embeddings": np.ones((rows, 16), np.float32)}, path, metadata)
    with pytest.raises(error, match=message):
        make_world(PUSH, None, {"interactions": path})


def test_names_a_missing_file(tmp_path):
    with pytest.raises(InvalidInput, match=r"Cannot read interactions from .*absent"):
        make_world(PUSH, None, {"interactions": tmp_path / "absent"})
