"""From a perceiver's pictures to the stored episode."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

import setle
from setle import Episode, Objects, PerceiverSpec, State, Step, Thumbnail, WorkingMemory, wire
from setle.thumbnails import png_of
from setle_agents.environments.catalogue import make_world
from setle_encoder.perception.segments import Look
from setle_memory.core.keys import fingerprint
from setle_memory.transfer import export_memory, import_memory
from tests.support.episodes import json_episode, random_episode

RED = np.full((4, 4, 3), (255, 0, 0), np.uint8)


def pixels_of(thumbnail):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(thumbnail.png))))


def illustrated(seed=1):
    return random_episode(seed, thumbnails=[Thumbnail(2, 1, png_of(RED))])


class Shades:
    """An observation lists numbers. Each is an object, pictured in that shade of grey."""

    spec = PerceiverSpec("shades", object_threshold=1.0)

    def reset(self):
        pass

    def perceive(self, observation):
        self._pictures = [np.full((200, 100), number, np.uint8) if number else None for number in observation]
        return State([0], Objects(np.eye(100)[observation]))

    def thumbnails(self):
        return self._pictures


def play(working, observations):
    working.begin(observations[0])
    for observation in observations[1:]:
        working.advance(0, 0.0, observation, {})
    return working.finish(task="task", success=True, terminated=True, truncated=False)


@pytest.fixture
def working():
    return WorkingMemory(Shades(), lambda transition: Step(action=0, reward=0))


def test_each_distinct_object_is_pictured_at_its_first_sight_however_late(working):
    for _ in range(2):
        episode = play(working, [[5, 0, 5], [], *[[7, 5]] * 300, [5, 9]])
        seen = [(item.state, item.object, pixels_of(item)[0, 0]) for item in episode.thumbnails]
        assert seen == [(0, 0, 5), (2, 0, 7), (302, 1, 9)]
    assert pixels_of(episode.thumbnails[0]).shape == (64, 32)


def test_an_episode_of_many_objects_keeps_the_first_64(working):
    episode = play(working, [[number] for number in range(1, 100)])
    assert [item.state for item in episode.thumbnails] == list(range(64))


@pytest.mark.parametrize("picture", [RED / 255, RED[..., :2], RED[:0], "key.png"])
def test_a_picture_that_is_no_image_is_named(picture):
    with pytest.raises(setle.InvalidInput, match="`thumbnail` must be a uint8 image"):
        png_of(picture)


def test_the_manual_s_perceiver_stores_thumbnails(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "explorer.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    with setle.connect("my-memory", "quarters") as memory:
        (summary,) = setle.all_episodes(memory)
        assert pixels_of(memory.get(summary.id).thumbnails[0]).shape == (28, 28, 3)


def first_steps(env_id):
    world = make_world(env_id)
    working = WorkingMemory(world.perceiver, world.read_step)
    world.env.action_space.seed(0)
    observations = [world.env.reset(seed=0)[0]]
    working.begin(observations[0])
    for action in [world.env.action_space.sample() for _ in range(2)]:
        observation, reward, _, _, info = world.env.step(action)
        working.advance(action, reward, observation, info)
        observations.append(observation)
    return working.finish(task="task", success=False, terminated=False, truncated=True), observations


def test_minigrid_thumbnails_are_the_tiles_that_were_seen():
    episode, observations = first_steps("MiniGrid-DoorKey-5x5-v0")
    assert len(episode.thumbnails) >= 4
    for item in episode.thumbnails:
        x, y = episode.states[item.state].objects.positions[item.object].astype(int)
        tile = observations[item.state]["image"].reshape(7, 8, 7, 8, 3)[6 - y, :, x + 3]
        assert np.array_equal(pixels_of(item), tile)


def test_create_thumbnails_show_their_object_alone():
    episode, _ = first_steps("setle_agents:CreateLevelPush-v0")
    assert len(episode.thumbnails) >= 3
    for item in episode.thumbnails:
        pixels = pixels_of(item)
        paint = pixels[pixels[..., 3] == 255, :3].mean(axis=0)
        look = Look.of(episode.states[item.state].objects.features[item.object])
        assert paint == pytest.approx(look.colour, abs=10)


def test_thumbnails_come_back_from_every_store(memory):
    memory.add(illustrated(1))
    memory.add(json.loads(wire.encode(illustrated(2), wire.JSON)))
    assert [memory.get("ep-1"), memory.get("ep-2")] == [illustrated(1), illustrated(2)]
    assert not memory.add(random_episode(1)).created


def test_thumbnails_move_with_an_export(tmp_path):
    with setle.connect(tmp_path / "from") as memory:
        memory.add(illustrated())
    export_memory(str(tmp_path / "from"), file := io.BytesIO(), None)
    import_memory(io.BytesIO(file.getvalue()), str(tmp_path / "to"), None)
    with setle.connect(tmp_path / "to") as memory:
        assert memory.get("ep-1") == illustrated()


def test_thumbnails_leave_stored_fingerprints_as_they_were():
    episode = wire.as_record(json_episode(), Episode)
    assert b"thumbnails" not in wire.encode(episode)
    assert (
        fingerprint(replace(episode, thumbnails=[Thumbnail(0, 0, png_of(RED))]))
        == "74b842ce74bb3fffd033e2a140c26861"
    )


def saved(image, kind="PNG", padding=b""):
    file = io.BytesIO()
    Image.fromarray(image).save(file, kind)
    return base64.b64encode(file.getvalue() + padding).decode()


@pytest.mark.parametrize(
    "changed",
    [
        {"png": base64.b64encode(b"<svg xmlns='http://www.w3.org/2000/svg'></svg>").decode()},
        {"png": saved(RED, "GIF")},
        {"png": saved(np.zeros((65, 1), np.uint8))},
        {"png": saved(RED, padding=bytes(30_000))},
        {"png": saved(RED) + '"><b>'},
        {"png": ""},
        {"png": "鍵"},
        {"state": 2},
        {"state": 1},
        {"object": -1},
    ],
    ids=lambda changed: str(changed)[:30],
)
def test_only_a_small_png_of_a_real_object_is_accepted(changed):
    thumbnail = {"state": 0, "object": 0, "png": saved(RED)}
    assert wire.as_record(json_episode() | {"thumbnails": [thumbnail]}, Episode).thumbnails
    with pytest.raises(setle.InvalidInput, match="thumbnails"):
        wire.as_record(json_episode() | {"thumbnails": [thumbnail | changed]}, Episode)


def test_too_many_thumbnails_are_refused():
    with pytest.raises(setle.InvalidInput, match="at most 64 an episode"):
        random_episode(1, thumbnails=illustrated().thumbnails * 65)
