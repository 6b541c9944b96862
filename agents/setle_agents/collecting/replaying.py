"""Recordings as episodes, seen by any perceiver: the policy need not share the memory's."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from setle import Episode, SetleError, wire
from setle_agents.agent import Situation
from setle_agents.collecting.playing import Recording, Recordings
from setle_agents.environments.catalogue import make_world
from setle_agents.running.loop import EpisodeLoop


class _Script:
    def __init__(self, recording: Recording) -> None:
        self._actions = iter(recording.actions)

    def begin(self, observation: Any, *, learning: bool) -> None:
        pass

    def request(self) -> None:
        return None

    def act(self, situation: Situation) -> Any:
        return next(self._actions)

    def finish(self, episode: Episode) -> None:
        self.episode = episode


def replay(recordings: Recordings, perceiver: str | None = None) -> Iterator[Episode]:
    """Ids follow from the content, so collecting the same episodes again stores nothing twice."""
    world = make_world(recordings.env_id, perceiver)
    with contextlib.closing(world.env):
        for recording in recordings.kept:
            script = _Script(recording)
            loop = EpisodeLoop(world, script, None)
            played = loop.play(recording.seed, learning=False, most_steps=len(recording.actions))
            if (played.success, played.steps) != (recording.success, len(recording.actions)):
                raise SetleError(f"{recordings.env_id} gave another episode for the same seed and actions")
            episode = replace(
                script.episode, id="collected", metadata=script.episode.metadata | {"seed": recording.seed}
            )
            digest = hashlib.sha256(wire.encode(episode.without_thumbnails())).hexdigest()
            yield replace(episode, id=f"collected-{digest[:24]}")
