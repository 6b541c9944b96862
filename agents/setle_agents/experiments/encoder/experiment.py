"""What `setle experiment encoder` runs, in order: collections, trainings, then the agent with each encoder."""

import functools
import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from setle import SetleError
from setle_agents.collecting.playing import Collection, Recordings, record
from setle_agents.collecting.replaying import replay
from setle_agents.collecting.suites import SUITES
from setle_agents.environments.catalogue import make_world
from setle_agents.experiments.encoder import cross_domain, pictures, tables
from setle_agents.experiments.encoder.solving import Solved, Solving, solve
from setle_agents.experiments.encoder.trial import TRAINED, Trial, TrialResult, load_corpus, run_trial
from setle_agents.experiments.experiment import Lab, Report
from setle_agents.running.run import RunSettings
from setle_encoder.set_encoder.weights import content_id
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.settings import Settings

_JOINT = "both domains"
_JOINT_PERCEIVER = "components"


@dataclass(frozen=True)
class Domain:
    """`episodes` is for each task and outcome. `solve` is the task that the agent is timed on."""

    tasks: Sequence[str]
    episodes: int
    solve: str
    most_steps: int = 10_000


@dataclass(frozen=True)
class EncoderExperiment:
    """The default encoder trains in full. The sweeps and the joint one stop at `short_epochs`."""

    name: str = "encoder"
    domains: Mapping[str, Domain] = field(
        default_factory=lambda: {
            "MiniGrid": Domain(SUITES["minigrid"], 150, "MiniGrid-DoorKey-8x8-v0"),
            "CREATE": Domain(SUITES["create"], 250, "CreateLevelBasket-v0"),
        }
    )
    seeds: Sequence[int] = range(5)
    settings: Settings = field(default_factory=Settings)
    margins: Sequence[float] = (0.1, 0.2, 0.5, 1.2, 1.5)
    short_epochs: int = 12
    joint_episodes: int = 40

    def plan(self) -> dict[str, Any]:
        trainings = {
            _run_name(domain, variant, seed): replace(settings, seed=seed)
            for domain in self.domains
            for variant, settings in self._variants().items()
            for seed in self.seeds
        }
        return self._collections() | trainings

    def _collections(self) -> dict[str, Collection]:
        return {
            f"collect {task}": Collection(task, domain.episodes)
            for domain in self.domains.values()
            for task in domain.tasks
        }

    def _variants(self) -> dict[str, Settings]:
        short = replace(self.settings, epochs=self.short_epochs)
        return {
            tables.DEFAULT: self.settings,
            **{tables.margin_name(margin): replace(short, margin=margin) for margin in self.margins},
            tables.HYBRID: short,
            tables.TRIPLET: replace(short, loss="triplet"),
        }

    def run(self, lab: Lab) -> Report:
        collections = self._collections()
        played = {
            item.result.env_id: item.result for item in lab.executor.run(record, collections, Recordings)
        }
        if len(played) < len(collections):
            raise SetleError(f"Collecting failed; see {lab.executor.failures[0].log}")
        findings = {
            name: self._study(lab, name, domain, [played[task] for task in domain.tasks])
            for name, domain in self.domains.items()
        }
        sections = [tables.introduction(len(self.seeds), self.short_epochs)]
        summary: dict[str, Any] = {}
        for name, found in findings.items():
            sections.append(
                tables.domain_section(name, found, self.margins, pictures.draw(lab.folder, name, found))
            )
            summary[name] = tables.summary_of(found)
        if len(self.domains) == 2:
            text, summary[_JOINT] = self._compare_domains(lab, played)
            sections.append(text)
        return Report("\n\n".join(sections) + "\n", {"domains": summary})

    def _study(self, lab: Lab, name: str, domain: Domain, played: list[Recordings]) -> tables.Findings:
        corpus = _corpus_file(lab, played, None)
        trials = self._train(lab, name, corpus, self._variants())
        solving: dict[str, dict[str, Solving]] = {"untrained": {}, TRAINED: {}}
        for seed, trial in trials[tables.DEFAULT].items():
            assert trial.weights is not None
            file = lab.folder.write(f"encoders/{content_id(trial.weights)}.safetensors", trial.weights)
            settings = RunSettings(
                domain.solve, steps=domain.most_steps, seed=seed, eval_episodes=0, until_solved=True
            )
            for (encoder, jobs), weights in zip(solving.items(), (None, str(file)), strict=True):
                jobs[f"{domain.solve}, {encoder} encoder, seed {seed}"] = Solving(settings, weights)
        function = functools.partial(solve, lab.memories)
        solved = {
            encoder: [item.result for item in lab.executor.run(function, jobs, Solved)]
            for encoder, jobs in solving.items()
        }
        return tables.Findings(played, trials, domain.solve, solved)

    def _train(
        self, lab: Lab, name: str, corpus: str, variants: Mapping[str, Settings]
    ) -> dict[str, dict[int, TrialResult]]:
        """By variant, then by seed. All go to the executor at once, since a new worker takes seconds to start."""
        names = {
            (variant, seed): _run_name(name, variant, seed) for variant in variants for seed in self.seeds
        }
        jobs = {
            key: Trial(corpus, replace(variants[variant], seed=seed), thorough=variant == tables.DEFAULT)
            for (variant, seed), key in names.items()
        }
        results = {item.name: item.result for item in lab.executor.run(run_trial, jobs, TrialResult)}
        trials = {
            variant: {seed: results[key] for seed in self.seeds if (key := names[variant, seed]) in results}
            for variant in variants
        }
        if lost := [variant for variant, runs in trials.items() if not runs]:
            raise SetleError(f"Every run of {name}, {lost[0]} failed; see {lab.executor.failures[-1].log}")
        return trials

    def _compare_domains(self, lab: Lab, played: Mapping[str, Recordings]) -> tuple[str, dict[str, Any]]:
        origins = {task: name for name, domain in self.domains.items() for task in domain.tasks}
        fewer = [_first(played[task], self.joint_episodes) for task in origins]
        corpus = _corpus_file(lab, fewer, _JOINT_PERCEIVER)
        short = replace(self.settings, epochs=self.short_epochs)
        trials = self._train(lab, _JOINT, corpus, {tables.DEFAULT: short})[tables.DEFAULT]
        points = [trial.points for trial in trials.values()]
        return cross_domain.section(lab.folder, load_corpus(corpus), origins, points)


def _run_name(domain: str, variant: str, seed: int) -> str:
    return f"{domain}, {variant}, seed {seed}"


def _first(recordings: Recordings, count: int) -> Recordings:
    outcomes = (
        [item for item in recordings.kept if item.success == success][:count] for success in (True, False)
    )
    return replace(recordings, kept=list(itertools.chain.from_iterable(outcomes)))


def _corpus_file(lab: Lab, played: list[Recordings], perceiver: str | None) -> str:
    spec = make_world(played[-1].env_id, perceiver).perceiver.spec
    name = hashlib.sha256(msgspec.json.encode([played, spec])).hexdigest()[:24]
    if not (path := lab.folder.path / "corpora" / f"{name}.safetensors").exists():
        Corpus.of(episode for recordings in played for episode in replay(recordings, perceiver)).save(path)
    return str(path)
