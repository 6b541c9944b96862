from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import AsJson, Namespace, output_file
from setle_cli.output import note, report


def _picture_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter(f"{path} must end in .png, .svg or .pdf")
    return output_file(path)


def command(
    env: Annotated[
        str,
        typer.Argument(
            metavar="ENV",
            help="independent, joint, mixed, conditional, castle-independent, castle-joint or castle-mixed.",
        ),
    ],
    agent: Annotated[
        str,
        typer.Option(metavar="NAME", help="flat, independent or hierarchical; in rooms, also joint or meta."),
    ] = "hierarchical",
    simulations: Annotated[
        int | None,
        typer.Option(min=1, help="Each has the next seed.", show_default="150; castles 50; a memory 1"),
    ] = None,
    rule: Annotated[
        str, typer.Option(metavar="NAME", help="exact, or paper to reproduce the publication.")
    ] = "exact",
    diabolical: Annotated[
        bool, typer.Option("--diabolical", help="In a castle, a mistake leads back to the start.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**62, help="The first simulation's seed.")] = 0,
    memory: Annotated[
        str | None,
        typer.Option(
            metavar="TARGET",
            help="Store one simulation's episodes here, or carry on with those that it holds.",
        ),
    ] = None,
    namespace: Namespace = "default",
    episodes: Annotated[int | None, typer.Option(min=1, help="With --memory: stop after this many.")] = None,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", callback=_picture_file, help="Draw the last simulation's clusters."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Simulate an agent that infers which tasks share their dynamics or goals (Liu and Frank, 2022)."""
    import msgspec

    import setle
    from setle_agents.structure import Domain, StructureLearner
    from setle_agents.structure.measures import summarise
    from setle_agents.structure.memory.agent import StructureAgent
    from setle_agents.structure.memory.living import live_in_memory, world_of
    from setle_agents.structure.simulation import agent_rng, live
    from setle_cli.progress import progress_bar

    if memory is None and episodes:
        raise typer.BadParameter("only a --memory can keep an unfinished simulation", param_hint="--episodes")
    if memory is not None and simulations not in (None, 1):
        problem = "a memory holds one simulation; give each --seed a --namespace of its own"
        raise typer.BadParameter(problem, param_hint="--simulations")
    domain, published = Domain(env, diabolical), rule == "paper"
    learner = StructureLearner(domain, agent, rule)  # refuses bad names before a memory is created
    if memory is None:
        runs, count = [], simulations or (50 if domain.is_castle else 150)
        with progress_bar(agent, count, "simulation") as show:
            for done in range(count):
                learner = StructureLearner(domain, agent, rule)
                runs.append(live(learner, seed + done, published=published))
                show(done + 1, str(domain))
    else:
        with setle.connect(memory, namespace) as opened:
            world = world_of(domain, seed, published=published)
            player = StructureAgent(world, opened, agent_rng(seed), agent, rule)
            player.beliefs.catch_up()
            if earlier := len(player.beliefs.episodes):
                note(
                    f"Carrying on from {earlier} stored episodes. The figures include them, whoever played them"
                )
            runs, learner = [live_in_memory(world, player, opened, seed, episodes)], player.beliefs.learner
    settings = {"env": env, "diabolical": diabolical, "agent": agent, "rule": rule, "seed": seed}
    report(settings | msgspec.structs.asdict(summarise(runs)), as_json)
    if picture:
        from setle_agents.structure.picture import draw_clusters

        layout = domain.layout(runs[-1].seed, published=published)
        draw_clusters(learner, layout, f"The {agent} agent in {domain}, seed {runs[-1].seed}").savefig(
            picture
        )
