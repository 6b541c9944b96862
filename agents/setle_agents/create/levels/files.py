"""Levels in CREATE's JSON format."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from setle import checks, limits
from setle.errors import InvalidInput
from setle_agents.create import parts
from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.levels.fields import MAX_ITEMS, Fields, at, expected, pair
from setle_agents.create.levels.level import Level, Noise, Placed
from setle_agents.create.levels.objects import OBJECTS, SIZE
from setle_agents.create.parts import Part

MAX_FILE_BYTES = 256 * 2**10
_REWARD = (-1e6, 1e6)

LevelSource = Level | str | os.PathLike[str] | Mapping[str, Any]


def load_level(source: LevelSource | None) -> Level:
    """A built-in level's name, the path of a level file, or the same content as a mapping."""
    if isinstance(source, Level):
        return source
    if isinstance(source, str) and source in LEVELS:
        return LEVELS[source]
    if not isinstance(source, str | os.PathLike | Mapping):
        raise checks.refuse("level", "a built-in level's name, the path of a level file or a mapping", source)
    try:
        return _level(Fields(source if isinstance(source, Mapping) else _read(Path(source))))
    except InvalidInput as error:
        where = "Level" if isinstance(source, Mapping) else f"Level file {os.fspath(source)}"
        raise InvalidInput(f"{where}: {error}") from None


def _read(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InvalidInput(f"cannot be read ({cause}). The built-in levels are {', '.join(LEVELS)}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InvalidInput(f"is larger than the limit of {MAX_FILE_BYTES} bytes")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except InvalidInput:
        raise
    except UnicodeDecodeError as error:
        raise InvalidInput(f"is not Unicode text ({error}). Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InvalidInput(f"`{key[:64]}`: this key appears twice in one object")
        found[key] = value
    return found


def _level(fields: Fields) -> Level:
    name = fields.text("name")
    labelled = [_object(Fields(source, path)) for path, source in fields.items("env", required=True)]
    fields.text("reward", "sparse", among=["sparse"])
    level = Level(
        name,
        target=fields.point("target"),
        goal=fields.point("goal"),
        objects=tuple(placed for _, placed in labelled),
        noise=_noise(fields, [label for label, _ in labelled]),
        target_part=_target(fields),
        goal_part=_goal(fields),
        target_subgoals=fields.points("target_sec_goals"),
        marker_subgoals=fields.points("marker_sec_goals"),
        has_marker=fields.text("lvl_type", "plain", among=["marker", "plain"]) == "marker",
        marker_must_hit=fields.flag("marker_must_hit"),
        has_boundary=fields.flag("place_walls"),
        # The format's limit is the last step that does not end the episode.
        max_steps=fields.integer("max_num_steps", 30, 0, limits.MAX_STEPS - 1) + 1,
        tool_spacing=fields.number("overlap_thresh", 0.3, 0, 3),
        arming_reward=fields.number("target_reward", 1, *_REWARD),
        subgoal_reward=fields.number("sec_goal_reward", 2, *_REWARD),
    )
    fields.finish()
    _check_marker(level)
    return level


def _object(fields: Fields) -> tuple[str, Placed]:
    """The label that the object answers to in `rnd`, and the object."""
    label = fields.text("name", among=OBJECTS)
    placed = Placed(OBJECTS[label](fields), fields.point("pos"))
    fields.colour(None)  # any object may have one, though a picture keeps its own
    number = fields.integer("id", 0, -(10**9), 10**9)
    fields.finish()
    return f"{label}:{number}" if "id" in fields.source else label, placed


def _noise(fields: Fields, labels: list[str]) -> tuple[Noise, ...]:
    with fields.value("rnd", {}) as entries:
        if not isinstance(entries, Mapping) or len(entries) > MAX_ITEMS:
            raise expected(f"a JSON object of at most {MAX_ITEMS} keys", entries)
    movable: list[tuple[str | int, str]] = [("target", "target"), ("goal", "goal"), *enumerate(labels)]
    noise = []
    for key, source in entries.items():
        with at(f"rnd.{str(key)[:64]}"):
            offset = pair(source, draws=True)
        names = {name.strip() for name in str(key).split(",")}
        if moves := tuple(thing for thing, label in movable if label in names):
            noise.append(Noise(moves, offset))
    return tuple(noise)


def _target(fields: Fields) -> Part:
    part = parts.BASKETBALL if fields.flag("ball_is_basket") else parts.TARGET
    return part._replace(radius=fields.number("target_ball_radius", part.radius, *SIZE))


def _goal(fields: Fields) -> Part:
    is_ball, is_basket = fields.flag("moving_goal"), fields.flag("goal_is_basket")
    if is_ball and is_basket:
        raise InvalidInput("`moving_goal`: the goal cannot be a ball when `goal_is_basket` is set")
    return parts.GOAL_BALL if is_ball else parts.GOAL_BASKET if is_basket else parts.GOAL_STAR


def _check_marker(level: Level) -> None:
    if level.has_marker and not (level.objects and level.objects[0].part.form in parts.BALLS):
        raise InvalidInput("`env[0]`: the first object of a marker level must be a `marker_ball` or a `ball`")
    if not level.has_marker and (level.marker_subgoals or level.marker_must_hit):
        key = "marker_sec_goals" if level.marker_subgoals else "marker_must_hit"
        raise InvalidInput(f'`{key}`: this needs a marker. Set `lvl_type` to "marker"')
