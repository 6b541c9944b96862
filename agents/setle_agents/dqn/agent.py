"""SETLE's agent in all five regimes: Algorithm 1, with Algorithms 2 and 3 on the way to the Q-network."""

import functools
from typing import Any

import msgspec
import numpy as np
import torch

from setle import Episode, Memory, Recall
from setle.queries import RecallOptions
from setle.sizes import Sizes
from setle_agents.agent import Situation, Snapshot
from setle_agents.dqn.actions import Actions
from setle_agents.dqn.evidence import evidence_of
from setle_agents.dqn.graphs import Graphs
from setle_agents.dqn.learning import DoubleDqn, Transitions
from setle_agents.dqn.metrics import Metrics
from setle_agents.dqn.network import Inputs, QNetwork
from setle_agents.dqn.replay import Replay
from setle_agents.dqn.senses import Pixels, Senses, Vectors, shows_picture
from setle_agents.dqn.settings import SMALLEST_REPLAY, DqnSettings
from setle_agents.environments.world import World
from setle_encoder.hosting import EncoderRef
from setle_encoder.set_encoder import weights
from setle_encoder.set_encoder.features import AnyArray

# The counts travel with every request, so only the episodes that were matched last are penalised.
_PENALISED_EPISODES = 64


class _Progress(msgspec.Struct):
    """`encoder` is the version that recalls are pinned to, and that the policy's own copy started from."""

    encoder: str
    sizes: Sizes
    steps: int = 0
    reuse: dict[str, float] = {}
    metrics: Metrics = msgspec.field(default_factory=Metrics)


class DqnAgent:
    def __init__(self, world: World, memory: Memory, rng: np.random.Generator, settings: DqnSettings) -> None:
        self.settings = settings
        self.replay = Replay(settings.replay_size)
        self._actions = Actions(world)
        self._world = world
        self._memory = memory
        self._rng = rng
        self._unlearned = Replay(SMALLEST_REPLAY)  # evaluation's states, which nothing is drawn from
        self._sees_pictures = shows_picture(world.env.observation_space)
        stats = memory.stats()
        of_steps = Sizes(params=self._actions.position_size or None, interaction=world.interaction_size)
        self._progress = _Progress(stats.encoder, stats.sizes.merge(of_steps))
        self._built = False

    def _build(self) -> None:
        """Once the sizes are known: from the first state, or from a checkpoint."""
        self._senses = self._make_senses()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self._rng.integers(2**63))
            self.learner = DoubleDqn(QNetwork(self._senses, self._actions, self.settings), self.settings)
        self._built = True

    def _make_senses(self) -> Senses:
        encoder, sizes = self._progress.encoder, self._progress.sizes
        if self.settings.graph:
            fetch = functools.partial(self._memory.encoders.fetch, encoder)
            return Graphs(*weights.resolve(EncoderRef(encoder, sizes, fetch)), self.settings)
        return Pixels(self.settings.frame_side) if self._sees_pictures else Vectors(sizes.state or 0)

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._task = self._world.task_of(observation)
        self._learning = learning
        self._time = 0

    def request(self) -> RecallOptions | None:
        """Algorithm 2, lines 1-6: the last 4 states against whole episodes, and the nodes that they lack."""
        settings = self.settings
        if not (settings.enriches or settings.evidence):
            return None
        return {
            "level": "episode",
            "k": settings.top_k,
            "max_nodes": settings.candidates if settings.enriches else 0,
            "encoder": self._progress.encoder,
            "reuse": self._progress.reuse,
            "reuse_penalty": settings.reuse_penalty,
            "reward_weights": {self._task: 1.0},  # another task's routes lead to its goal
        }

    def act(self, situation: Situation) -> Any:
        """Algorithm 1, lines 9-14. Evaluation is greedy."""
        if not self._built:
            self._progress.sizes = self._progress.sizes.admit(situation.window)
            self._build()
        self._observe(situation, terminated=False)
        actions, rng = self._actions, self._rng
        if not self._learning:
            return actions.of(*self._greedy(self._unlearned)[:2])
        self._progress.metrics.close_if_due(self._progress.steps, self._epsilon)
        if situation.recall:
            self._count(situation.recall)
        if rng.random() < self._epsilon:
            return actions.of(int(rng.integers(actions.slots)), rng.uniform(-1, 1, actions.position_size))
        slot, position, spread = self._greedy(self.replay)
        # Without noise, the position head would never see a better place close to its own.
        return actions.of(slot, rng.normal(position, spread))

    def arrive(self, situation: Situation, *, terminated: bool) -> None:
        self._observe(situation, terminated=terminated)
        self.replay.close_episode(self.settings.discount)

    def finish(self, episode: Episode) -> None:
        if self._learning:
            self._progress.metrics.episode(episode)

    @property
    def _epsilon(self) -> float:
        return self.settings.epsilon(self._progress.steps)

    def _greedy(self, replay: Replay) -> tuple[int, AnyArray, AnyArray]:
        """The best slot, with its position and the spread of that."""
        inputs = self._inputs(replay, replay.newest)
        with torch.inference_mode():
            values, positions, spreads = self.learner.online(inputs)
            slot = int(values.argmax())
            if positions is None:
                return slot, np.empty(0), np.empty(0)
            return slot, positions[0, slot].numpy(), spreads[0, slot].numpy()

    def _count(self, recall: Recall) -> None:
        """The matching penalty of 5.3.1 grows with each match of an episode."""
        self._progress.metrics.recall(recall)
        if self.settings.reuse_penalty:
            reuse = self._progress.reuse
            for match in recall.matches:
                reuse[match.episode_id] = reuse.pop(match.episode_id, 0) + 1.0
            self._progress.reuse = dict(list(reuse.items())[-_PENALISED_EPISODES:])

    def _observe(self, situation: Situation, *, terminated: bool) -> None:
        """Algorithm 1, lines 16-19, for the step that led here."""
        actions, steps = self._actions, situation.window.steps
        state, objects = self._senses.record(situation)
        inventory = actions.inventory(situation.observation)
        row = {
            **state,
            "inventory": inventory,
            "tool": np.array((steps[-1].action or 0) - actions.first_id if steps else 0),
            "placed_at": actions.position_of(steps[-1].params if steps else None),
            "reward": np.array(steps[-1].reward if steps else 0, np.float32),
            "terminated": np.array(terminated),
        }
        if self.settings.evidence:
            row["evidence"] = evidence_of(situation.recall, inventory + actions.first_id).astype(np.float16)
        (self.replay if self._learning else self._unlearned).add(self._time, row, objects)
        self._time += 1
        if self._learning and steps:
            self._progress.steps += 1
            self._progress.metrics.step(steps[-1].reward)
            self._learn_if_due()

    def _learn_if_due(self) -> None:
        settings, steps = self.settings, self._progress.steps
        if steps >= settings.learning_starts and steps % settings.train_every == 0:
            batch = self.transitions(self.replay.sample(self._rng, settings.batch_size))
            self._progress.metrics.now.updates.append(self.learner.update(batch))
        if not settings.soft_update and steps % settings.target_every == 0:
            self.learner.move_target(1.0)

    def transitions(self, rows: AnyArray) -> Transitions:
        """Those that end at these rows of the replay. The memory is not asked again."""
        states = self.replay.states
        slots = (states.take("inventory", rows - 1) == states.take("tool", rows)[:, None]).argmax(1)
        return Transitions(
            before=self._inputs(self.replay, rows - 1),
            slots=torch.from_numpy(slots),
            positions=states.tensor("placed_at", rows),
            rewards=states.tensor("reward", rows),
            terminated=states.tensor("terminated", rows),
            followed=states.tensor("followed", rows),
            after=self._inputs(self.replay, rows),
        )

    def _inputs(self, replay: Replay, rows: AnyArray) -> Inputs:
        evidence = replay.states.tensor("evidence", rows) if self.settings.evidence else None
        return Inputs(self._senses.batch(replay, rows), replay.states.tensor("inventory", rows), evidence)

    def metrics(self) -> list[dict[str, float]]:
        return self._progress.metrics.rows(self._progress.steps, self._epsilon)

    def snapshot(self) -> Snapshot:
        own = Snapshot({}, msgspec.to_builtins(self._progress))
        return Snapshot.of(progress=own, learner=self.learner.snapshot(), replay=self.replay.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        self._progress = msgspec.convert(snapshot.part("progress").values, _Progress)
        self._build()
        self.learner.restore(snapshot.part("learner"))
        self.replay.restore(snapshot.part("replay"))
