"""Damage what recall answers, to show how much of an agent's skill comes from it."""

from collections import deque
from typing import Any, Unpack, cast

import numpy as np
from msgspec.structs import replace

from setle import Affordances, Episode, EpisodePage, Memory, Recall, Step, checks
from setle.memory import WindowLike
from setle.queries import PageOptions, RecallOptions

ABLATIONS = {
    "emptied": "recalls and lists of episodes answer as an empty memory would",
    "shuffled": "recalls answer for an earlier moment, and affordances and episodes name the wrong objects or tools",
    "no-evidence": "matches and nodes stay; evidence and affordances are removed",
    "no-matches": "only the matches are removed, and with them the steps that followed",
    "no-affordances": "only the affordances are removed",
    "no-routes": "only the evidence for each action is removed",
    "unweighted": "the task weights are dropped from each request, so that every task counts alike",
}


class _Ablated:
    def __init__(self, memory: Memory, ablation: str, rng: np.random.Generator) -> None:
        self._memory = memory
        self._ablation = ablation
        self._rng = rng
        self._earlier: deque[Recall] = deque(maxlen=1000)
        self._interactions: deque[Step] = deque(maxlen=1000)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._memory, name)

    def episodes(self, **options: Unpack[PageOptions]) -> EpisodePage:
        return EpisodePage([], None) if self._ablation == "emptied" else self._memory.episodes(**options)

    def get(self, episode_id: str) -> Episode:
        episode = self._memory.get(episode_id)
        if self._ablation != "shuffled":
            return episode
        return replace(episode, steps=[self._with_another_tool(step) for step in episode.steps])

    def _with_another_tool(self, step: Step) -> Step:
        if step.interaction is None:
            return step
        self._interactions.append(step)
        other = self._interactions[self._rng.integers(len(self._interactions))]
        return replace(step, action=other.action, interaction=other.interaction)

    def recall(self, window: WindowLike, **options: Unpack[RecallOptions]) -> Recall:
        if self._ablation == "unweighted":
            options["dynamics_weights"] = options["reward_weights"] = None
            return self._memory.recall(window, **options)
        true = self._memory.recall(window, **options)
        match self._ablation:
            case "emptied":
                return Recall(true.embedding, true.encoder, [], [], [])
            case "no-evidence":
                return replace(true, evidence=[], affordances=None)
            case "no-matches":
                return replace(true, matches=[])
            case "no-affordances":
                return replace(true, affordances=None)
            case "no-routes":
                return replace(true, evidence=[])
        self._earlier.append(replace(true, affordances=None))
        other = self._earlier[self._rng.integers(len(self._earlier))]
        return replace(other, embedding=true.embedding, affordances=self._misnamed(true.affordances))

    def _misnamed(self, affordances: Affordances | None) -> Affordances | None:
        if affordances is None:
            return None
        names = list(affordances.objects)
        self._rng.shuffle(names)
        return Affordances(affordances.outcomes, dict(zip(names, affordances.objects.values(), strict=True)))


def ablate(memory: Memory, ablation: str, rng: np.random.Generator) -> Memory:
    if ablation not in ABLATIONS:
        raise checks.refuse("ablation", f"one of {', '.join(ABLATIONS)}", ablation)
    return cast(Memory, _Ablated(memory, ablation, rng))
