import os
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

import setle
from setle_cli.processes import result_of, server_process, setle_command
from setle_encoder.hosting import UNTRAINED
from setle_encoder.training.publishing import Workspace, train_and_publish
from tests.training.toys import QUICK, THOROUGH, toy_episode, toy_episodes

ROOT = Path(__file__).parents[2]


def publish(memory, folder, settings=QUICK, **options):
    return train_and_publish(memory, settings, Workspace(folder, settings), most_steps=10_000, **options)


def test_a_better_encoder_takes_over(embedded, tmp_path):
    embedded.add_all(toy_episodes(180))
    result = publish(embedded, tmp_path / "work", replace(THOROUGH, epochs=8))
    assert (result.activated, result.incumbent, embedded.stats().encoder) == (True, UNTRAINED, result.encoder)
    assert embedded.encoders.list()[-1].metadata["retrieval"]["task"] == result.retrieval.task
    matches = embedded.recall(stranger := toy_episode(1001), level="episode").matches
    assert {(match.task, match.success) for match in matches} == {(stranger.task, stranger.success)}
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.parametrize(
    ("activation", "activated"), [("if-better", False), ("never", False), ("always", True)]
)
def test_a_worse_encoder_is_kept_but_serves_only_on_demand(
    embedded, tmp_path, trained, activation, activated
):
    embedded.add_all(toy_episodes(90))
    embedded.encoders.activate(good := embedded.encoders.publish(trained.encoder.save()).id)
    result = publish(embedded, tmp_path, activation=activation)
    assert result.retrieval.task < result.incumbent_retrieval.task
    assert (result.activated, embedded.stats().encoder) == (activated, result.encoder if activated else good)
    assert result.encoder in [info.id for info in embedded.encoders.list()]


def test_it_resumes_though_agents_have_stored_more(embedded, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    embedded.add_all(toy_episodes(120))
    with pytest.raises(KeyboardInterrupt):
        publish(embedded, tmp_path, on_epoch=interrupt)
    assert [info.id for info in embedded.encoders.list()] == [UNTRAINED]
    embedded.add_all(toy_episodes(10, first=120))
    seen = []
    assert publish(embedded, tmp_path, on_epoch=seen.append).episodes == 120
    assert [epoch.number for epoch in seen] == [2]


def test_an_interrupted_training_gives_way_once_its_episodes_are_gone(embedded, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    receipts = embedded.add_all(toy_episodes(120))
    with pytest.raises(KeyboardInterrupt):
        publish(embedded, tmp_path, on_epoch=interrupt)
    for receipt in receipts[5:]:
        embedded.delete(receipt.id)
    embedded.add_all(toy_episodes(120, first=120))
    assert publish(embedded, tmp_path).episodes == 125


def test_failures_of_one_task_teach_nothing(embedded, tmp_path):
    embedded.add_all(replace(episode, task="one", success=False) for episode in toy_episodes(120))
    with pytest.raises(setle.InvalidInput, match="nothing to tell apart"):
        publish(embedded, tmp_path)


def test_an_empty_memory_says_what_to_do(embedded, tmp_path):
    with pytest.raises(setle.InvalidInput, match="setle collect"):
        publish(embedded, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("found_by", ["variable", "compose"])
def test_make_trains_for_a_served_memory(tmp_path, found_by):
    key, file = "k" * 32, tmp_path / "encoder.safetensors"
    keyed = os.environ | {"SETLE_API_KEY": key}
    serve = setle_command("serve", "--memory", tmp_path / "memory", "--port", 0, "--json")
    with server_process(serve, keyed) as url, setle.connect(url, api_key=key) as memory:
        memory.add_all(toy_episodes(120))
        docker = tmp_path / "docker"  # answers as a stack that is up would
        docker.write_text(
            f"#!/bin/sh\ncase $2 in port) echo {url.removeprefix('http://')};; exec) echo {key};; esac"
        )
        docker.chmod(0o700)
        environments = {
            "variable": keyed | {"SETLE_MEMORY": url},
            "compose": os.environ | {"SETLE_MEMORY": "", "PATH": f"{tmp_path}:{os.environ['PATH']}"},
        }
        arguments = f"ARGS=--epochs 1 --activate always --checkpoints {tmp_path} --out {file}"
        make = ["make", "--assume-old=install", "train-encoder", arguments]
        subprocess.run(make, cwd=ROOT, env=environments[found_by], check=True)
        stats = memory.stats()
        assert (stats.episodes, memory.encoders.fetch(stats.encoder)) == (120, file.read_bytes())


@pytest.mark.slow
def test_an_empty_memory_is_filled_first(tmp_path):
    folders = ("--memory", tmp_path / "memory", "--checkpoints", tmp_path / "work")
    task = "MiniGrid-DoorKey-5x5-v0"
    result = result_of(setle_command("train-encoder", "--collect", task, "--epochs", 30, *folders, "--json"))
    assert (result["episodes"], result["activated"]) == (300, True)
    assert result["retrieval"]["outcome"] > result["incumbent_retrieval"]["outcome"]
