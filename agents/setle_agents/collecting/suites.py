"""The tasks of SETLE's section 4."""

from collections.abc import Iterable

SUITES = {
    "minigrid": tuple(
        f"MiniGrid-{name}-v0"
        for name in (
            "Empty-5x5",
            "DoorKey-5x5",
            "DoorKey-8x8",
            "SimpleCrossingS9N1",
            "UnlockPickup",
            "MultiRoom-N4-S5",
        )
    ),
    "create": tuple(f"CreateLevel{name}-v0" for name in ("Push", "Buckets", "Basket", "Belt", "Obstacle")),
}


def tasks_of(names: Iterable[str]) -> list[str]:
    """Environment ids, each once, from suites and ids."""
    return list(dict.fromkeys(task for name in names for task in SUITES.get(name, (name,))))
