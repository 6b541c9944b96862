"""What a thing is, apart from where it is. Physics and drawing both start from a `Part`."""

from typing import Literal, NamedTuple

Colour = tuple[int, int, int]

Form = Literal[
    "ball", "basketball", "crate",
    "bar", "trampoline", "disc", "square", "polygon",
    "belt", "ladder", "fan", "cannon", "funnel", "bucket",
    "hinge", "limited_hinge", "see_saw",
    "star", "basket", "subgoal",
]  # fmt: skip

BALLS = frozenset({"ball", "basketball"})
MOVERS = BALLS | {"crate"}
PLANKS = frozenset({"hinge", "limited_hinge", "see_saw"})

TARGET_RED = (0xF4, 0x5B, 0x69)
MARKER_BLUE = (0x79, 0xAD, 0xDC)
GOAL_GREEN = (0x7C, 0xFD, 0x2E)
SUBGOAL_GREEN = (0xD3, 0xFE, 0xB9)
BAR_BLUE = (0x46, 0x82, 0xB4)
BOUNDARY_BLUE = (0xB0, 0xC4, 0xDE)
FIXED_ORANGE = (0xFA, 0x85, 0x35)
BOUNCY_BLUE = (0x08, 0x67, 0x88)
PLANK_ORANGE = (0xFA, 0x91, 0x49)
BLACK = (0, 0, 0)


class Part(NamedTuple):
    """Sizes are in world units and angles in radians. Each form reads only the fields that it needs."""

    form: Form
    kind: str
    """The name that people use: a tool's type, or "target", "floor", "wall" and so on."""
    colour: Colour | None = None
    """None for the forms that have a picture of their own."""
    angle: float = 0.0
    length: float = 0.0
    """Of a segment, or of a square's side."""
    radius: float = 0.0
    """Of a disc, or of the circle through a polygon's corners."""
    corners: int = 0
    thickness: float = 2.0
    elasticity: float = 0.5
    friction: float = 1.0
    mass: float = 10.0
    """Of a mover, or of a see-saw's weight."""
    force: float = 0.0
    speed: float = 0.0
    max_angle: float = 0.0
    on_left: bool = False
    sensor: bool = False

    @property
    def tilt(self) -> float:
        """A plank's angle at the start."""
        if self.form != "see_saw":
            return 0.0
        return -self.max_angle if self.on_left else self.max_angle

    @property
    def weight_arm(self) -> float:
        """How far along a see-saw its weight sits: on the low half."""
        return self.length * 3 / 8 * (1 if self.on_left else -1)


def ball(kind: str, colour: Colour, radius: float = 4.0) -> Part:
    return Part("ball", kind, colour, radius=radius, elasticity=1.0)


TARGET = ball("target", TARGET_RED)
BASKETBALL = Part("basketball", "target", radius=3.5, elasticity=1.0)
MARKER = ball("marker", MARKER_BLUE)
GOAL_BALL = ball("goal_ball", GOAL_GREEN)
GOAL_STAR = Part("star", "goal_star", GOAL_GREEN, radius=4.0)
GOAL_BASKET = Part("basket", "goal_basket", length=10.0)
SUBGOAL = Part("subgoal", "subgoal", SUBGOAL_GREEN, radius=3.0)
