import copy
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import setle
from setle import Episode, Object, State, Step, transport, wire
from tests.support.episodes import random_episode


@given(
    st.integers(0, 99),
    st.integers(1, 5),
    st.integers(0, 3),
    st.booleans(),
    st.sampled_from([wire.JSON, wire.MSGPACK]),
)
def test_both_encodings_round_trip(seed, steps, objects, rich, media_type):
    episode = random_episode(seed, steps, objects, rich)
    assert wire.decode(wire.encode(episode, media_type), Episode, media_type) == episode


def test_records_compare_by_content():
    assert (random_episode(1) != random_episode(1), random_episode(1) != random_episode(2)) == (False, True)


def test_records_copy_their_arrays():
    buffer = np.zeros(3, np.float32)
    state = State(buffer, [Object(buffer)])
    buffer += 1
    assert not state.features.any()
    assert not state.objects.features.any()
    assert copy.deepcopy(state) == state
    with pytest.raises(ValueError, match="read-only"):
        state.features[0] = 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: State([[1.0]]), "`features` must have 1 dimension"),
        (lambda: State([1], [[1, 2]]), "`objects` must be a list of Object"),
        (lambda: State([1], [Object([1], [0, 0]), Object([1])]), "`objects.position`"),
        (lambda: Step(action=True, reward=0), "`action` must be an integer"),
        (lambda: Step(action=0, reward="1"), "`reward` must be a number"),
        (lambda: random_episode(1, metadata={"x": object()}), "`metadata.x`"),
        (lambda: random_episode(1, success=1), "`success`"),
        (lambda: setle.connect("unused", "a/b"), "`namespace`"),
    ],
)
def test_bad_records_name_the_field(build, message):
    with pytest.raises(setle.InvalidInput, match=message):
        build()


def test_importing_the_client_loads_nothing_heavy():
    code = (
        "import sys, setle; print({'torch', 'neo4j', 'sqlite3', 'onnxruntime', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_silent_server_times_out_and_a_missing_one_is_named(monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_DELAYS", (0.0,))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        memory = setle.connect(f"http://127.0.0.1:{ours.getsockname()[1]}", timeout=0.05)
        with pytest.raises(setle.Unavailable, match="Is `setle serve` running"):
            memory.stats()
        ours.listen()
        with pytest.raises(setle.Unavailable, match="did not answer within"):
            memory.stats()
