"""One encoder: trained on four fifths of a corpus, and measured on the fifth that training never read."""

import functools
from pathlib import Path

import msgspec
import numpy as np

from setle_encoder.evaluation import ablations
from setle_encoder.evaluation.clustering import Clustering, paper_protocol
from setle_encoder.evaluation.embedders import baselines, of_encoder
from setle_encoder.evaluation.retrieval import Examination, Retrieval
from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training import clips, graphs
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.settings import Settings
from setle_encoder.training.trainer import Epoch, train

TRAINED, SERVED = "trained", "trained, served embedding"
LEAKED = "raw features, with labels leaked"
DAMAGES = ("states removed", "states shuffled", "flattened")

Scores = list[Clustering | None]  # of successes, then of failures


class Trial(msgspec.Struct, frozen=True):
    """`corpus` is a file that is named after its content. A `thorough` trial adds baselines and ablations."""

    corpus: str
    settings: Settings
    thorough: bool = False


class Points(msgspec.Struct, frozen=True):
    """The held-out episodes."""

    tasks: list[str]
    successes: list[bool]
    embeddings: dict[str, list[list[float]]]


class TrialResult(msgspec.Struct, frozen=True):
    """Scores are by what was scored: `TRAINED`, a baseline or a damage."""

    history: list[Epoch]
    best: Epoch
    clustering: dict[str, Scores]
    retrieval: dict[str, Retrieval]
    points: Points
    weights: bytes | None


def run_trial(trial: Trial) -> TrialResult:
    corpus, seed = load_corpus(trial.corpus), trial.settings.seed
    known, held_out = corpus.split(
        np.arange(len(corpus)), salt=seed + 1
    )  # training splits `known` with salt 0
    encoder, best, history = train(corpus, known, trial.settings)
    wholes, examination = clips.wholes(corpus, held_out), Examination(corpus, known, held_out, seed)
    schema = of_encoder(encoder, corpus, "schema")
    embedders = {TRAINED: of_encoder(encoder, corpus)} | (baselines(corpus) if trial.thorough else {})
    embeddings = {name: embed(wholes) for name, embed in embedders.items()}
    vectors: dict[str, AnyArray] = {TRAINED: schema(wholes), SERVED: embeddings[TRAINED]}
    retrieval = {name: examination.grade(embed) for name, embed in embedders.items()}
    if trial.thorough:
        rng = np.random.default_rng(seed)
        damaged = (
            ablations.with_states_removed(wholes, rng),
            ablations.with_states_shuffled(wholes, rng),
            wholes,
        )
        for name, graph in zip(DAMAGES, damaged, strict=True):
            vectors[name] = graphs.embed(encoder, corpus, graph, "schema", edges=graph is not wholes)
        vectors |= {name: embed(wholes) for name, embed in baselines(corpus, "schema").items()}
        vectors[LEAKED] = ablations.with_labels_leaked(vectors["raw features"], corpus.classes[held_out], rng)
    return TrialResult(
        history,
        best,
        {name: paper_protocol(corpus, held_out, rows, seed) for name, rows in vectors.items()},
        retrieval,
        Points(
            [corpus.labels.task_names[task] for task in corpus.tasks[held_out]],
            corpus.successes[held_out].tolist(),
            {
                name: embeddings[name].astype(float).round(4).tolist()
                for name in (TRAINED, "untrained")
                if name in embeddings
            },
        ),
        encoder.save() if trial.thorough else None,
    )


@functools.lru_cache(maxsize=1)
def load_corpus(path: str) -> Corpus:
    return Corpus.load(Path(path))
