"""The twelve levels of CREATE."""

import math
from collections.abc import Mapping

from setle_agents.create import parts
from setle_agents.create.levels.expressions import parse
from setle_agents.create.levels.level import Level, Noise, Placed
from setle_agents.create.parts import Part


def _bar(kind: str, x: float, y: float, length: float, degrees: float, thickness: float = 1) -> Placed:
    part = Part("bar", kind, parts.BAR_BLUE, math.radians(degrees), length, thickness=thickness)
    return Placed(part, (x, y))


def _floor(x: float, y: float, length: float, thickness: float = 1) -> Placed:
    return _bar("floor", x, y, length, 0, thickness)


def _wall(x: float, y: float, length: float, thickness: float = 1) -> Placed:
    return _bar("wall", x, y, length, 90, thickness)


def _pale(bar: Placed) -> Placed:
    return Placed(bar.part._replace(colour=parts.BOUNDARY_BLUE), bar.position)


def _marker(x: float, y: float) -> Placed:
    return Placed(parts.MARKER, (x, y))


def _ladder(x: float, y: float, length: float) -> Placed:
    return Placed(Part("ladder", "ladder", length=length, speed=4), (x, y))


def _belt(x: float, y: float, speed: float) -> Placed:
    return Placed(Part("belt", "belt", length=7, speed=speed), (x, y))


def _bucket(x: float, y: float) -> Placed:
    return Placed(Part("bucket", "bucket", radius=4), (x, y))


def _crate(x: float, y: float) -> Placed:
    return Placed(Part("crate", "box", length=5, mass=30, elasticity=0.1), (x, y))


def _funnel_half(side: int) -> tuple[Placed, ...]:
    return (
        _floor(0.56 * side, -0.99, 35.5),
        _floor(0.88 * side, -0.16, 10),
        _floor(0.257 * side, -0.16, 10),
        _wall(0.99 * side, -0.7, 45),
        _wall(0.15 * side, -0.7, 45),
        Placed(Part("funnel", "funnel", angle=math.radians(45 * side), radius=8), (0.6 * side, -0.15)),
    )


def _noise(offset: str, *moves: str | int) -> Noise:
    return Noise(moves, parse(offset, draws=True))


def _jitter(reach: float, *moves: str | int) -> Noise:
    return _noise(f"[uniform(-{reach}, {reach}), uniform(-{reach}, {reach})]", *moves)


_LOOSE_ENDS = (_jitter(0.1, "target"), _jitter(0.1, "goal"))
_LOOSE_PERCHES = (_jitter(0.1, "target", 1), _jitter(0.2, "goal", 2))
_SMALL_TARGET = parts.TARGET._replace(radius=3)

_LEVELS = (
    Level(
        "Basket",
        target=(0.75, 0.75),
        goal=(-0.75, 0.65),
        objects=(_ladder(0.5, -0.4, 15), _ladder(-0.05, 0, 15), _ladder(-0.55, 0.35, 15)),
        noise=_LOOSE_ENDS,
        target_part=parts.BASKETBALL,
        goal_part=parts.GOAL_BASKET,
        target_subgoals=((0.35, -0.05), (-0.15, 0.35)),
        max_steps=41,
    ),
    Level(
        "Belt",
        target=(0.75, 0.75),
        goal=(0.5, -0.7),
        objects=(
            _belt(0.55, 0.25, -2.5),
            _belt(0.05, 0.2, -2.5),
            _belt(-0.3, -0.6, 5),
            _floor(0.41, -0.3, 65, thickness=2),
            _wall(-0.34, -0.17, 12.7, thickness=2.5),
        ),
        noise=_LOOSE_ENDS,
        target_part=_SMALL_TARGET,
        target_subgoals=((-0.6, -0.35), (-0.15, 0.28), (-0.1, -0.5)),
        max_steps=51,
    ),
    Level(
        "Buckets",
        target=(0.75, 0.75),
        goal=(-0.85, -0.85),
        objects=(
            _floor(-0.48, -0.99, 45),
            _floor(-0.75, -0.15, 25),
            _wall(-0.99, -0.7, 45),
            _wall(0.05, -0.7, 45),
            _bucket(0.05, -0.1),
            _bucket(-0.45, -0.1),
        ),
        noise=(_jitter(0.1, "target"),),
        target_part=_SMALL_TARGET,
        target_subgoals=((-0.2, -0.1),),
    ),
    Level(
        "Cannon",
        target=(0.4, 0.11),
        goal=(-0.7, -0.1),
        objects=(
            _marker(0.8, 0.75),
            _pale(_wall(1, 0, 90, thickness=2)),
            _pale(_floor(0, 1, 90, thickness=2)),
            _wall(-0.1, 0.35, 55),
            Placed(Part("cannon", "cannon", angle=math.radians(110), force=140), (-0.1, -0.8)),
            _floor(0.4, 0, 8),
        ),
        noise=(_jitter(0.1, 0), _jitter(0.05, "target", 5), _jitter(0.05, "goal")),
        has_marker=True,
        marker_must_hit=True,
    ),
    Level(
        "Collide",
        target=(0.6, 0.7),
        goal=(-0.6, 0.7),
        objects=(_wall(0, 0.25, 35),),
        noise=_LOOSE_ENDS,
        goal_part=parts.GOAL_BALL,
        has_boundary=True,
    ),
    Level(
        "Funnel",
        target=(0, 0.9),
        goal=(0, 0),
        objects=_funnel_half(-1) + _funnel_half(1),
        noise=(
            _noise("[uniform(-0.2, 0.05), uniform(-0.2, 0.05)]", "target"),
            _noise("random.choice([[-0.28, -0.8], [0.28, -0.8]])", "goal"),
        ),
    ),
    Level(
        "Ladder",
        target=(0.35, -0.09),
        goal=(-0.75, -0.09),
        objects=(_marker(0.7, 0.75), _floor(0.35, -0.2, 5), _floor(-0.75, -0.2, 5), _ladder(-0.1, -0.1, 20)),
        noise=_LOOSE_PERCHES,
        has_marker=True,
    ),
    Level(
        "Moving",
        target=(0.6, 0.75),
        goal=(-0.7, 0),
        objects=(Placed(Part("trampoline", "trampoline", length=16, elasticity=1), (-0.7, -0.75)),),
        noise=(_jitter(0.2, "target"), _noise("[0, uniform(-0.5, 0.5)]", "goal")),
        goal_part=parts.GOAL_BALL,
    ),
    Level(
        "Navigate",
        target=(0.1, -0.24),
        goal=(-0.65, -0.59),
        objects=(_marker(-0.6, 0.75), _floor(0.1, -0.35, 16), _floor(-0.65, -0.7, 16), _floor(-0.5, 0.1, 40)),
        noise=_LOOSE_PERCHES,
        has_marker=True,
    ),
    Level(
        "Obstacle",
        target=(0.1, -0.47),
        goal=(-0.9, -0.69),
        objects=(
            _marker(-0.8, 0.8),
            _bar("ramp", -0.61, 0.39, 35.6, -30),
            _wall(-0.25, 0.04, 12.7),
            _floor(0.07, -0.1, 26),
            _floor(-0.8, -0.81, 16),
            _floor(0.12, -0.59, 16),
            _bar("ramp", -0.34, -0.7, 24.5, 22.5),
            _crate(-0.7, 0.3),
            _crate(-0.7, 0.2),
            _wall(-0.6, 0.18, 15),
            _wall(-0.8, 0.18, 15),
            _wall(0.35, 0.8, 15),
            _crate(0.25, 0.93),
            _crate(0.25, 0.83),
            _wall(0.15, 0.8, 15),
        ),
        noise=(_jitter(0.02, 0), _noise("[uniform(-0.02, 0.02), 0]", "target")),
        marker_subgoals=((0.7, -0.1),),
        has_marker=True,
        marker_must_hit=True,
        has_boundary=True,
        max_steps=51,
        arming_reward=2,
    ),
    Level(
        "Push",
        target=(0.1, -0.14),
        goal=(-0.7, -0.64),
        objects=(_marker(0.6, 0.75), _floor(0.1, -0.25, 16), _floor(-0.7, -0.75, 16)),
        noise=(_jitter(0.2, 0), _jitter(0.2, "target", 1), _jitter(0.2, "goal", 2)),
        has_marker=True,
    ),
    Level(
        "Seesaw",
        target=(0.2, 0.9),
        goal=(-0.8, -0.8),
        objects=(
            Placed(Part("ball", "ball", parts.BLACK, radius=4, mass=30, elasticity=0.1), (-0.3, 0.5)),
            Placed(
                Part(
                    "see_saw",
                    "see_saw",
                    parts.PLANK_ORANGE,
                    length=30,
                    max_angle=math.pi / 6,
                    on_left=True,
                    mass=1,
                ),
                (-0.3, -0.1),
            ),
            _wall(0.1, -0.7, 40),
            _floor(-0.9, -0.3, 20),
        ),
        noise=(_jitter(0.1, "target"), _jitter(0.05, 0)),
        target_subgoals=((-0.1, -0.45),),
        has_boundary=True,
    ),
)

LEVELS: Mapping[str, Level] = {level.name: level for level in _LEVELS}
