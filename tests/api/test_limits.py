"""Input past a limit is refused by a server that has little memory to spare."""

import itertools
import json
import resource
import struct
from pathlib import Path

import msgspec
import numpy as np
import pytest

import setle
from setle import Episode, Objects, State, Step, Window, bodies, limits, wire
from setle_cli.processes import json_line, setle_command, started
from tests.support.episodes import json_episode
from tests.support.http import call

SPARE_BYTES = 600 * 2**20
ROOT = "/v1/namespaces/default"
STATE = {"features": [0]}
QUERY = {"states": [STATE]}

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="prlimit is Linux's")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    command = setle_command("serve", "--memory", tmp_path_factory.mktemp("capped"), "--port", 0, "--json")
    with started(command) as server:
        url = json_line(server)["url"]
        assert call(url, "POST", "/v1/namespaces/warm/episodes", json_episode())[0] == 201
        data = int(Path(f"/proc/{server.pid}/statm").read_text().split()[5]) * resource.getpagesize()
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (data + SPARE_BYTES,) * 2)
        yield url
        assert call(url, "GET", "/v1/namespaces")[1] in (["warm"], ["crowded", "warm"])


def many(count, item, media_type):
    """A list that is already encoded, as the test could not hold it decoded either."""
    one = wire.encode(item, media_type)
    if media_type == wire.JSON:
        return msgspec.Raw(b"[" + (one + b",") * (count - 1) + one + b"]")
    return msgspec.Raw(b"\xdd" + struct.pack(">I", count) + one * count)


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 0


PAST_A_LIMIT = {
    "steps": ("episodes", lambda many: {"states": many(limits.MAX_STEPS + 2, STATE)}, "100001"),
    "steps in a batch": (
        "recall-batches",
        lambda many: {"queries": [{"states": many(150_000, STATE)}]},
        "100001",
    ),
    "tiny states": ("recall", lambda many: {"states": many(20_000_000, {})}, "limit of"),
    "tiny lists": ("episodes", lambda many: {"metadata": {"a": many(5_000, many(5_000, []))}}, "limit of"),
    "tiny numbers": (
        "recall",
        lambda many: {"states": [{"features": many(20_000_000, 1)}]},
        "16777216 items",
    ),
    "one long list": (
        "recall",
        lambda many: {"states": [STATE | {"objects": many(10**6, STATE)}]},
        "One list",
    ),
    "nested lists": (
        "episode-batches",
        lambda many: [{"states": [{"features": many(5, many(500_000, 1))}]}],
        "One state",
    ),
    "objects": ("recall", lambda many: {"states": [STATE | {"objects": many(50_000, STATE)}]}, "1024"),
    "vector": ("recall", lambda many: {"states": [{"features": many(65_537, 0.5)}]}, "65536"),
    "k": ("recall", lambda _: QUERY | {"k": limits.MAX_K + 1}, "`k`"),
    "reuse": ("recall", lambda _: QUERY | {"reuse": dict.fromkeys(map(str, range(100_001)), 1)}, "`reuse`"),
    "episodes": ("episode-batches", lambda many: many(limits.MAX_BATCH_EPISODES + 1, QUERY), "100000"),
    "recalls": ("recall-batches", lambda many: {"queries": many(limits.MAX_RECALLS + 1, QUERY)}, "4096"),
    "inventory": ("episodes", lambda many: json_episode() | {"inventory": many(100_001, 1)}, "`inventory`"),
    "metadata": (
        "episodes",
        lambda many: json_episode() | {"metadata": {"a": many(3, many(300_000, 1))}},
        "`metadata`",
    ),
    "nesting": ("episodes", lambda _: json_episode() | {"metadata": nested(17)}, "16 deep"),
    "a field's name": ("recall", lambda _: {"x" * 10**6: 1}, "unknown field"),
}


@pytest.mark.parametrize("media_type", [wire.JSON, wire.MSGPACK])
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_and_the_limit_named(url, name, media_type):
    route, make, named = PAST_A_LIMIT[name]
    body = wire.encode(make(lambda count, item: many(count, item, media_type)), media_type)
    status, answer = call(url, "POST", f"{ROOT}/{route}", body, Content_Type=media_type)
    assert status in (413, 422)
    assert named in answer["detail"]
    assert len(answer["detail"]) < 1_000


def test_a_body_past_the_limit_is_refused_unread_or_as_it_arrives(url):
    promised = str(limits.MAX_BODY_BYTES + 1)
    assert call(url, "POST", f"{ROOT}/episodes", b"{", Content_Length=promised)[0] == 413
    chunks = itertools.repeat(b" " * 2**20, SPARE_BYTES // 2**20 + 1)
    assert call(url, "POST", f"{ROOT}/recall", chunks)[0] == 413
    assert call(url, "POST", f"{ROOT}/recall", iter([b'{"states": [{"fea', b'tures": [1]}]}']))[0] == 200


@pytest.mark.parametrize(
    "head", [b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff", b"\x91"]
)
@pytest.mark.parametrize("times", [50, 10**6])
def test_msgpack_that_promises_more_than_it_holds(url, head, times):
    body = wire.encode({"states": [{"features": msgspec.Raw(head * times)}]})
    assert call(url, "POST", f"{ROOT}/recall", body, Content_Type=wire.MSGPACK)[0] in (413, 422)


def test_weights_with_an_outsized_header(url):
    header = b'{"a":{"dtype":"F32","data_offsets":[0,0],"shape":[' + b"0," * 20_000_000 + b"0]}}"
    status, answer = call(url, "POST", f"{ROOT}/encoders", struct.pack("<Q", len(header)) + header)
    assert (status, "header" in answer["detail"]) == (422, True)


def test_a_long_window_against_crowded_matches_fits_the_cap(url):
    rng = np.random.default_rng(0)
    states = [State([1, 0], Objects(rng.normal(size=(1_024, 32)))) for _ in range(2)]
    flags = {"task": "t", "success": True, "terminated": True, "truncated": False}
    steps = [Step(action=0, reward=0)] * 99
    with setle.connect(url, "crowded") as memory:
        memory.add(Episode(states, steps[:1], **flags))
        assert len(memory.recall(Window(states[:1] * 100, steps)).nodes) == 64


def test_the_longest_episode_with_objects_is_within_the_limits_of_a_body():
    state = STATE | {"objects": [{"features": [0], "position": [0]}] * 5}
    steps = [{"action": 0, "reward": 0}] * limits.MAX_STEPS
    episode = json_episode() | {"states": [state] * (len(steps) + 1), "steps": steps}
    assert bodies.check(json.dumps(episode).encode(), wire.JSON) is None
