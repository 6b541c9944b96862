"""The metrics of SETLE 5.3, for each stretch of training."""

import statistics
from typing import Any

import msgspec

from setle import Episode, Recall
from setle_agents.dqn.learning import Update

STRETCH = 500


class _Stretch(msgspec.Struct):
    steps: int = 0
    reward: float = 0.0
    enriched: int = 0
    matches: list[str] = []
    successes: list[bool] = []
    rewards_an_episode: list[int] = []
    updates: list[Update] = []


class Metrics(msgspec.Struct):
    """A row leaves out what its stretch had nothing to measure on."""

    closed: list[dict[str, int | float]] = []  # with `int`, a count read from a checkpoint stays one
    now: _Stretch = msgspec.field(default_factory=_Stretch)

    def step(self, reward: float) -> None:
        self.now.steps += 1
        self.now.reward += reward

    def recall(self, recall: Recall) -> None:
        self.now.enriched += bool(recall.nodes)
        self.now.matches += [match.episode_id for match in recall.matches]

    def episode(self, episode: Episode) -> None:
        self.now.successes.append(episode.success)
        self.now.rewards_an_episode.append(sum(step.reward > 0 for step in episode.steps))

    def close_if_due(self, env_steps: int, epsilon: float) -> None:
        if self.now.steps >= STRETCH:
            self.closed, self.now = self.rows(env_steps, epsilon), _Stretch()

    def rows(self, env_steps: int, epsilon: float) -> list[dict[str, float]]:
        """With the stretch under way as the last."""
        now = self.now
        if not now.steps:
            return self.closed
        samples: dict[str, list[Any]] = {
            "success_rate": now.successes,
            "reward_frequency": now.rewards_an_episode,
            **{name: [getattr(update, name) for update in now.updates] for name in Update._fields},
        }
        row = {"env_steps": env_steps, "epsilon": epsilon, "reward_per_step": now.reward / now.steps}
        row |= {
            name: statistics.fmean(values)
            for name, values in samples.items()
            if values and None not in values
        }
        if now.updates:
            row["q_variance"] += statistics.pvariance(
                [update.q_mean for update in now.updates]
            )  # between batches
            row["peak_loss"] = max(
                update.discrete_loss + (update.position_loss or 0) for update in now.updates
            )
        row["enrichment_frequency"] = now.enriched / now.steps
        if now.matches:
            row["match_diversity"] = len(set(now.matches)) / len(now.matches)
        return [*self.closed, row]
