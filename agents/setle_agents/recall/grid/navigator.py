"""Ties the grid parts together: watch each step, keep the map and the rules, and follow a plan."""

from collections.abc import Mapping

import numpy as np

from setle import Affordances, Memory, Window
from setle_agents.environments.world import World
from setle_agents.recall.grid.endings import FactsOf
from setle_agents.recall.grid.geometry import STILL
from setle_agents.recall.grid.history import History
from setle_agents.recall.grid.motion import MotionModel
from setle_agents.recall.grid.planner import Aim, Plan, Planner
from setle_agents.recall.grid.rules import Rules
from setle_agents.recall.grid.survey import Survey, instruction_facts
from setle_agents.recall.grid.view import Kinds, View


class Navigator:
    """Each episode starts from what the memory holds, and what it learns on the way ends with it."""

    def __init__(self, actions: range, world: World, memory: Memory, rng: np.random.Generator) -> None:
        self._actions = actions
        self._rng = rng
        self._kinds = Kinds(world.perceiver.spec.object_threshold)
        self._history = History(memory, world.task, self._kinds)

    def begin(self, instructions: Mapping[str, str]) -> None:
        self._motion = self._history.motion()
        self._instructions = instruction_facts(instructions)
        # The order breaks ties, so that no action is favoured for its number.
        order = [self._actions[index] for index in self._rng.permutation(len(self._actions))]
        self._rules = Rules(order, self._kinds, self._motion.motions)
        self._trip: _Trip | None = None

    def choose(self, window: Window, affordances: Affordances | None, route: int | None) -> int | None:
        """The next action, or None where there is no map or nothing on it is worth doing.

        `route` is what memory did from a state like this one. It stands in for exploring, not for a plan
        that succeeds.
        """
        if (view := View.of(window.states[-1], self._kinds)) is None:
            self._trip = None
            return None
        if affordances is not None:
            self._rules.remember(affordances)
        if self._trip is None:
            self._trip = _Trip(
                Survey(view, set(self._instructions)), self._rules, self._motion, self._history.facts
            )
        elif (action := window.steps[-1].action) is not None:
            self._trip.take_in(action, view)
        return self._trip.decide(route)


class _Trip:
    """One episode's map and plan."""

    def __init__(self, survey: Survey, rules: Rules, motion: MotionModel, facts_of: FactsOf) -> None:
        self._survey = survey
        self._rules = rules
        self._motion = motion
        self._planner = Planner(survey, rules, facts_of)
        self._plan: Plan | None = None
        self._stuck = False
        self._wandered = 0

    def take_in(self, action: int, view: View) -> None:
        """Learn from the step just taken, and drop a plan that may no longer be the best."""
        survey, rules = self._survey, self._rules
        before, pose = survey.view, survey.pose
        rule = next((rule for rule in rules.at(*before.context).rules if rule.action == action), None)
        if relearned := self._motion.observe(before, action, view):
            rules.rethink()
        expected_to_move = before != view if rule is None or relearned else any(rule.motion)
        survey.taken.add((pose, *before.context, action))
        known_cells = len(survey.cells)
        redrawn = survey.advance(self._motion.motions.get(action, STILL), expected_to_move, view)
        # Planning afresh after each planned change could undo it again, for ever.
        if self._plan and rule and rule.result == view.context and len(survey.cells) == known_cells:
            redrawn = False
        changed = survey.pose != pose or view.context != before.context
        if rule is not None and not changed:
            survey.futile.add((pose, *before.context, action))
        surprised = rules.observe(before.context, action, view.context, changed or before != view)
        if relearned or redrawn or (surprised and changed):
            self._planner.worth_widening = True
        if relearned or redrawn or surprised:
            self._plan, self._stuck = None, False

    def decide(self, route: int | None) -> int | None:
        survey = self._survey
        here = survey.pose, *survey.view.context
        if not self._stuck and not (self._plan and self._plan.moves and self._plan.moves[0][:3] == here):
            self._replan()
        detours = [turn for turn in sorted(self._motion.doubtful_turns) if (*here, turn) not in survey.taken]
        if route is not None and (self._plan is None or self._plan.aim > Aim.SUCCESS):
            detours.append(route)
        for action in detours:
            if self._is_routine(action):
                self._plan = None
                return action
        if self._plan is None:
            return None
        # If only failure seems left, the model may be wrong. The surer the failure, the longer it is put off.
        if self._plan.aim == Aim.RETRY and self._wandered * (1 - self._plan.price) < 0.5:
            self._plan = None
            self._wandered += 1
            return None
        return self._plan.moves.popleft()[-1]

    def _replan(self) -> None:
        self._plan = self._planner.plan()
        if self._plan is None and self._survey.may_be_stale:
            self._survey.may_be_stale = False
            self._survey.restart(self._survey.view)
            self._plan = self._planner.plan()
        self._stuck = self._plan is None

    def _is_routine(self, action: int) -> bool:
        """Endings are the planner's to judge: it knows the episode's history, and a route does not."""
        rules = self._rules.at(*self._survey.view.context).rules
        return any(rule.action == action and rule.trials_with_endings is None for rule in rules)
