from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from setle import InvalidInput
from setle_agents.structure import Domain
from setle_agents.structure.worlds.castles import CASTLES
from setle_agents.structure.worlds.grid import DOWN, LEFT, RIGHT, STAY, UP
from setle_agents.structure.worlds.rooms import ROOMS

DOMAINS = [
    *map(Domain, ROOMS),
    *(Domain(name, diabolical) for name in CASTLES for diabolical in (False, True)),
]


class Walker:
    """Moves by the hidden mapping."""

    def __init__(self, env_id, **options):
        self.env = gym.make(env_id, **options)
        self.layout = self.env.unwrapped.layout
        self.seen, _ = self.env.reset(seed=0)

    @property
    def goal(self):
        return self.layout.goals[self.seen["context"], self.seen["stage"]]

    def move(self, outcome):
        key = self.layout.outcomes[self.seen["context"], self.seen["stage"]].tolist().index(outcome)
        self.before = self.seen["position"].tolist()
        self.seen, *answer = self.env.step(key)
        return answer

    def go_to(self, label):
        """By a shortest route. In a castle, it passes no other target."""
        labels, routes = self.seen["labels"], {tuple(self.seen["position"]): []}
        for x, y in (waiting := list(routes)):
            if labels[x, y] == label:
                return [self.move(outcome) for outcome in routes[x, y]][-1]
            for outcome, cell in {
                LEFT: (x - 1, y),
                UP: (x, y + 1),
                DOWN: (x, y - 1),
                RIGHT: (x + 1, y),
            }.items():
                inside = 0 <= min(cell) <= max(cell) < 6
                if inside and cell not in routes and (labels.min() == 0 or labels[cell] in (-1, label)):
                    routes[cell] = [*routes[x, y], outcome]
                    waiting.append(cell)
        raise AssertionError(f"No route to {label}")

    def finish_room(self):
        while not (answer := self.go_to(self.goal))[1]:
            pass
        return answer


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("domain", DOMAINS, ids=str)
def test_gymnasium_accepts_it(domain):
    env = gym.make(f"setle_agents:{domain.env_id}").unwrapped
    assert env.domain == domain
    check_env(env)


def test_a_blocked_move_is_still_reported():
    walker = Walker("RoomsJoint-v0")
    for _ in range(5):
        walker.move(LEFT)
    assert (walker.before[0], walker.seen["position"][0], walker.seen["outcome"]) == (0, 0, LEFT)


def test_each_room_is_visited_four_times_and_then_the_order_starts_anew():
    walker, visits = Walker("RoomsMixed-v0"), []
    for trial in range(64):
        assert set(walker.seen["position"]) <= {1, 2, 3, 4}
        reward, _, truncated, info = walker.finish_room()
        assert (reward, truncated, info["success"], info["trial"]) == (1, False, True, trial)
        assert set(walker.seen["position"]) <= {0, 5}
        visits.append(walker.seen["context"])
        walker.seen, info = walker.env.reset()
    assert Counter(visits) == dict.fromkeys(range(16), 4)
    assert info["trial"] == 0


def test_a_room_repeats_as_often_as_in_the_paper():
    domain = Domain("mixed")
    layout = domain.layout(0, published=False)
    orders = np.array(
        [domain.course(layout, np.random.default_rng(seed)).contexts[:3] for seed in range(600)]
    )
    twice = orders[orders[:, 0] == orders[:, 1]]
    assert len(twice) / len(orders) == pytest.approx(0.5, abs=0.06)
    assert np.mean(twice[:, 1] == twice[:, 2]) == pytest.approx(0.33, abs=0.08)


def test_a_long_trial_is_truncated():
    walker = Walker("RoomsJoint-v0")
    assert [walker.move(STAY)[1:3] for _ in range(500)][-2:] == [[False, False], [False, True]]
    with pytest.raises(gym.error.ResetNeeded):
        walker.move(STAY)


def test_a_sublevel_leads_back_to_the_doorstep():
    walker = Walker("CastleMixed-v0")
    assert walker.go_to(walker.goal)[:2] == [1, False]
    doorstep = walker.before
    assert (walker.seen["stage"], walker.seen["position"].tolist()) == (1, [0, 0])
    assert walker.go_to((walker.goal + 1) % 4)[:2] == [0, False]
    walker.go_to(walker.goal)
    assert (walker.seen["stage"], walker.seen["position"].tolist()) == (2, doorstep)


def test_a_mistake_in_a_diabolical_castle_leads_back_to_the_first_room():
    walker = Walker("CastleMixedDiabolical-v0")
    first = walker.seen["context"]
    walker.finish_room()
    walker.seen, _ = walker.env.reset()
    assert walker.seen["context"] != first
    walker.go_to(walker.goal)
    reward, terminated, _, info = walker.go_to((walker.goal + 1) % 4)
    assert (reward, terminated, info["success"]) == (0, True, False)
    seen, _ = walker.env.reset()
    assert (seen["context"], seen["stage"], seen["position"].tolist()) == (first, 0, [0, 0])


def sizes(rows):
    return sorted(Counter(row.tobytes() for row in rows).values())


def test_the_castles_have_their_statistics():
    independent, joint, mixed = (Domain(name).layout(3, published=False) for name in CASTLES)
    assert sizes(independent.outcomes[:, 0]) == sizes(independent.goals[:, ::2]) == [1, 2, 5, 8]
    whole_rooms = [np.hstack([layout.outcomes.reshape(16, -1), layout.goals]) for layout in (joint, mixed)]
    assert sizes(whole_rooms[0]) == sizes(joint.outcomes[:, 0]) == [3, 4, 9]
    assert (sizes(whole_rooms[1][:7]), sizes(mixed.goals[:7])) == ([1, 1, 1, 1, 3], [3, 4])


def test_the_published_quirks_are_kept_only_on_request():
    domain = Domain("castle-independent", diabolical=True)
    doors = [
        (domain.layout(0, published=published).labels[:, 0] >= 0).sum(axis=1).min()
        for published in (True, False)
    ]
    assert doors[0] < doors[1] == 4
    assert sizes(Domain("castle-joint").layout(0, published=True).goals) == [3, 3, 3, 7]


def test_bad_input_is_refused():
    with pytest.raises(InvalidInput, match="castle-mixed"):
        Domain("castle")
    with pytest.raises(InvalidInput, match="Only castles"):
        Domain("mixed", diabolical=True)
    env = gym.make("RoomsJoint-v0").unwrapped
    with pytest.raises(InvalidInput, match="trial"):
        env.reset(options={"trial": 32})
    env.reset()
    with pytest.raises(InvalidInput, match="action"):
        env.step(8)
