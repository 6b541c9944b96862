import gzip
import io
import json
import subprocess

import pytest

import setle
from setle_cli.processes import setle_command
from setle_encoder.set_encoder import weights
from setle_memory.transfer import export_memory, import_memory, replacing
from tests.support.deployment import Service
from tests.support.episodes import random_episode
from tests.support.neo4j import fresh_namespace

BY_HAND = {
    "task": "Tür \u2028 🗝",
    "success": True,
    "terminated": True,
    "truncated": False,
    "states": [{"features": [0.1, 0.9]}, {"features": [0.3, 0.7]}],
    "steps": [{"action": 2, "reward": 1}],
}


def line(**changes):
    return json.dumps(BY_HAND | changes, ensure_ascii=False).encode() + b"\n"


def exported(target, namespace=None):
    output = io.BytesIO()
    export_memory(str(target), output, namespace)
    return output.getvalue()


def imported(data, target, namespace=None):
    return import_memory(io.BytesIO(data), str(target), namespace)


def everything(target, namespace="default"):
    with setle.connect(target, namespace) as memory:
        episodes = [memory.get(summary.id) for summary in setle.all_episodes(memory)]
        matches = memory.recall(episodes[0].moment()).matches if episodes else []
        found = [(match.episode_id, match.step) for match in matches]
        return episodes, found, memory.stats(), memory.encoders.list(), memory.tasks.list()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with setle.connect(folder) as memory:
        memory.add_all(
            random_episode(seed, rich=True, inventory=(seed,), metadata={"note": "a\nb", "big": 2**63})
            for seed in range(5)
        )
        versions = [memory.encoders.publish(weights.untrained(memory.stats().sizes, n)) for n in (1, 2)]
        memory.encoders.activate(versions[0].id)
        memory.tasks.annotate("task", {"dynamics": 1})
    with setle.connect(folder, "second") as memory:
        memory.add(BY_HAND)
    return folder


def test_every_namespace_moves_and_a_repeat_adds_nothing(source, tmp_path):
    data = exported(source)
    counts = {"namespaces": ["default", "second"], "encoders": 2, "annotated_tasks": 1}
    assert imported(data, tmp_path) == counts | {"episodes": 6, "already_stored": 0}
    assert imported(data, tmp_path) == counts | {"episodes": 0, "already_stored": 6}
    for namespace in counts["namespaces"]:
        assert everything(tmp_path, namespace) == everything(source, namespace)
    assert exported(tmp_path) == data


def test_a_memory_survives_a_trip_through_neo4j_and_a_server(source, neo4j_uri, tmp_path):
    name = fresh_namespace()
    imported(exported(source, "default"), neo4j_uri, name)
    with Service("serve", "--memory", tmp_path / "served") as server:
        imported(exported(neo4j_uri, name), server.url, "default")
        assert exported(server.url) == exported(source, "default")


def test_namespaces_are_never_mixed_or_made_up(source, tmp_path):
    with pytest.raises(setle.InvalidInput, match="several namespaces"):
        imported(exported(source), tmp_path / "new", "one")
    assert not (tmp_path / "new").exists()
    with pytest.raises(setle.NotFound, match="default, second"):
        exported(source, "secnod")


def test_an_import_leaves_a_trained_encoder_active(source, tmp_path):
    with setle.connect(tmp_path) as memory:
        own = memory.encoders.publish(weights.untrained(everything(source)[2].sizes, 7)).id
        memory.encoders.activate(own)
    imported(exported(source), tmp_path)
    assert everything(tmp_path)[2].encoder == own


@pytest.mark.parametrize("history", [[1, 2], [2, 1, 0], [1, 0, 2], [1, 2, 1]], ids=str)
def test_a_copy_can_pin_and_roll_back_as_its_source_can(tmp_path, history):
    with setle.connect(tmp_path / "source") as memory:
        memory.add(random_episode(0))
        for seed in (1, 2, 3):
            memory.encoders.publish(weights.untrained(memory.stats().sizes, seed))
        for index in history:
            memory.encoders.activate(memory.encoders.list()[index].id)
    for _ in range(2):
        imported(exported(tmp_path / "source"), tmp_path / "copy")
        assert everything(tmp_path / "copy") == everything(tmp_path / "source")
    with setle.connect(tmp_path / "copy") as memory:
        assert memory.recall(random_episode(0).moment(), encoder=memory.encoders.list()[1].id).matches


def test_an_imported_capacity_never_evicts_what_was_there(tmp_path):
    with setle.connect(tmp_path / "small") as small, setle.connect(tmp_path / "large") as large:
        small.set_capacity(7)
        small.add(random_episode(0))
        large.add_all(map(random_episode, range(1, 4)))
    export_memory(str(tmp_path / "small"), output := io.BytesIO())
    import_memory(io.BytesIO(output.getvalue()), str(tmp_path / "large"))
    with setle.connect(tmp_path / "large") as large:
        assert (large.stats().episodes, large.stats().capacity.moments) == (4, None)


def test_a_line_is_held_to_a_bodys_limits_unless_setle_exported_it(tmp_path, monkeypatch):
    monkeypatch.setattr(setle.limits, "MAX_BODY_BYTES", 300_000)
    with setle.connect(tmp_path / "old") as memory:
        memory.add(random_episode(0, steps=400))
    export_memory(str(tmp_path / "old"), output := io.BytesIO())
    with pytest.raises(setle.TooLarge, match="Line 1"):
        import_memory(io.BytesIO(output.getvalue().splitlines()[2]), str(tmp_path / "new"))
    assert import_memory(io.BytesIO(output.getvalue()), str(tmp_path / "new"))["episodes"] == 1


def test_lines_without_ids_can_be_repeated_too(tmp_path):
    data = line() + line() + line(success=False) + line(id="named")
    assert imported(data, tmp_path)["episodes"] == 4
    assert imported(data.replace(b": ", b":"), tmp_path)["already_stored"] == 4


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b" \n\t\n"),
        bytes.rstrip,
    ],
)
def test_a_file_as_editors_save_it_reads_the_same(source, tmp_path, resave):
    data = exported(source, "second")
    imported(resave(data), tmp_path)
    assert exported(tmp_path) == data


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        (b"{oops\n", setle.InvalidInput, "JSON"),
        (b"[" + line().strip() + b"]\n", setle.InvalidInput, "one whole JSON object"),
        (line(states=[{"features": [float("nan"), 0]}] * 2), setle.InvalidInput, "features"),
        (b'{"setle": "export", "version": "1", "namespaces": []}\n', setle.InvalidInput, "`int`.*version"),
        (line(steps=[]), setle.InvalidInput, "steps"),
        (line(sucess=True), setle.InvalidInput, "sucess"),
        (line(states=[{"features": [1]}] * 2), setle.SchemaMismatch, "features"),
        (line(id="a", success=False), setle.Conflict, "'a'"),
        (line().replace("ü".encode(), b"\xfc"), setle.InvalidInput, "UTF-8"),
        (
            b'{"setle": "encoder", "id": "e", "weights": "AAAA"}\n',
            setle.InvalidInput,
            "encoder",
        ),
        (b'{"setle": "namespace", "name": "../up"}\n', setle.InvalidInput, "namespace"),
    ],
)
def test_a_bad_line_is_named_and_those_before_it_are_kept(tmp_path, bad, error, cause):
    with pytest.raises(error, match=f"^Line 4: .*{cause}"):
        imported(line(id="a") + b"\n" + line(id="b") + bad + line(id="c"), tmp_path)
    assert [episode.id for episode in everything(tmp_path)[0]] == ["a", "b"]


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"\n", setle.InvalidInput, "empty"),
        (gzip.compress(line(), mtime=0), setle.InvalidInput, "Unpack"),
        (line().decode().encode("utf-16"), setle.InvalidInput, "UTF-8"),
        (b'{"setle": "export", "version": 2, "new": 1}\n' + line(), setle.UnsupportedFormat, "version 2"),
    ],
)
def test_a_wrong_file_creates_no_memory(tmp_path, data, error, cause):
    with pytest.raises(error, match=cause):
        imported(data, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_an_export_that_lost_lines_is_noticed_and_can_be_completed(source, tmp_path):
    data = exported(source, "default")
    lines = data.splitlines(keepends=True)
    for cut in (data[:-100], b"".join(lines[:-2]), b"".join(lines[:-1]), b"".join(lines[:-1]) + data):
        with pytest.raises(setle.InvalidInput, match="cut short"):
            imported(cut, tmp_path)
    with pytest.raises(setle.InvalidInput, match="had 5 episodes, and this file has 4"):
        imported(b"".join(lines[:-2] + lines[-1:]), tmp_path)
    imported(data, tmp_path)
    assert exported(tmp_path) == data


def test_a_failed_export_changes_nothing(tmp_path):
    backup = tmp_path / "backup.jsonl"
    backup.write_bytes(b"yesterday")
    with pytest.raises(setle.NotFound, match="holds no memory"), replacing(backup) as output:
        export_memory(str(tmp_path / "typo"), output)
    assert list(tmp_path.iterdir()) == [backup]
    assert backup.read_bytes() == b"yesterday"


def test_an_export_never_replaces_the_memory_itself(source):
    with pytest.raises(setle.InvalidInput, match="own file"), replacing(source / "setle.sqlite"):
        pass


def test_the_commands_work_on_files_and_pipes(source, tmp_path):
    def run(*arguments, stdin=None):
        return subprocess.run(setle_command(*arguments), input=stdin, capture_output=True, check=True).stdout

    file = tmp_path / "memory.jsonl"
    assert json.loads(run("export", file, "--memory", source, "--json"))["episodes"] == 6
    result = run("import", "-", "--memory", tmp_path / "copy", "--json", stdin=file.read_bytes())
    assert json.loads(result)["episodes"] == 6
    assert run("export", "-", "--memory", tmp_path / "copy") == file.read_bytes()
