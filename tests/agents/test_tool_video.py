import json

import pytest
from PIL import Image
from typer.testing import CliRunner

import setle
from setle_agents.running.run import RunSettings, run
from setle_cli.main import build_app

PUSH = RunSettings("setle_agents:CreateLevelPush-v0", "random", steps=20, eval_episodes=1)


@pytest.mark.parametrize("name", ["push.gif", "push.webp"])
def test_the_command_passes_options_on_and_records_an_episode(tmp_path, name):
    options = ["inventory=5", "split=test", "max_episode_steps=3", "render_size=64"]
    arguments = ["run", PUSH.env_id, "--agent=random", "--steps=6", "--eval-episodes=0", "--seed=0", "--json"]
    arguments += [f"--memory={tmp_path / 'memory'}", f"--video={tmp_path / name}"]
    result = CliRunner().invoke(build_app(), [*arguments, *(f"--env-option={option}" for option in options)])
    assert json.loads(result.stdout)["episodes"] == 2
    with Image.open(tmp_path / name) as video:
        assert (video.n_frames, video.size) == (4, (64, 64))
    with setle.connect(tmp_path / "memory") as memory:
        assert [len(memory.get(item.id).inventory) for item in memory.episodes().episodes] == [5, 5]


@pytest.mark.parametrize(("name", "cause"), [("push.mp4", r"\.gif or \.webp"), ("none/push.gif", "folder")])
def test_a_video_that_cannot_be_written_is_refused_before_training(embedded, tmp_path, name, cause):
    with pytest.raises(setle.InvalidInput, match=cause):
        run(PUSH, embedded, video=tmp_path / name)
    assert embedded.stats().episodes == 0
