"""One simulation, played through the episode loop and a memory."""

from collections.abc import Iterable

from gymnasium.utils.seeding import np_random

from setle import EpisodeSummary, InvalidInput, Memory, limits
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.world import World
from setle_agents.running.loop import EpisodeLoop
from setle_agents.structure.memory.agent import StructureAgent
from setle_agents.structure.simulation import MOST_STEPS, Simulation
from setle_agents.structure.worlds.domain import VISITS, Domain


def world_of(domain: Domain, seed: int, *, published: bool) -> World:
    return make_world(domain.env_id, layout=seed, published=published)


def live_in_memory(
    world: World, agent: StructureAgent, memory: Memory, seed: int, most_episodes: int | None = None
) -> Simulation:
    """Plays the trials that the memory does not hold yet. The result covers the stored ones too.

    It is censored if `most_episodes` stops it, or a trial is cut off. The next call then carries on.
    """
    beliefs, loop = agent.beliefs, EpisodeLoop(world, agent, memory)
    domain = beliefs.learner.domain
    beliefs.catch_up()
    stored = list(beliefs.episodes.values())
    *played, upcoming = _trials(domain, stored)
    order = domain.course(world.env.get_wrapper_attr("layout"), np_random(seed)[0]).contexts
    if upcoming < domain.trials and [beliefs.tasks[order[trial]] for trial in played] != [
        item.task for item in stored
    ]:
        raise InvalidInput(
            f"The stored episodes do not visit the rooms in the order of seed {seed}. "
            "Carry on with the seed that they were played with, or use another namespace"
        )
    world.env.set_wrapper_attr("first_trial", upcoming)
    for _ in range(most_episodes or MOST_STEPS):
        if _trials(domain, stored)[-1] == domain.trials or _steps(stored) >= MOST_STEPS:
            break
        loop.play(seed, learning=True, most_steps=limits.MAX_STEPS)
        if (stored := list(beliefs.episodes.values()))[-1].truncated:
            break
    visits = [_visits(item for item in stored if item.task == task) for task in beliefs.tasks]
    return Simulation(seed, _steps(stored), _trials(domain, stored)[-1] < domain.trials, visits)


def _steps(episodes: Iterable[EpisodeSummary]) -> int:
    return sum(episode.steps for episode in episodes)


def _trials(domain: Domain, episodes: Iterable[EpisodeSummary]) -> list[int]:
    """The trial that each episode played, and then the one to come."""
    trials = [done := 0]
    for episode in episodes:
        if done < domain.trials:
            done = done + 1 if episode.success else 0 if domain.diabolical else done
        trials.append(done)
    return trials


def _visits(episodes: Iterable[EpisodeSummary]) -> list[int]:
    visits = [0]
    for episode in episodes:
        visits[-1] += episode.steps
        visits += [0] * episode.success
    return [steps for steps in visits[:VISITS] if steps]
