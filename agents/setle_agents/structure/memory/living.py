"""One simulation, played through the episode loop and a memory."""

from collections.abc import Iterable

from setle import EpisodeSummary, Memory, limits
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
    world.env.set_wrapper_attr("first_trial", _trials_done(domain, beliefs.episodes.values()))
    for _ in range(most_episodes or MOST_STEPS):
        stored = beliefs.episodes.values()
        if _trials_done(domain, stored) == domain.trials or _steps(stored) >= MOST_STEPS:
            break
        loop.play(seed, learning=True, most_steps=limits.MAX_STEPS)
        if next(reversed(beliefs.episodes.values())).truncated:
            break
    stored = beliefs.episodes.values()
    visits = [_visits(item for item in stored if item.task == task) for task in beliefs.tasks]
    return Simulation(seed, _steps(stored), _trials_done(domain, stored) < domain.trials, visits)


def _steps(episodes: Iterable[EpisodeSummary]) -> int:
    return sum(episode.steps for episode in episodes)


def _trials_done(domain: Domain, episodes: Iterable[EpisodeSummary]) -> int:
    done = 0
    for episode in episodes:
        if done < domain.trials:
            done = done + 1 if episode.success else 0 if domain.diabolical else done
    return done


def _visits(episodes: Iterable[EpisodeSummary]) -> list[int]:
    visits = [0]
    for episode in episodes:
        visits[-1] += episode.steps
        visits += [0] * episode.success
    return [steps for steps in visits[:VISITS] if steps]
