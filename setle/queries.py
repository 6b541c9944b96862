"""What a caller can ask of the memory."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict, TypeVar

import msgspec
from msgspec.structs import force_setattr

from setle import checks, limits
from setle.checks import Array
from setle.errors import InvalidInput
from setle.records import Record, Window

Level = Literal["moment", "episode"]

T = TypeVar("T")


def query_of(kind: Callable[..., T], *fields: Any, **options: Any) -> T:
    """An unknown option is refused as it is over HTTP."""
    try:
        return kind(*fields, **options)
    except TypeError as error:
        raise InvalidInput(str(error)) from None


class SearchOptions(TypedDict, total=False):
    """How matches are chosen.

    k: how many. level: match single moments, or whole episodes as the paper does.
    task, success: keep only matches of this task or outcome.
    reuse: how often each episode id was matched before. A match's score drops by
    `reuse_penalty * log(1 + uses)`.
    """

    k: int
    level: Level
    task: str | None
    success: bool | None
    reuse: dict[str, float]
    reuse_penalty: float


class RecallOptions(SearchOptions, total=False):
    """What a recall brings besides its matches.

    encoder: pin a version, so that a later activation does not shift the vectors.
    max_nodes: the most candidate nodes. next_steps: how many steps follow each match.
    affordances: also bring what each action did in each local context.
    dynamics_weights, reward_weights: how much each task counts towards what actions do, and towards
    where reward lies. A task that is not named counts 0. The default is 1 for every task, or for `task`
    alone where that is set.
    """

    encoder: str | None
    max_nodes: int
    next_steps: int
    affordances: bool
    dynamics_weights: dict[str, float] | None
    reward_weights: dict[str, float] | None


class EncodeQuery(Window, frozen=True, kw_only=True):
    encoder: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder is not None:
            checks.identifier("encoder", self.encoder)


class SearchQuery(Record, frozen=True, kw_only=True):
    embedding: Array
    encoder: str
    k: int = 5
    level: Level = "moment"
    task: str | None = None
    success: bool | None = None
    reuse: dict[str, float] = msgspec.field(default_factory=dict)
    reuse_penalty: float = 0.1

    def __post_init__(self) -> None:
        force_setattr(self, "embedding", checks.vector("embedding", self.embedding))
        checks.identifier("encoder", self.encoder)
        _check_selection(self)


class RecallQuery(EncodeQuery, frozen=True, kw_only=True):
    k: int = 5
    level: Level = "moment"
    task: str | None = None
    success: bool | None = None
    reuse: dict[str, float] = msgspec.field(default_factory=dict)
    reuse_penalty: float = 0.1
    max_nodes: int = 64
    next_steps: int = 0
    affordances: bool = False
    dynamics_weights: dict[str, float] | None = None
    reward_weights: dict[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_selection(self)
        force_setattr(self, "max_nodes", checks.integer("max_nodes", self.max_nodes, 0, limits.MAX_NODES))
        force_setattr(self, "next_steps", checks.integer("next_steps", self.next_steps, 0))
        if self.k * self.next_steps > limits.MAX_NEXT_STEPS:
            expected = f"at most {limits.MAX_NEXT_STEPS} over all {self.k} matches"
            raise checks.refuse("next_steps", expected, self.next_steps)
        if self.affordances is not False:
            force_setattr(self, "affordances", checks.flag("affordances", self.affordances))
        for name in ("dynamics_weights", "reward_weights"):
            if (weights := getattr(self, name)) is not None:
                force_setattr(self, name, checks.weights(name, weights))


class RecallBatch(Record, frozen=True):
    """Several recalls, each with options of its own."""

    queries: list[RecallQuery]

    def __post_init__(self) -> None:
        if len(self.queries) > limits.MAX_RECALLS:
            raise checks.refuse("queries", f"at most {limits.MAX_RECALLS}", len(self.queries))
        asked = sum(
            query.k * (1 + query.next_steps) + query.max_nodes + query.affordances * limits.MAX_AFFORDANCES
            for query in self.queries
        )
        if asked > limits.MAX_RECALLED_ITEMS:
            expected = f"for at most {limits.MAX_RECALLED_ITEMS} matches, next steps, nodes and affordances"
            raise checks.refuse("queries", expected, asked)


Selection = SearchQuery | RecallQuery


def _check_selection(query: Selection) -> None:
    force_setattr(query, "k", checks.integer("k", query.k, 1, limits.MAX_K))
    if query.level not in ("moment", "episode"):
        raise checks.refuse("level", '"moment" or "episode"', query.level)
    _check_filters(query)
    if type(query.reuse) is not dict or query.reuse:
        force_setattr(query, "reuse", checks.weights("reuse", query.reuse))
    force_setattr(query, "reuse_penalty", checks.number("reuse_penalty", query.reuse_penalty, 0))


def _check_filters(query: "Selection | PageQuery") -> None:
    if query.task is not None:
        force_setattr(query, "task", checks.text("task", query.task))
    if query.success is not None:
        force_setattr(query, "success", checks.flag("success", query.success))


class PageOptions(TypedDict, total=False):
    """Which episodes to list. `cursor` is the `next` of the page before."""

    task: str | None
    success: bool | None
    limit: int
    cursor: int | None
    newest_first: bool


class PageQuery(Record, frozen=True, kw_only=True):
    task: str | None = None
    success: bool | None = None
    limit: int = 100
    cursor: int | None = None
    newest_first: bool = False

    def __post_init__(self) -> None:
        _check_filters(self)
        force_setattr(self, "limit", checks.integer("limit", self.limit, 1, limits.MAX_PAGE))
        force_setattr(self, "newest_first", checks.flag("newest_first", self.newest_first))
        if self.cursor is not None:
            force_setattr(self, "cursor", checks.integer("cursor", self.cursor, 0))


class Annotation(Record, frozen=True):
    """The clusters that a task belongs to, by kind: `{"dynamics": 0, "goals": 2}`."""

    task: str
    clusters: dict[str, Any]

    def __post_init__(self) -> None:
        checks.text("task", self.task)
        force_setattr(self, "clusters", checks.json_object("clusters", self.clusters))
