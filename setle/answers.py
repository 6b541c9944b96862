"""What the memory answers."""

from typing import Any, Literal

from setle.capacity import UNLIMITED, Capacity
from setle.checks import Array
from setle.records import PerceiverSpec, Record
from setle.sizes import Sizes

Basis = Literal["window", "state", "context", "nearest"]
Ending = Literal["success", "failure"]
NodeKind = Literal["object", "interaction", "affordance"]
Relation = Literal["HAS_OBJECT", "TAKES_PART", "CONTRIBUTES", "PRODUCES", "INFLUENCES"]


class Receipt(Record, frozen=True):
    """An episode is durable. `created` is false when the same episode was there already."""

    id: str
    created: bool


class EpisodeSummary(Record, frozen=True):
    id: str
    task: str
    success: bool
    terminated: bool
    truncated: bool
    steps: int
    total_reward: float


class EpisodePage(Record, frozen=True):
    """Episodes in the order stored. Pass `next` as `cursor` for more; it is None on the last page."""

    episodes: list[EpisodeSummary]
    next: int | None


class Encoding(Record, frozen=True):
    """A unit-length embedding, comparable only with others from the same encoder."""

    embedding: Array
    encoder: str


class NextStep(Record, frozen=True):
    """A remembered step, the objects of the state it was taken in, and the discounted return from it on."""

    action: int | None
    params: Array | None
    reward: float
    future_return: float
    object_ids: list[str]
    positions: list[list[float]]


class Match(Record, frozen=True):
    """A remembered moment that ends at `states[step]`, or a whole episode, where `step` is its last state.

    `score` is the cosine similarity less any reuse penalty. `future_return` is the discounted return from
    that state on, or from the start for a whole episode.
    """

    episode_id: str
    step: int
    score: float
    task: str
    success: bool
    future_return: float
    next_steps: tuple[NextStep, ...] = ()


class Matches(Record, frozen=True):
    matches: list[Match]


class Edge(Record, frozen=True, gc=False):
    """How a candidate node hangs in the episode of `matches[match]`, at one step of it.

    HAS_OBJECT and INFLUENCES come from that step's state. The others lead to the node with id `target`.
    """

    relation: Relation
    match: int
    step: int
    position: list[float] | None = None
    target: str | None = None


class Node(Record, frozen=True, gc=False):
    """A node of a match that the window lacks.

    An object or interaction has its shared `features`. An affordance has `action`, `params` and `reward`.
    """

    id: str
    kind: NodeKind
    edges: list[Edge]
    features: Array | None = None
    action: int | None = None
    params: Array | None = None
    reward: float | None = None


class Evidence(Record, frozen=True):
    """What followed one action in moments like this one, under the most specific key that has seen it.

    `tried` and `changed` (the state differed afterwards) follow the dynamics weights. `failed` (the step
    terminated the episode without success) and the discounted returns follow the reward weights, and
    `judged` is the weighted count behind them. `route_return` is the best route to a termination, joined
    over episodes through equal states, or None where none is known.
    """

    action: int | None
    basis: Basis
    tried: float
    changed: float
    judged: float
    failed: float
    mean_return: float
    best_return: float
    route_return: float | None


class Affordance(Record, frozen=True, gc=False):
    """One outcome of an action in a local context, which is a tuple of object ids.

    `count` follows the dynamics weights. `judged` counts the same steps under the reward weights, and
    `mean_return` is their mean discounted return. Where the step terminated its episode, `episode_ids`
    holds the latest 64 such episodes.
    """

    context: tuple[str, ...]
    action: int | None
    next_context: tuple[str, ...]
    changed: bool
    ending: Ending | None
    count: float
    judged: float
    mean_return: float
    episode_ids: tuple[str, ...] = ()


class Affordances(Record, frozen=True):
    """Outcomes of actions in local contexts, and the features of each object that they name."""

    outcomes: list[Affordance]
    objects: dict[str, Array]


class Recall(Record, frozen=True):
    embedding: Array
    encoder: str
    matches: list[Match]
    nodes: list[Node]
    evidence: list[Evidence]
    affordances: Affordances | None = None


class Stats(Record, frozen=True):
    episodes: int
    successes: int
    steps: int
    moments: int
    objects: int
    interactions: int
    tasks: int
    encoder: str
    sizes: Sizes
    perceiver: PerceiverSpec | None
    capacity: Capacity = UNLIMITED


class EncoderInfo(Record, frozen=True):
    """`previous` marks the version that was active before the present one, which a roll-back returns to.

    A version is `pinnable` once it has been active.
    """

    id: str
    active: bool
    metadata: dict[str, Any]
    previous: bool = False
    pinnable: bool = False


class TaskInfo(Record, frozen=True):
    task: str
    episodes: int
    successes: int
    clusters: dict[str, Any]


class Failure(Record, frozen=True):
    """The body of an error answer: the class in `setle.errors`, and its message."""

    error: str
    detail: str
