"""The service as a client in another language meets it."""

import json
import subprocess
import uuid
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import setle
from setle import wire
from setle_cli.processes import json_line, setle_command, started
from tests.support.episodes import json_episode, random_episode
from tests.support.http import call


@pytest.fixture
def root():
    return f"/v1/namespaces/{uuid.uuid4().hex}"


def test_the_documented_statuses(server_url, root):
    episode = json_episode()
    assert call(server_url, "POST", f"{root}/episodes", episode) == (201, {"id": "ep-1", "created": True})
    assert call(server_url, "POST", f"{root}/episodes", episode)[0] == 200
    assert call(server_url, "POST", f"{root}/episodes", episode | {"task": "other"})[0] == 409
    assert call(server_url, "GET", f"{root}/episodes/ep-1") == (200, episode)
    assert call(server_url, "GET", f"{root}/episodes?success=true&limit=1")[1]["episodes"][0]["id"] == "ep-1"
    _, encoding = call(
        server_url, "POST", f"{root}/encode", {key: episode[key] for key in ("states", "steps")}
    )
    assert call(server_url, "POST", f"{root}/search", encoding | {"k": 1})[1]["matches"][0]["step"] == 1
    assert call(server_url, "POST", f"{root}/search", encoding | {"encoder": "other"})[0] == 409
    assert call(server_url, "DELETE", f"{root}/episodes/ep-1")[0] == 204
    assert call(server_url, "GET", f"{root}/episodes/ep-1")[0] == 404
    assert [call(server_url, "GET", path)[0] for path in ("/healthz", "/readyz", "/docs")] == [200] * 3


def test_every_example_in_the_openapi_description_works(server_url, root):
    paths = call(server_url, "GET", "/openapi.json")[1]["paths"]
    examples = [
        (method.upper(), path.replace("/v1/namespaces/{namespace}", root), content["example"])
        for path, operations in paths.items()
        for method, operation in operations.items()
        if (content := operation.get("requestBody", {}).get("content", {}).get(wire.JSON))
    ]
    assert len(examples) >= 6
    for example in examples:
        assert call(server_url, *example)[0] < 300, example


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "empty"),
        (b"{", "truncated"),
        (b"[]", "Expected `object`"),
        (b'{"states": [{"features": [NaN, 1]}]}', r"states[0].features"),
        (b'{"states": [{"features": [1]}], "steps": [{"action": 0, "reward": -Infinity}]}', "`reward`"),
        (b'{"states": [{"features": [1e999]}]}', "features"),
        (b'{"states": [{"features": [1], "objects": [{"features": [1]}, {"features": [1, 2]}]}]}', "objects"),
        (b'{"states": [{"features": [true, false]}]}', "features"),
        (b'{"states": [{"features": ' + b"[" * 100_000, "nested"),
        (b'{"task": "\xff"}', "UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_bodies_get_422_with_the_cause(server_url, root, body, message):
    for route in ("episodes", "recall"):
        status, answer = call(server_url, "POST", f"{root}/{route}", body)
        assert (status, answer["error"]) == (422, "InvalidInput")
        assert message in answer["detail"]
    assert root.rsplit("/")[-1] not in call(server_url, "GET", "/v1/namespaces")[1]


def test_a_byte_order_mark_is_ignored(server_url, root):
    assert (
        call(server_url, "POST", f"{root}/episodes", json.dumps(json_episode()).encode("utf-8-sig"))[0] == 201
    )


@pytest.mark.parametrize("name", ["..", "a%20b", "%C3%BC", "x" * 65, "a%00", "a%0A"])
def test_odd_namespaces_are_refused(server_url, name):
    status, answer = call(server_url, "POST", f"/v1/namespaces/{name}/episodes", json_episode())
    assert status == 422
    assert "`namespace`" in answer["detail"]


@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=3))
def test_damaged_msgpack_is_never_a_server_error(server_url, damage):
    body = bytearray(wire.encode(random_episode(0, steps=1, objects=1, rich=True)))
    for position, value in damage:
        body[position % len(body)] = value
    path = f"/v1/namespaces/{uuid.uuid4().hex}/episodes"
    assert call(server_url, "POST", path, bytes(body), Content_Type=wire.MSGPACK)[0] in (201, 422)


def test_web_pages_cannot_reach_a_loopback_server(server_url, root):
    assert call(server_url, "GET", f"{root}/stats", Host="evil.example")[0] == 403
    assert call(server_url, "GET", f"{root}/stats", Host="localhost.evil.example:80")[0] == 403
    assert (
        call(server_url, "POST", f"{root}/episodes", json_episode(), Origin="http://evil.example")[0] == 403
    )
    assert call(server_url, "GET", f"{root}/stats", Host="localhost:1", Origin="http://localhost:1")[0] == 200


def test_another_address_needs_a_key(tmp_path):
    command = setle_command("serve", "--memory", tmp_path / "m", "--host", "0.0.0.0", "--port", 0)
    refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 1
    assert "SETLE_API_KEY" in refused.stderr
    assert not list(tmp_path.iterdir())


def test_the_client_outlives_a_clean_restart(tmp_path):
    def serve(port):
        return started(setle_command("serve", "--memory", tmp_path, "--port", port, "--json"))

    with serve(0) as first:
        memory = setle.connect(url := json_line(first)["url"])
        memory.add(random_episode(1))
    assert first.returncode == 0
    with serve(urlsplit(url).port) as second, memory:
        json_line(second)
        assert memory.stats().episodes == 1
