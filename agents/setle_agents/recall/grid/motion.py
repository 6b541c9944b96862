"""How each action moves the agent, learned by lining up the views before and after it."""

from setle_agents.recall.grid.geometry import MOTIONS, STILL, Pose
from setle_agents.recall.grid.view import View

_ENOUGH_SAMPLES = 24
_CLEAR_LEAD = 3


class MotionModel:
    """An action's motion is the one under which its steps have contradicted the fewest cells."""

    def __init__(self) -> None:
        self.motions: dict[int, Pose] = {}
        self.doubtful_turns: set[int] = set()
        self._samples: dict[int, int] = {}
        self._errors: dict[tuple[int, Pose], tuple[int, int]] = {}

    def copy(self) -> "MotionModel":
        twin = MotionModel()
        vars(twin).update({name: table.copy() for name, table in vars(self).items()})
        return twin

    def observe(self, before: View, action: int, after: View) -> bool:
        """True if the action's motion is now believed to be another than before."""
        if before == after or self._samples.get(action, 0) >= _ENOUGH_SAMPLES:
            return False
        self._samples[action] = self._samples.get(action, 0) + 1
        changed, in_view = after.disagreement(STILL, before.cells)
        for motion in MOTIONS:
            wrong, shared = after.disagreement(motion, before.cells)
            if not any(motion):  # an action that does not move may well change what it works on
                wrong -= before.cells[before.reach] != after.cells[after.reach]
                wrong += before.context == after.context
            elif (
                not motion.heading and changed + 1 < wrong
            ):  # a blocked move, in a scene that moves by itself
                wrong, shared = changed + 1, in_view
            total_wrong, total_shared = self._errors.get((action, motion), (0, 0))
            self._errors[action, motion] = total_wrong + wrong, total_shared + shared
        believed = self.motions.get(action)
        best, rival = sorted(MOTIONS, key=lambda motion: self._error_rate(action, motion))[:2]
        self.motions[action] = best
        # In a symmetric room, a left turn looks like a right one.
        close = self._errors[action, rival][0] - self._errors[action, best][0] < _CLEAR_LEAD
        self.doubtful_turns.discard(action)
        if close and best.heading and self._samples[action] < _ENOUGH_SAMPLES:
            self.doubtful_turns.add(action)
        return best != believed

    def _error_rate(self, action: int, motion: Pose) -> float:
        wrong, shared = self._errors[action, motion]
        return (wrong + 0.1) / (shared + 0.2)
