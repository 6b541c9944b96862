"""Read a grid from TOML. An error names the key at fault."""

import difflib
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from setle import InvalidInput, checks
from setle_agents.registry import AGENTS
from setle_agents.running.ablations import ABLATIONS
from setle_agents.running.run import RunSettings
from setle_encoder.perception.registry import PERCEIVERS

MAX_FILE_BYTES = 2**20
MAX_RUNS = 10_000

_TYPES = {field.name: field.type for field in msgspec.structs.fields(RunSettings)}
_SHARED = [name for name in _TYPES if name not in ("env_id", "seed")]
# A report names a run after its agent, so a task may not swap that agent for another.
_OF_A_TASK = ["label", *(name for name in _SHARED if name not in ("agent", "ablation"))]
_CHOICES: dict[str, Collection[str]] = {"agent": AGENTS, "ablation": ABLATIONS, "perceiver": PERCEIVERS}


class Entry(NamedTuple):
    """A task or an agent. `key` is its place in the file, and `settings` are fields of `RunSettings`."""

    key: str
    label: str
    settings: dict[str, Any]
    pretrain: tuple["Entry", ...] = ()


class Grid(NamedTuple):
    title: str
    seeds: list[int]
    defaults: dict[str, Any]
    tasks: list[Entry]
    agents: list[Entry]


def read_grid(path: Path) -> Grid:
    top = _table("", _parse(path), ("title", "seeds", "defaults", "tasks", "agents"))
    grid = Grid(
        checks.text("title", top.get("title", path.stem)),
        _seeds(top.get("seeds", 5)),
        _settings("defaults", _table("defaults", top.get("defaults", {}), _SHARED)),
        [_task(key, item, _OF_A_TASK) for key, item in _items("tasks", top.get("tasks"))],
        [_agent(key, item) for key, item in _items("agents", top.get("agents", [{}]))],
    )
    if (runs := len(grid.seeds) * len(grid.tasks) * len(grid.agents)) > MAX_RUNS:
        raise InvalidInput(f"`tasks` x `agents` x `seeds` makes {runs:,} runs; the limit is {MAX_RUNS:,}")
    agents = [agent._replace(label=agent.label or _agent_label(grid, agent)) for agent in grid.agents]
    return grid._replace(tasks=_distinct(grid.tasks), agents=_distinct(agents))


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot be read ({error.strerror})") from None
    if len(content) > MAX_FILE_BYTES:
        raise InvalidInput(f"is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"is not UTF-8 text ({error}). Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"is not valid TOML: {error}") from None


def _table(key: str, value: Any, allowed: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise checks.refuse(key, "a table", value)
    for name in value:
        if name not in allowed:
            hint = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(name, allowed, 1))
            place = f"{key}.{name}" if key else name
            raise InvalidInput(f"`{place}` is not a known key.{hint} The keys here are {', '.join(allowed)}")
    return value


def _items(key: str, value: Any) -> list[tuple[str, Any]]:
    if not isinstance(value, list) or not value:
        raise checks.refuse(key, "a list of at least one entry", value)
    return [(f"{key}[{index}]", item) for index, item in enumerate(value)]


def _seeds(value: Any) -> list[int]:
    if not isinstance(value, list):
        return list(range(checks.integer("seeds", value, 1, MAX_RUNS)))
    seeds = [checks.integer(key, seed, 0) for key, seed in _items("seeds", value)]
    if repeated := [seed for seed, count in Counter(seeds).items() if count > 1]:
        raise InvalidInput(f"`seeds` has {repeated[0]} more than once")
    return seeds


def _settings(key: str, table: Mapping[str, Any]) -> dict[str, Any]:
    settings = {}
    for name in (name for name in table if name in _TYPES):
        try:
            value = msgspec.convert(table[name], _TYPES[name])
        except msgspec.ValidationError as error:
            raise InvalidInput(f"`{key}.{name}` is wrong: {error}") from None
        if name in _CHOICES and value not in _CHOICES[name]:
            raise checks.refuse(f"{key}.{name}", f"one of {', '.join(_CHOICES[name])}", value)
        settings[name] = checks.json_object(f"{key}.{name}", value) if isinstance(value, dict) else value
    return settings


def _task(key: str, value: Any, keys: Collection[str] = _SHARED) -> Entry:
    table = _table(key, {"env_id": value} if isinstance(value, str) else value, ("env_id", *keys))
    if "env_id" not in table:
        raise InvalidInput(f"`{key}.env_id` is missing")
    env_id = checks.text(f"{key}.env_id", table["env_id"])
    return Entry(key, _label(key, table) or env_id, _settings(key, table))


def _agent(key: str, value: Any) -> Entry:
    table = _table(
        key, {"agent": value} if isinstance(value, str) else value, ("label", "pretrain", *_SHARED)
    )
    stages = _items(f"{key}.pretrain", table["pretrain"]) if "pretrain" in table else []
    return Entry(key, _label(key, table), _settings(key, table), tuple(_task(*stage) for stage in stages))


def _label(key: str, table: Mapping[str, Any]) -> str:
    if "label" not in table:
        return ""
    label = checks.text(f"{key}.label", table["label"])
    if not label.strip() or any(unicodedata.category(letter) in ("Cc", "Zl", "Zp") for letter in label):
        raise checks.refuse(f"{key}.label", "one line of visible text", label)
    return label


def _agent_label(grid: Grid, agent: Entry) -> str:
    settings = RunSettings("", **{**grid.defaults, **agent.settings})
    stages = [f"after {stage.label}" for stage in agent.pretrain]
    return ", ".join(filter(None, [settings.agent, settings.ablation, *stages]))


def _distinct(entries: list[Entry]) -> list[Entry]:
    first: dict[str, str] = {}
    for entry in entries:
        if (other := first.setdefault(entry.label, entry.key)) != entry.key:
            raise InvalidInput(
                f"`{entry.key}` and `{other}` are both called {entry.label!r}. Give one a `label`"
            )
    return entries
