from pathlib import Path

import numpy as np
import pytest

from setle_agents.create.play import Throw
from setle_agents.create.tools import NO_OP, SPLITS, TOOLS
from setle_agents.environments.scenes import BUNDLED_INTERACTIONS
from setle_agents.interactions import evaluation, learning
from setle_agents.interactions.clips import film
from setle_cli.processes import result_of, setle_command
from setle_encoder.interactions.files import Interactions
from setle_encoder.interactions.network import InteractionNetwork

BUNDLED = Interactions.load(BUNDLED_INTERACTIONS)


def first(tool_type):
    return next(tool.id for tool in TOOLS if tool.type == tool_type)


def test_a_hidden_tool_leaves_no_trace_but_the_balls_path():
    shown, hidden = film([Throw(first("Fixed_Box")), Throw(first("Bouncy_Box"))])
    assert not np.array_equal(shown[0, 0], shown[1, 0])
    assert np.array_equal(hidden[0, 0], hidden[1, 0])
    assert not np.array_equal(hidden[0, -1], hidden[1, -1])


def test_the_bundled_embeddings_are_their_networks_view_of_todays_tools():
    tools = range(0, NO_OP, 40)
    clips = film(learning.standard_throws(tools)).shown
    embedded = learning.embed_tools(InteractionNetwork.of(BUNDLED.weights), clips)
    assert (embedded * BUNDLED.embeddings[tools]).sum(axis=1).min() > 0.99


def test_no_held_out_type_is_trained_on():
    trained_on = {TOOLS[tool].type for tool in SPLITS["train"]}
    held_out = {
        tool.type for tool, held in zip(evaluation.SCORED, evaluation.IS_HELD_OUT, strict=True) if held
    }
    assert len(held_out) == 10
    assert not held_out & trained_on


def test_the_bundled_network_tells_bouncy_from_fixed_on_new_throws():
    trials = evaluation.embed_trials({"bundled": InteractionNetwork.of(BUNDLED.weights)}, seed=7)
    assert min(evaluation.accuracy(embedded).neighbours for embedded in trials.values()) >= 0.9


def test_training_changes_the_network_and_one_seed_gives_one_network():
    clips = film([Throw(first("Cannon"))]).shown
    one, again = (learning.trained_network(3, updates=2, throws=2).embed(clips) for _ in range(2))
    assert np.array_equal(one, again)
    assert not np.allclose(one, InteractionNetwork.seeded(3).embed(clips), atol=0.01)


@pytest.mark.slow
def test_the_command_trains_a_network_that_a_run_can_use(tmp_path):
    training = ("--out", tmp_path, "--seed", 5, "--updates", 300, "--throws", 150, "--json")
    result = result_of(setle_command("train-interactions", *training))
    assert result["trained_tool_shown_neighbours"] >= 0.9
    assert result["trained_tool_hidden_neighbours"] > result["untrained_tool_hidden_neighbours"]
    assert Path(result["figure"]).read_bytes().startswith(b"\x89PNG")
    playing = (
        "--agent",
        "random",
        "--steps",
        20,
        "--eval-episodes",
        0,
        "--memory",
        tmp_path / "memory",
        "--json",
    )
    option = ("--perceiver-option", f"interactions={result['file']}")
    assert result_of(setle_command("run", "CreateLevelPush-v0", *playing, *option))["env_steps"] == 20
