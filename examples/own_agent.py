"""Memory for your own Gymnasium agent. Run it twice: the second run knows the way from its first episode."""

import random

import gymnasium as gym

import setle


def choose(evidence: list[setle.Evidence], actions: range) -> int:
    """Follow the best route to a reward. Until there is one, explore, but not into holes or walls."""
    here = {item.action: item for item in evidence if item.basis != "nearest"}
    routes = {action: here[action].route_return or 0.0 for action in actions if action in here}
    if any(value > 0 for value in routes.values()):
        return max(routes, key=routes.__getitem__)
    useless = {action for action, item in here.items() if item.failed or not item.changed}
    return random.choice([action for action in actions if action not in useless])


random.seed(0)
with setle.connect("example-memory", namespace="lake") as memory:
    env = setle.MemoryWrapper(gym.make("FrozenLake-v1", is_slippery=False), memory)
    for episode in range(30):
        env.reset(seed=episode)
        steps, over = 0, False
        while not over:
            action = choose(env.last_recall.evidence, range(env.action_space.n))
            _, reward, terminated, truncated, _ = env.step(action)
            steps, over = steps + 1, terminated or truncated
        print(f"episode {episode}: {'reached the goal' if reward else 'failed'} in {steps} steps")
