"""Keeps the graph in step with the log: turns a batch's changes into the parameters of store queries."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import msgspec

from setle import wire
from setle.limits import MAX_TEXT
from setle.records import Episode
from setle_memory.stores.base import Batch
from setle_memory.stores.changes import (
    Activated,
    Annotated,
    Deleted,
    Embedded,
    Inserted,
    Published,
    SharedNodes,
)

Row = dict[str, Any]

# Bolt sends a list number by number, which for pixels takes minutes. The `Original` node has them all.
_MOST_FEATURES_SHOWN = 512


def updates(batch: Batch, encoder: str) -> tuple[Row, list[tuple[str, Row]]]:
    """The new episodes as `store/append` takes them, and the name and parameters of each query to run next.

    `encoder` is the one that was active before the batch.
    """
    embeddings = {
        change.episode_id: {"id": change.episode_id, "encoder": encoder, "embedding": change.whole.tolist()}
        for change in batch.changes
        if isinstance(change, Embedded) and change.encoder == encoder
    }
    insertion = _Insertion()
    statements: list[tuple[str, Row]] = []
    for change in batch.changes:
        match change:
            case Inserted(episode_id):
                insertion.add(change, batch.episodes[episode_id], embeddings.pop(episode_id, {}))
            case Deleted(episode_id):
                statements.append(("delete", {"id": episode_id}))
            case Published(published):
                statements.append(("publish", {"id": published, "weights": batch.weights[published]}))
            case Activated(activated):
                statements.append(("activate", {"encoder": activated}))
            case Annotated(task, clusters):
                rows = [_cluster(kind, value) for kind, value in clusters.items()]
                statements.append(("annotate", {"task": task, "clusters": rows}))
    if embeddings:
        statements.insert(0, ("embed", {"rows": list(embeddings.values())}))
    return insertion.parameters(), statements


class _SharedRows:
    """The distinct shared nodes of one kind in a batch."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._places: dict[str, int] = {}

    def places(self, nodes: SharedNodes) -> list[int]:
        """For each occurrence in an episode, its node's index in `rows`."""
        for node_id, features in zip(nodes.ids, nodes.matrix, strict=True):
            if node_id not in self._places:
                self._places[node_id] = len(self.rows)
                self.rows.append({"id": node_id, "features": features.tolist()})
        return [self._places[nodes.ids[link]] for link in nodes.links]


class _Insertion:
    """The graph of a batch's new episodes."""

    def __init__(self) -> None:
        self.episodes: list[Row] = []
        self._objects, self._interactions = _SharedRows(), _SharedRows()
        self._contributions: Counter[tuple[int, int]] = Counter()

    def add(self, inserted: Inserted, episode: Episode, embedding: Row) -> None:
        places = self._objects.places(inserted.objects)
        objects = [
            places[start:end] for start, end in pairwise(accumulate(inserted.object_counts, initial=0))
        ]
        states = [
            {
                "features": state.features.tolist() if len(state.features) <= _MOST_FEATURES_SHOWN else None,
                "objects": own,
                "positions": state.objects.positions.tolist() if state.objects.positions.size else [],
            }
            for state, own in zip(episode.states, objects, strict=True)
        ]
        self.episodes.append(
            {
                "properties": _properties(episode) | embedding,
                "original": wire.encode(episode),
                "states": states,
                "steps": list(self._steps(inserted, episode, objects)),
            }
        )

    def _steps(self, inserted: Inserted, episode: Episode, objects: list[list[int]]) -> Iterator[Row]:
        places = self._interactions.places(inserted.interactions)
        interaction_at = dict(zip(inserted.interacting_steps, places, strict=True))
        for index, step in enumerate(episode.steps):
            participants = sorted({objects[index][participant] for participant in step.participants})
            interactions = [interaction_at[index]] if index in interaction_at else []
            self._contributions.update((part, whole) for whole in interactions for part in participants)
            yield {
                "action": step.action,
                "params": None if step.params is None else step.params.tolist(),
                "reward": step.reward,
                "changed": inserted.state_keys[index] != inserted.state_keys[index + 1],
                "participants": participants,
                "interactions": interactions,
            }

    def parameters(self) -> Row:
        return {
            "objects": self._objects.rows,
            "interactions": self._interactions.rows,
            "contributions": [
                {"object": part, "interaction": whole, "steps": steps}
                for (part, whole), steps in self._contributions.items()
            ],
            "episodes": self.episodes,
        }


def _properties(episode: Episode) -> Row:
    return {
        "id": episode.id,
        "name": f"{'success' if episode.success else 'failure'} in {len(episode.steps)} steps",
        "task": episode.task,
        "success": episode.success,
        "terminated": episode.terminated,
        "truncated": episode.truncated,
        "steps": len(episode.steps),
        "total_reward": episode.total_reward,
        "inventory": None if episode.inventory is None else list(episode.inventory),
        "metadata": _json(episode.metadata) if episode.metadata else None,
    }


def _cluster(kind: str, value: Any) -> Row:
    """Tasks with an equal value for a kind share the node. The id is a hash, as index keys are short."""
    label = value if isinstance(value, str) else _json(value)
    return {
        "id": hashlib.sha256(msgspec.json.encode([kind, value])).hexdigest(),
        "name": f"{kind} {label}"[:MAX_TEXT],
        "kind": kind,
        "value": _json(value),
    }


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
