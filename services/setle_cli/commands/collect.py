from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace, Seed
from setle_cli.output import note, report


def command(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="TASK...", help="minigrid, create or Gymnasium ids.", show_default="minigrid"),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, help="Of each outcome, for each task.")] = 150,
    agent: Annotated[str, typer.Option(metavar="NAME", help="recall or random.")] = "recall",
    practice_steps: Annotated[
        int, typer.Option(min=0, help="The most that the agent learns for first.")
    ] = 30_000,
    step_limit: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="The most steps in an episode.", show_default="the task's"),
    ] = None,
    perceiver: Annotated[str | None, typer.Option(metavar="NAME", help="An image perceiver.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Tasks at a time.", show_default="one a core")
    ] = None,
    seed: Seed = 0,
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Fill a memory with successes and failures to train the encoder on."""
    import setle
    from setle_agents.collecting.filling import fill
    from setle_agents.collecting.playing import Collection
    from setle_agents.collecting.suites import tasks_of

    collections = [
        Collection(task, episodes, agent, seed, practice_steps, step_limit)
        for task in tasks_of(tasks or ["minigrid"])
    ]
    with setle.connect(memory, namespace) as opened:
        played = fill(opened, collections, perceiver=perceiver, jobs=jobs, note=note)
    if short := [item.env_id for item in played if len(item.kept) < 2 * episodes]:
        note(
            f"One outcome was too rare in {', '.join(short)}. Try more --practice-steps, or another --step-limit"
        )
    totals = {name: sum(getattr(item, name) for item in played) for name in ("successes", "failures")}
    fields = ("successes", "failures", "played", "won", "practice_steps", "slip", "step_limit")
    by_task = {item.env_id: {name: getattr(item, name) for name in fields} for item in played}
    report(totals | {"tasks": by_task if as_json else len(by_task)}, as_json)
