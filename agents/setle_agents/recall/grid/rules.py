"""What each action is expected to do in each context, from the memory's affordances."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from setle import Affordances
from setle.answers import Ending as Outcome
from setle_agents.recall.grid.endings import Ending
from setle_agents.recall.grid.geometry import STILL, Pose
from setle_agents.recall.grid.view import Context, Kinds

_LOOK_ALIKE = 0.85
# A move through bare space changes nothing in view, so a move that works need not always show.
_MOVES_SHOW = 0.2
_RARE = 0.15
_PRIOR_WEIGHT = 0.3
# How much use an effect is, where 1 is for one that reward has followed.
_ENDS_WELL = 4.0
_NEVER_PAID = 0.3


@dataclass
class _Trials:
    """Everything known of one action in one context."""

    count: float = 0.0
    changed: float = 0.0
    paid: bool = False
    results: defaultdict[Context, float] = field(default_factory=lambda: defaultdict(float))
    continued: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    ended: dict[int | None, Ending] = field(default_factory=dict)

    def judge(
        self, arrival: int, outcome: Outcome | None, weight: float, episode_ids: Iterable[str] = ()
    ) -> None:
        """`ended` is kept by the kind in reach after the step, and under None for all of them."""
        if outcome is None:
            self.continued[arrival] += weight
        elif weight:
            for key in (arrival, None):
                self.ended.setdefault(key, Ending()).count(outcome == "success", weight, episode_ids)

    @property
    def result(self) -> Context | None:
        return max(self.results, key=self.results.__getitem__, default=None)

    def ending(self, arrival: int | None) -> Ending | None:
        """How the episode would end, if at all. Where that varies, the kind then in reach tells cases apart."""
        overall = self.ended.get(None)
        if overall and sum(self.continued.values()) < _RARE * overall.weight:
            return overall
        if arrival is None or (ending := self.ended.get(arrival)) is None:
            return None
        return ending if ending.weight > _RARE * self.continued[arrival] else None


class Rule(NamedTuple):
    """An action that does something: moves, turns the context into `result`, or can end the episode."""

    action: int
    motion: Pose
    result: Context | None
    trials_with_endings: _Trials | None


class Options(NamedTuple):
    """`untried` pairs each action that has not been tried here with its promise."""

    rules: list[Rule]
    untried: list[tuple[float, int]]


class Rules:
    def __init__(self, actions: Sequence[int], kinds: Kinds, motions: Mapping[int, Pose]) -> None:
        self._actions = actions
        self._kinds = kinds
        self._motions = motions
        self._trials: dict[int, dict[Context, _Trials]] = {action: {} for action in actions}
        self._options: dict[tuple[int | None, int], Options] = {}
        self._rewarding: set[int] = set()
        self.knows_success = False

    def remember(self, affordances: Affordances) -> None:
        kind = {node: self._kinds.of(vector) for node, vector in affordances.objects.items()}
        for item in affordances.outcomes:
            if len(item.context) != 2 or len(item.next_context) != 2 or item.action not in self._trials:
                continue
            context, result = ((kind[reach], kind[held]) for reach, held in (item.context, item.next_context))
            trials = self._count(context, item.action, result, item.changed, item.count)
            trials.paid |= item.mean_return > 0
            trials.judge(result[0], item.ending, item.judged, item.episode_ids)
            if item.ending == "success":
                self._rewarding.add(context[0])
                self.knows_success |= item.judged >= 1
        self.rethink()

    def observe(self, context: Context, action: int, result: Context, changed: bool) -> bool:
        """Count a step of the episode in progress. True if that alters any expectation."""
        before = self._gist(context, action)
        trials = self._count(context, action, result, changed, 1.0)
        trials.judge(result[0], None, 1.0)
        if altered := self._gist(context, action) != before:
            self.rethink()
        return altered

    def rethink(self) -> None:
        self._options.clear()

    def _count(self, context: Context, action: int, result: Context, changed: bool, weight: float) -> _Trials:
        if (trials := self._trials[action].get(context)) is None:
            trials = self._trials[action][context] = _Trials()
        trials.count += weight
        trials.changed += weight * changed
        trials.results[result] += weight
        return trials

    def _gist(self, context: Context, action: int) -> tuple[Rule | None] | None:
        """None before the first trial, and for turns, of which nothing more is to be learned."""
        if self._turns(action):
            return None
        trials = self._trials[action].get(context)
        return None if trials is None else (self._rule(action, context, trials),)

    def _turns(self, action: int) -> bool:
        return bool(self._motions.get(action, STILL).heading)

    def at(self, reach: int | None, held: int) -> Options:
        """The options in a context. `reach` is None for a cell that has not been seen."""
        if (options := self._options.get((reach, held))) is None:
            options = self._options[reach, held] = Options([], [])
            for action in self._actions:
                self._consider(action, reach, held, options)
            options.untried.sort(reverse=True)
        return options

    def may_succeed_at(self, kind: int) -> bool:
        return any(self._kinds.likeness(kind, other) >= _LOOK_ALIKE for other in self._rewarding)

    def hope(self, action: int, reach: int) -> float:
        """How often an ending on this action has had any success, over kinds that look like this one."""
        succeeded = total = 0.0
        for (other, _), trials in self._trials[action].items():
            if ending := trials.ending(None):
                weight = self._weight(reach, other, 8)
                succeeded += weight * ending.has_succeeded
                total += weight
        return (succeeded + _PRIOR_WEIGHT * _RARE) / (total + _PRIOR_WEIGHT)

    def can_enter(self, kind: int, held: int) -> bool:
        return any(rule.motion.x or rule.motion.y for rule in self.at(kind, held).rules)

    def _consider(self, action: int, reach: int | None, held: int, options: Options) -> None:
        trials = None if reach is None else self._trials[action].get((reach, held))
        if trials is None and self._turns(action):  # turning on the spot needs no room
            rule: Rule | None = Rule(action, self._motions[action], None, None)
        elif reach is None:
            return
        elif trials is not None:
            rule = self._rule(action, (reach, held), trials)
        elif any(self._motions.get(action, STILL)):
            rule = self._move_by_analogy(action, reach)
        else:
            rule = self._effect_by_analogy(action, reach, held)
        if rule:
            options.rules.append(rule)
        elif trials is None and reach is not None:
            options.untried.append((self._promise(action, (reach, held)), action))

    def _rule(self, action: int, context: Context, trials: _Trials) -> Rule | None:
        motion, result = self._motions.get(action, STILL), None
        if not any(motion):
            result = None if trials.result == context else trials.result
        elif not motion.heading and trials.changed < _MOVES_SHOW * trials.count:
            motion = STILL
        if any(motion) or result or trials.ended:
            return Rule(action, motion, result, trials if trials.ended else None)
        return None

    def _move_by_analogy(self, action: int, reach: int) -> Rule | None:
        """Until it is tried, a move is taken to go as it did onto the most similar kind, whatever was held."""
        known = self._trials[action]
        likeness = {
            context: (self._kinds.likeness(reach, context[0]), known[context].count) for context in known
        }
        nearest = max(likeness, key=likeness.__getitem__, default=None)
        if nearest is None or likeness[nearest][0] < _LOOK_ALIKE:
            return None
        return self._rule(action, nearest, known[nearest])

    def _effect_by_analogy(self, action: int, reach: int, held: int) -> Rule | None:
        """An effect that has never depended on what was held is taken not to."""
        effects = {
            result[0] if (result := trials.result) and result[1] == other[1] and not trials.ended else reach
            for other, trials in self._trials[action].items()
            if other[0] == reach
        }
        if len(effects) != 1 or reach in effects:
            return None
        return Rule(action, STILL, (effects.pop(), held), None)

    def _promise(self, action: int, context: Context) -> float:
        """How likely an untried action is to be of use, going by contexts that look like this one."""
        useful = total = anywhere = 0.0
        for other, trials in self._trials[action].items():
            use = self._use(action, other, trials)
            weight = self._weight(context[0], other[0], 8) * self._weight(context[1], other[1], 4)
            useful += weight * use
            total += weight
            anywhere += use > 0
        prior = (anywhere + 1) / (len(self._trials[action]) + 2)
        return (useful + _PRIOR_WEIGHT * prior) / (total + _PRIOR_WEIGHT)

    def _use(self, action: int, context: Context, trials: _Trials) -> float:
        if ending := trials.ending(None):
            return _ENDS_WELL * ending.has_succeeded
        if self._rule(action, context, trials) is None:
            return 0.0
        return 1.0 if trials.paid else _NEVER_PAID

    def _weight(self, one: int, other: int, sharpness: int) -> float:
        return 1.0 if one == other else 0.6 * max(0.0, self._kinds.likeness(one, other)) ** sharpness
