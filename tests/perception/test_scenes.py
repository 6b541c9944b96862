import os
import subprocess
import sys

import numpy as np
import pytest
from minigrid.core.world_object import Ball, Key

from setle import InvalidInput, SchemaMismatch, Unavailable
from setle_agents.environments.catalogue import make_world
from setle_cli.processes import server_process, setle_command
from setle_encoder.perception import models
from setle_encoder.perception.registry import make_perceiver
from setle_encoder.perception.segments import Look
from tests.support.vision import ColourBlind, cosines, grid_with, keys_of_every_colour

KEY = "a-key-for-these-tests"


@pytest.fixture
def colour_blind(monkeypatch):
    model = ColourBlind()
    monkeypatch.setattr(models, "image_model", lambda source: model)
    return model


@pytest.fixture(scope="module")
def stand_in_worker():
    command = [sys.executable, "-c", "from tests.support.vision import serve_stand_ins as serve; serve()"]
    with server_process(command, os.environ | {"SETLE_WORKER_KEY": KEY}) as url:
        yield url


@pytest.fixture
def worker(stand_in_worker, monkeypatch):
    monkeypatch.setenv("SETLE_WORKER_KEY", KEY)
    return stand_in_worker


def test_once_per_episode_keeps_the_first_objects_until_reset():
    perceiver = make_perceiver("components", once_per_episode=True)
    key, ball = grid_with(Key("red")), grid_with(Ball("blue"))
    first, second = perceiver.perceive(key), perceiver.perceive(ball)
    assert second.objects == first.objects
    assert not np.array_equal(second.features, first.features)
    perceiver.reset()
    assert perceiver.perceive(ball).objects != first.objects
    assert perceiver.spec != make_perceiver("components").spec


def test_keys_stay_apart_under_a_model_that_cannot_tell_them_apart(colour_blind):
    perceiver = make_perceiver("components", crops="any")
    objects = perceiver.perceive(keys_of_every_colour()).objects
    assert len(objects) == 6
    assert cosines(objects.features[:, :2]).min() > 0.999
    assert cosines(objects.features).max() < perceiver.spec.object_threshold
    assert colour_blind.id in perceiver.spec.id


def test_the_model_sees_each_crop_once_and_the_descriptor_stays_readable(colour_blind):
    perceiver = make_perceiver("components", crops="any")
    perceiver.perceive(grid_with(Key("red"), Ball("blue")))
    objects = perceiver.perceive(grid_with(Ball("blue"), Key("red"), Key("red"))).objects
    ball, key, _ = sorted(objects, key=lambda item: item.position[0])
    assert colour_blind.crops_seen == 2
    assert [np.argmax(Look.of(item.features).colour) for item in (ball, key)] == [2, 0]
    assert not perceiver.perceive(np.zeros((8, 8, 3), np.uint8)).objects


def test_hosted_models_give_the_same_state_and_id(worker, monkeypatch):
    hosted = make_perceiver("sam", weights=worker, crops=worker)
    monkeypatch.setattr(models, "image_model", lambda source: ColourBlind())
    local = make_perceiver("components", crops="any")
    assert hosted.spec == local.spec
    for frame in (keys_of_every_colour(), np.zeros((8, 8, 3), np.uint8)):
        assert hosted.perceive(frame) == local.perceive(frame)


def test_a_worker_that_changed_its_model_is_refused(worker):
    model = models.image_model(worker)
    model.id = "an-earlier-model"
    with pytest.raises(SchemaMismatch, match="now hosts colour-blind"):
        model.embed([keys_of_every_colour()])


def test_hosted_models_need_the_key(stand_in_worker, monkeypatch):
    monkeypatch.setenv("SETLE_WORKER_KEY", "another-key")
    with pytest.raises(Unavailable, match="key"):
        make_perceiver("sam", weights=stand_in_worker)


def test_a_worker_without_the_model_says_how_to_start_it():
    with (
        server_process(setle_command("worker", "--port", 0, "--device", "cpu", "--json")) as url,
        pytest.raises(InvalidInput, match="setle worker --sam"),
    ):
        make_perceiver("sam", weights=url)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("samm", {}, "one of tiles, components, sam"),
        ("components", {"once": True}, "no option 'once'; it has crops, once_per_episode"),
        ("components", {"once_per_episode": "no"}, "once_per_episode"),
        ("components", {"max_objects": 0}, "max_objects"),
        ("sam", {"weights": ""}, "weights"),
    ],
)
def test_refuses_bad_choices(name, options, message):
    with pytest.raises(InvalidInput, match=message):
        make_perceiver(name, **options)


def test_options_are_not_dropped_where_there_is_no_image():
    with pytest.raises(InvalidInput, match="no image perceiver"):
        make_world("CartPole-v1", None, {"crops": "any"})


def test_names_the_missing_extra():
    script = (
        "import sys; sys.modules['segment_anything'] = None; import setle_encoder.perception.pretrained.sam"
    )
    assert (
        "needs the `vision` extra"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
