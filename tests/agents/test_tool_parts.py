import subprocess
import sys

import numpy as np
import pytest

from setle import State
from setle_agents.create.game import Game
from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.tools import TOOLS
from setle_agents.recall.tools.network import WIDTH, Network, answer
from setle_agents.recall.tools.routes import Routes, way
from setle_agents.recall.tools.things import described_tools, surface
from setle_agents.recall.tools.track import Track


@pytest.mark.parametrize("tool", [17, 200, 365, 410, 470, 700, 800, 1000, 1290])
def test_a_described_outline_is_the_tools_real_one(tool):
    game = Game(LEVELS["Moving"])
    assert game.place(TOOLS[tool], (0, 0))
    shape = game.scene.things[-1].shape
    for x, y in np.random.default_rng(tool).uniform(-15, 15, (30, 2)).tolist():
        distance = surface(described_tools()[tool], complex(x, y))[0]
        assert distance == pytest.approx(shape.point_query((42 + x, 42 + y)).distance, abs=1e-3)


def test_the_agent_loads_no_simulator():
    code = "import sys, setle_agents.recall.tools.agent; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "setle_agents.recall.tools.search" in loaded
    assert not [name for name in loaded if name.startswith(("pymunk", "setle_agents.create.physics"))]


def test_the_network_learns_and_its_compiled_form_agrees():
    rng = np.random.default_rng(0)
    network = Network(4, 1, rng)
    for update in range(900):
        inputs = rng.uniform(-1, 1, (64, 4)).astype(np.float32)
        wanted = inputs[:, :1] * inputs[:, 1:2]
        activations = network.forward(inputs)
        network.descend(activations, activations[-1] - wanted, 5e-3 if update < 500 else 2e-4)
    work = np.zeros((3, WIDTH), np.float32)
    for row, product in zip(inputs, wanted[:, 0], strict=True):
        answer(network.layers, row, work)
        assert work[-1, 0] == pytest.approx(product, abs=0.08)


def test_a_line_that_balls_never_cross_becomes_a_wall():
    routes, above, below = Routes(), 10j, -10j
    assert way(routes.detours, above, below) == 20
    for height in [2, 6, 10] * 100:
        track = Track(State([0.0]))
        track.seen = [np.array([complex(x, height)]) for x in range(-41, 25, 3)]
        routes.add(track)
    assert way(routes.detours, above, below) > 50
    assert way(routes.detours, 35 + above, 35 + below) < 25
