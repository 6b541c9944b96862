"""API keys: read-only or read-write, confined or not, and never shown."""

import base64
import json
import os
import re
import subprocess

import pytest

import setle
from setle_cli.processes import setle_command
from setle_encoder.serving.access import Grant, Keys
from tests.support.episodes import json_episode, random_episode
from tests.support.http import call, exchange, metrics

KEYS = """# key, access, namespaces
secret-reader   read-only
secret-team     read-write  red, green  # the red team

secret-visitor  read-only   red
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Holds an episode in `red` and one in `blue`. Once it has stopped, nothing it wrote may hold a key."""
    folder = tmp_path_factory.mktemp("keyed")
    (folder / "keys").write_text(KEYS)
    command = setle_command(
        "serve", "--memory", folder / "m", "--keys", folder / "keys", "--port", 0, "--json"
    )
    environment = os.environ | {"SETLE_API_KEY": "secret-owner"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            for name in ("red", "blue"):
                with setle.connect(url, name, api_key="secret-owner") as memory:
                    memory.add(json_episode())
            yield url
        finally:
            server.terminate()
        assert b"secret-" not in server.stdout.read()


def status(url, key, method, path, body=None):
    code, content = call(url, method, path, body, Authorization=f"Bearer {key}")
    assert "secret-" not in str(content)
    return code


def basic(key):
    return "Basic " + base64.b64encode(f"anyone:{key}".encode()).decode()


def operations(url, namespace):
    """Every route of a namespace, so that a new one is covered too."""
    paths = call(url, "GET", "/openapi.json")[1]["paths"]
    return [
        (method.upper(), path.format(namespace=namespace, id="absent"))
        for path in paths
        for method in paths[path]
        if "{namespace}" in path
    ]


def test_only_the_probes_and_the_description_need_no_key(url):
    assert {call(url, "GET", path)[0] for path in ("/healthz", "/readyz", "/docs", "/openapi.json")} == {200}
    pages = [("GET", path) for path in ("/", "/explore/red", "/metrics", "/v1/namespaces")]
    for request in pages + operations(url, "red"):
        assert call(url, *request)[0] == 401, request
        assert {status(url, key, *request) for key in ("", "secret-", "secret-owner2", "read-only")} == {401}
    with pytest.raises(setle.Unauthorized), setle.connect(url, api_key="wrong") as memory:
        memory.stats()


def test_a_read_only_key_reads_and_never_writes(url):
    for method, path in operations(url, "red"):
        reads = method == "GET" or re.search("/(recall|recall-batches|search|encode)$", path)
        assert (status(url, "secret-reader", method, path) != 403) == bool(reads), (method, path)
    with setle.connect(url, "red", api_key="secret-visitor") as memory:
        assert memory.recall(memory.get("ep-1").moment(), k=1).matches
        with pytest.raises(setle.Forbidden, match="read-only"):
            memory.delete("ep-1")


@pytest.mark.parametrize("key", ["secret-team", "secret-visitor"])
def test_a_confined_key_reaches_no_other_namespace(url, key):
    pages = [("GET", path) for path in ("/explore/blue", "/explore/blue/episodes/ep-1", "/explore/%62lue")]
    for request in pages + operations(url, "blue") + operations(url, "red2") + operations(url, "RED"):
        assert status(url, key, *request) == 403, request
    for sideways in ("red/../blue", "red%2F..%2Fblue", "/blue"):
        assert status(url, key, "GET", f"/v1/namespaces/{sideways}/stats") in (403, 404)
    listed = call(url, "GET", "/v1/namespaces", Authorization=f"Bearer {key}")[1]
    assert "red" in listed
    assert "blue" not in listed
    shown = metrics(url, Authorization=f"Bearer {key}")
    assert ("setle_episodes", "red") in shown
    assert "blue" not in str(shown)


def test_a_confined_key_writes_within_its_namespaces(url):
    with setle.connect(url, "green", api_key="secret-team") as memory:
        assert memory.add(random_episode(1)).created


def test_a_browser_logs_in_to_read_only(url):
    response, _ = exchange(url, "GET", "/")
    assert [value.split()[0] for value in response.headers.get_all("WWW-Authenticate")] == ["Bearer", "Basic"]
    assert call(url, "GET", "/v1/namespaces/red/stats", Authorization=basic("secret-visitor"))[0] == 200
    assert call(url, "GET", "/explore/blue", Authorization=basic("secret-visitor"))[0] == 403
    for wrong in (basic("wrong"), "Basic ?", "Basic a", "Basic \xe9", "Basic"):
        assert call(url, "GET", "/", Authorization=wrong)[0] == 401
    for method, path in operations(url, "red"):
        assert (call(url, method, path, Authorization=basic("secret-owner"))[0] == 401) == (method != "GET")


@pytest.mark.parametrize("written", [KEYS, "\ufeff" + KEYS.replace("\n", "\r\n\r\n"), KEYS.strip()])
def test_a_keys_file_reads_the_same_however_it_was_saved(tmp_path, written):
    (tmp_path / "keys").write_bytes(written.encode())
    keys = Keys("UNSET", tmp_path / "keys")
    assert keys.grant(b"secret-reader") == Grant(False, None)
    assert keys.grant(b"secret-team") == Grant(True, frozenset({"red", "green"}))
    assert keys.grant(b"secret-visitor") == Grant(False, frozenset({"red"}))
    assert "secret-" not in repr(vars(keys))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("# nothing\n", "no keys"),
        ("secret-a", "line 1: expected"),
        ("\nread-only secret-a", "line 2: expected"),
        ("a read-only secret-a/b", "line 1: a namespace"),
        ("secret-\xe9 read-only", "ASCII"),
        ("secret-a read-only\nsecret-a read-write", "line 2: this key is given twice"),
    ],
)
def test_a_wrong_keys_file_is_refused_without_showing_a_key(tmp_path, written, message):
    (tmp_path / "keys").write_bytes(written.encode())
    with pytest.raises(setle.InvalidInput, match=message) as refusal:
        Keys("UNSET", tmp_path / "keys")
    assert "secret-" not in str(refusal.value)
