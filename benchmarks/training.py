"""Training the SET encoder on one core: nine-step episodes a second, forward and backward."""

import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.support import print_table, standard_episodes
from setle import Episode
from setle_agents.collecting.playing import Collection, record
from setle_agents.collecting.replaying import replay
from setle_agents.collecting.suites import tasks_of
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.set_encoder.seeded import seeded_weights
from setle_encoder.training import clips, graphs
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.losses import loss_of
from setle_encoder.training.sampling import Batch
from setle_encoder.training.settings import Settings
from setle_encoder.training.tables import empty_tables
from setle_encoder.training.trainer import Trainer

STEPS = 9
EPISODES = 200
UPDATES = 40


def random_play(suite: str) -> list[Episode]:
    """Episodes that last exactly nine steps, as the task's default perceiver sees them."""
    collections = (Collection(task, 12, "random", step_limit=STEPS) for task in tasks_of([suite]))
    played = [episode for collection in collections for episode in replay(record(collection))]
    return [episode for episode in played if len(episode.steps) == STEPS]


def a_second(update: Callable[[], object]) -> float:
    update()
    started = time.process_time()
    for _ in range(UPDATES):
        update()
    return UPDATES / (time.process_time() - started)


def episodes_a_second(corpus: Corpus, settings: Settings) -> float:
    """With the gathering of each batch, the table of shared nodes, the hybrid loss and Adam's step."""
    sizes, rng = corpus.labels.sizes, np.random.default_rng(0)
    tables = empty_tables(corpus, np.arange(len(corpus)), settings.table_rows)
    encoder = SetEncoder(sizes, seeded_weights(sizes) | tables)
    optimiser = torch.optim.Adam(encoder.parameters(), fused=True)

    def update() -> None:
        episodes = rng.choice(len(corpus), settings.batch_episodes, replace=False)
        batch = Batch(clips.wholes(corpus, episodes), corpus.classes[episodes], [])
        optimiser.zero_grad()
        loss_of(graphs.encode(encoder, corpus, batch.clips), batch, settings).backward()
        optimiser.step()

    return settings.batch_episodes * a_second(update)


def updates_a_second(corpus: Corpus, settings: Settings) -> float:
    """The trainer's own, which add unfinished episodes and moments."""
    trainer, rng = Trainer(corpus, np.arange(len(corpus)), settings, "cpu"), np.random.default_rng(0)
    return a_second(lambda: trainer.update(0, rng))


def main() -> None:
    torch.set_num_threads(1)
    sources = {
        "standard": list(standard_episodes(np.random.default_rng(0), EPISODES, STEPS)),
        "MiniGrid": random_play("minigrid"),
        "CREATE": random_play("create"),
    }
    rows = []
    for name, episodes in sources.items():
        corpus = Corpus.of(episodes)
        speeds = (f"{measure(corpus, Settings()):,.0f}" for measure in (episodes_a_second, updates_a_second))
        rows.append([name, f"{corpus.seen_counts.mean():.0f}", *speeds])
    print_table(["Episodes", "Objects a state", "Nine-step episodes a second", "Full updates a second"], rows)


if __name__ == "__main__":
    main()
