"""TensorBoard and Weights & Biases. The driver writes both from results, so a run appears once it ends."""

import importlib.util
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from setle import MissingExtra
from setle_agents.experiments.execution.executor import Finished
from setle_agents.experiments.execution.folder import Folder
from setle_agents.experiments.text import slug

_OUR_NAME = re.compile(r"[A-Za-z0-9-]*\.[0-9a-f]{8}")


class Scalars(NamedTuple):
    """`history` holds a step with the values at it. `summary` is logged at `last_step`."""

    config: Mapping[str, Any]
    history: Sequence[tuple[int, Mapping[str, float]]]
    summary: Mapping[str, float]
    last_step: int


class Tracker:
    def __init__(self, folder: Folder, wandb_project: str | None, note: Callable[[str], None]) -> None:
        if wandb_project and importlib.util.find_spec("wandb") is None:
            raise MissingExtra.of("Logging to Weights & Biases", "wandb")
        self._folder = folder
        self._boards = folder.path / "tensorboard"
        self._project = wandb_project
        self._note = note
        self._logged: set[str] = set()

    def log(self, run: Finished[Any], scalars: Scalars) -> None:
        """A reused result is logged only where it is missing."""
        name = f"{slug(run.name)}.{run.key[:8]}"
        self._logged.add(name)
        if not (run.reused and (self._boards / name).exists()):
            self._write_board(name, scalars)
        if self._project:
            receipt = self._folder.path / "wandb" / "sent" / slug(self._project) / name
            if not (run.reused and receipt.exists()) and self._send(run.name, scalars):
                self._folder.write(receipt, b"")

    def drop_stale(self) -> None:
        """Remove the TensorBoard logs of runs that the experiment no longer has. Their results stay."""
        for board in self._boards.glob("*"):
            if _OUR_NAME.fullmatch(board.name) and board.name not in self._logged:
                shutil.rmtree(board)

    def _write_board(self, name: str, scalars: Scalars) -> None:
        from tensorboard.summary import Writer

        draft, board = self._folder.scratch / name, self._boards / name
        writer = Writer(str(draft))
        for step, values in [*scalars.history, (scalars.last_step, scalars.summary)]:
            for tag, value in values.items():
                writer.add_scalar(tag, value, step)
        writer.close()
        self._boards.mkdir(exist_ok=True)
        shutil.rmtree(board, ignore_errors=True)
        draft.rename(board)

    def _send(self, name: str, scalars: Scalars) -> bool:
        import wandb

        try:
            with wandb.init(
                project=self._project,
                group=self._folder.path.name,
                name=name,
                config=dict(scalars.config),
                dir=self._folder.path,
                # The driver's console and load say nothing about a run that a worker made.
                settings=wandb.Settings(
                    silent=True, console="off", x_disable_stats=True, x_disable_meta=True
                ),
            ) as run:
                for step, values in scalars.history:
                    run.log(dict(values), step=step)
                run.summary.update(dict(scalars.summary))
        except wandb.Error as error:
            self._note(f"Weights & Biases failed, so runs go on without it; run again to send them: {error}")
            self._project = None
            return False
        return True
