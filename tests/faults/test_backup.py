"""The recipes in docs/operations.md, run as they are written."""

import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import setle
from setle_encoder.set_encoder import weights
from tests.support.episodes import random_episode


@pytest.fixture
def recipes(pytestconfig):
    section = (pytestconfig.rootpath / "docs/operations.md").read_text().partition("## Backup and restore")[2]
    return dict(
        zip(["back up", "restore", "copy"], re.findall("```sh\n(.*?)```", section, re.DOTALL), strict=True)
    )


def follow(recipe, folder, **variables):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", recipe], cwd=folder, env=os.environ | path | variables, check=True)


def fill(memory):
    memory.add_all(random_episode(seed, rich=True) for seed in range(5))
    memory.delete("ep-0")
    memory.encoders.activate(memory.encoders.publish(weights.untrained(memory.stats().sizes, 1)).id)
    memory.tasks.annotate("task", {"goals": 1})
    memory.set_capacity(1_000, evict="failures-first")
    return seen(memory)


def seen(memory):
    episodes = [memory.get(summary.id) for summary in setle.all_episodes(memory)]
    matches = [(match.episode_id, match.step) for match in memory.recall(episodes[0].moment(3)).matches]
    return episodes, matches, memory.stats(), memory.tasks.list(), memory.encoders.list()


def test_a_folder_is_backed_up_through_its_running_server(recipes, tmp_path, server_url):
    with setle.connect(server_url, name := uuid.uuid4().hex) as memory:
        before = fill(memory)
    follow(
        recipes["back up"] + recipes["restore"],
        tmp_path,
        MEMORY=server_url,
        RESTORED="new",
        SETLE_NAMESPACE=name,
    )
    with setle.connect(tmp_path / "new", name) as memory:
        assert seen(memory) == before


def test_a_folder_is_copied(recipes, tmp_path):
    with setle.connect(tmp_path / "old") as memory:
        before = fill(memory)
    follow(recipes["copy"], tmp_path, MEMORY="old", RESTORED="new")
    with setle.connect(tmp_path / "new") as memory:
        assert seen(memory) == before


def test_neo4j_is_backed_up_and_restored(recipes, tmp_path, neo4j_uri):
    """Other tests share the database, so a new namespace stands for an empty one."""
    old, new = uuid.uuid4().hex, uuid.uuid4().hex
    with setle.connect(neo4j_uri, old) as memory:
        before = fill(memory)
        follow(recipes["back up"], tmp_path, MEMORY=neo4j_uri, SETLE_NAMESPACE=old)
    follow(recipes["restore"], tmp_path, RESTORED=neo4j_uri, SETLE_NAMESPACE=new)
    with setle.connect(neo4j_uri, new) as memory:
        assert seen(memory) == before
