"""Environments, agents and experiments. Importing this registers the environments with Gymnasium."""

import gymnasium as gym
from gymnasium.envs.registration import WrapperSpec

_CREATE_ENV = "setle_agents.create.env:CreateEnv"
_CREATE_STEP_LIMITS = {
    "Basket": 41,
    "Belt": 51,
    "Buckets": 31,
    "Cannon": 31,
    "Collide": 31,
    "Funnel": 31,
    "Ladder": 31,
    "Moving": 31,
    "Navigate": 31,
    "Obstacle": 51,
    "Push": 31,
    "Seesaw": 31,
}


def _register_create() -> None:
    for level, steps in _CREATE_STEP_LIMITS.items():
        for variant in ("", "_Rnd", "_Det"):
            gym.register(
                f"CreateLevel{level}{variant}-v0",
                _CREATE_ENV,
                max_episode_steps=steps,
                kwargs={"level": level, "noisy": variant != "_Det"},
            )
    file_limit = WrapperSpec("LevelTimeLimit", "setle_agents.create.env:LevelTimeLimit", {})
    gym.register("CreateLevel-v0", _CREATE_ENV, additional_wrappers=(file_limit,))


def _register_structure() -> None:
    entry_point = "setle_agents.structure.worlds.env:StructureEnv"
    for name in ("independent", "joint", "mixed", "conditional"):
        gym.register(f"Rooms{name.title()}-v0", entry_point, kwargs={"name": name})
    for name in ("independent", "joint", "mixed"):
        for suffix in ("", "Diabolical"):
            options = {"name": f"castle-{name}", "diabolical": bool(suffix)}
            gym.register(f"Castle{name.title()}{suffix}-v0", entry_point, kwargs=options)


_register_create()
_register_structure()
