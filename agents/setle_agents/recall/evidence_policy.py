"""Acting on one recall's evidence alone. It assumes nothing about the environment."""

from collections import Counter

import numpy as np

from setle import Evidence, State, wire

_EXACT = ("window", "state")
_RANDOM_SHARE = 0.05


class EvidencePolicy:
    def __init__(self, actions: range, rng: np.random.Generator) -> None:
        self._actions = actions
        self._rng = rng
        self._exploring = True
        self._taken: Counter[tuple[int, int]] = Counter()
        self._here = 0
        self._evidence: dict[int | None, Evidence] = {}

    def begin(self, *, exploring: bool) -> None:
        self._exploring = exploring
        self._taken.clear()

    def arrive(self, state: State, evidence: list[Evidence]) -> None:
        self._here = hash(wire.encode(state))
        self._evidence = {item.action: item for item in evidence}

    def take(self, action: int) -> int:
        self._taken[self._here, action] += 1
        return action

    def remembered_route(self) -> int | None:
        """The first action of the best remembered route to a reward.

        States can look alike, so a route is a statistic and no promise: once it leads back here, it is dropped.
        """
        routes = [(self._route(action), action) for action in self._actions]
        value, action = max(routes, default=(0.0, 0))
        return action if value > 0 and not self._taken[self._here, action] else None

    def _route(self, action: int) -> float:
        item = self._evidence.get(action)
        return item.route_return if item and item.route_return is not None else -np.inf

    def choose(self) -> int:
        if self._exploring and self._rng.random() < _RANDOM_SHARE:
            return self._actions[int(self._rng.integers(len(self._actions)))]
        route = self.remembered_route()
        order = [self._actions[int(index)] for index in self._rng.permutation(len(self._actions))]
        return max(order, key=lambda action: self._preference(action, route))

    def _preference(self, action: int, route: int | None) -> tuple[bool, int, bool, bool, float, float]:
        """In order: harmless, new in this episode, on the route, never tried here, then by what followed."""
        taken = self._taken[self._here, action]
        if (item := self._evidence.get(action)) is None:
            return True, -taken, False, self._exploring, -np.inf, 0.0
        harmful = item.failed > item.judged / 2 or (
            item.basis != "nearest" and item.tried > 0 and not item.changed
        )
        untried = self._exploring and item.basis not in _EXACT
        value = self._route(action) if item.basis in _EXACT else -np.inf
        return action == route or not harmful, -taken, action == route, untried, value, item.mean_return
