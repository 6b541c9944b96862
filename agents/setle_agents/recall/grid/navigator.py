"""Ties the grid parts together: watch each step, keep the map and the rules, and follow a plan."""

import functools
from collections.abc import Iterator, Mapping, Set

import numpy as np

from setle import Affordances, Episode, Memory, NotFound, PerceiverSpec, Unavailable, Window
from setle_agents.recall.grid.geometry import STILL
from setle_agents.recall.grid.motion import MotionModel
from setle_agents.recall.grid.planner import Aim, Plan, plan
from setle_agents.recall.grid.rules import Rules
from setle_agents.recall.grid.survey import Fact, Survey, instruction_facts
from setle_agents.recall.grid.view import Kinds, View

_EPISODES_TO_RELEARN_MOTION = 8


class Navigator:
    def __init__(
        self, actions: range, perceiver: PerceiverSpec, memory: Memory, rng: np.random.Generator
    ) -> None:
        # The order breaks ties, so that no action is favoured for its number.
        self._actions = [actions[index] for index in rng.permutation(len(actions))]
        self._memory = memory
        self._kinds = Kinds(perceiver.object_threshold)
        self._motion = MotionModel()
        self._stored_facts = functools.lru_cache(maxsize=4096)(self._replay)
        self._rules = Rules(self._actions, self._kinds, self._motion.motions)
        self._instructions: set[Fact] = set()
        self._survey: Survey | None = None
        self._plan: Plan | None = None
        self._stuck = False

    def begin(self, instructions: Mapping[str, str]) -> None:
        if not self._motion.motions:
            self._relearn_motion()
        self._rules = Rules(self._actions, self._kinds, self._motion.motions)
        self._instructions = instruction_facts(instructions)
        self._survey = self._plan = None

    def choose(self, window: Window, affordances: Affordances | None, route: int | None) -> int | None:
        """The next action, or None where there is no map or nothing on it is worth doing.

        `route` is what memory did from a state like this one. It stands in for exploring, not for a plan
        that succeeds.
        """
        if (view := View.of(window.states[-1], self._kinds)) is None:
            self._survey = self._plan = None
            return None
        if affordances is not None:
            self._rules.remember(affordances)
        if self._survey is None:
            self._survey, self._stuck = Survey(view, set(self._instructions)), False
        elif (action := window.steps[-1].action) is not None and self._take_in(self._survey, action, view):
            self._plan, self._stuck = None, False
        return self._decide(self._survey, route)

    def _decide(self, survey: Survey, route: int | None) -> int | None:
        self._keep_planning(survey)
        here = survey.pose, survey.view.held
        detours = [turn for turn in sorted(self._motion.doubtful_turns) if (*here, turn) not in survey.taken]
        if route is not None and (self._plan is None or self._plan.aim > Aim.SUCCESS):
            detours.append(route)
        for action in detours:
            if self._is_safe(action, survey.view):
                self._plan = None
                return action
        return None if self._plan is None else self._plan.moves.popleft().action

    def _take_in(self, survey: Survey, action: int, view: View) -> bool:
        """Learn from the step just taken. True if the plan may no longer be the best."""
        before, pose = survey.view, survey.pose
        rule = next((rule for rule in self._rules.at(*before.context).rules if rule.action == action), None)
        relearned = self._motion.observe(before, action, view)
        if relearned:
            self._rules.rethink()
        expected_to_move = before != view if rule is None or relearned else any(rule.motion)
        survey.taken.add((pose, before.held, action))
        redrawn = survey.advance(self._motion.motions.get(action, STILL), expected_to_move, view)
        if rule is not None and survey.pose == pose and view.context == before.context:
            survey.futile.add((pose, before.held, action))
        surprised = self._rules.observe(
            before.context, action, view.context, survey.pose != pose or before != view
        )
        return relearned or redrawn or surprised

    def _keep_planning(self, survey: Survey) -> None:
        if self._stuck:
            return
        if self._plan and self._plan.moves and self._plan.moves[0][:2] == (survey.pose, survey.view.held):
            return
        self._plan = plan(survey, self._rules, self._facts_of)
        if self._plan is None and survey.may_be_stale:
            survey.may_be_stale = False
            survey.restart(survey.view)
            self._plan = plan(survey, self._rules, self._facts_of)
        self._stuck = self._plan is None

    def _is_safe(self, action: int, view: View) -> bool:
        """Endings are the planner's to judge: it knows the episode's history, and a route does not."""
        rules = self._rules.at(*view.context).rules
        return any(rule.action == action and rule.trials_with_endings is None for rule in rules)

    def _relearn_motion(self) -> None:
        for summary in self._memory.episodes(limit=_EPISODES_TO_RELEARN_MOTION, newest_first=True).episodes:
            try:
                for before, action, after in self._steps(self._memory.get(summary.id)):
                    self._motion.observe(before, action, after)
            except NotFound:
                continue

    def _facts_of(self, episode_id: str) -> Set[Fact] | None:
        try:
            return self._stored_facts(episode_id)
        except (NotFound, Unavailable):
            return None

    def _replay(self, episode_id: str) -> Set[Fact] | None:
        episode = self._memory.get(episode_id)
        if (first := View.of(episode.states[0], self._kinds)) is None:
            return None
        survey = Survey(first, instruction_facts(episode.metadata))
        for before, action, after in list(self._steps(episode))[:-1]:
            survey.advance(self._motion.motions.get(action, STILL), before != after, after)
        return survey.facts

    def _steps(self, episode: Episode) -> Iterator[tuple[View, int, View]]:
        views = (View.of(state, self._kinds) for state in episode.states)
        before = next(views)
        for step, after in zip(episode.steps, views, strict=True):
            if before is None or after is None or step.action is None:
                return
            yield before, step.action, after
            before = after
