"""Experiments by name.

Each TOML file in builtin/ is one. Any other kind is an entry in `BUILT_IN`: a function that imports and
returns an `Experiment`, so that a grid never pays for its imports.
"""

import functools
from collections.abc import Callable
from pathlib import Path

from setle import InvalidInput
from setle_agents.experiments.experiment import Experiment
from setle_agents.experiments.grid.experiment import GridExperiment


def _encoder_experiment() -> Experiment:
    from setle_agents.experiments.encoder.experiment import EncoderExperiment

    return EncoderExperiment()


def _regimes_experiment(name: str, grid: str, **options: bool) -> Experiment:
    from setle_agents.experiments.regimes.experiment import RegimesExperiment

    return RegimesExperiment(name, Path(__file__).with_name("regimes") / grid, **options)


def _structure_experiment(name: str, **simulations: int) -> Experiment:
    from setle_agents.experiments.structure.experiment import StructureExperiment

    return StructureExperiment(name, **simulations)


BUILT_IN: dict[str, Callable[[], Experiment]] = {
    **{
        path.stem: functools.partial(GridExperiment, path)
        for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))
    },
    "encoder": _encoder_experiment,
    "structure": functools.partial(_structure_experiment, "structure"),
    "structure-quick": functools.partial(
        _structure_experiment, "structure-quick", rooms=10, castles=2, recall=2
    ),
    "setle": functools.partial(_regimes_experiment, "setle", "full.toml"),
    "setle-quick": functools.partial(_regimes_experiment, "setle-quick", "quick.toml"),
    "setle-claims": functools.partial(_regimes_experiment, "setle-claims", "claims.toml", only_compared=True),
}


def load_experiment(name_or_path: str, *, quick: bool = False) -> Experiment:
    """A built-in experiment, or the grid in a TOML file, checked and ready to run."""
    if quick:
        if f"{name_or_path}-quick" not in BUILT_IN:
            sized = [name.removesuffix("-quick") for name in BUILT_IN if name.endswith("-quick")]
            raise InvalidInput(f"{name_or_path} has no quick size; --quick is for {', '.join(sized)}")
        name_or_path += "-quick"
    if name_or_path in BUILT_IN:
        return BUILT_IN[name_or_path]()
    if not (path := Path(name_or_path)).exists():
        raise InvalidInput(
            f"{name_or_path} is neither a file nor a built-in experiment ({', '.join(BUILT_IN)})"
        )
    return GridExperiment(path)
