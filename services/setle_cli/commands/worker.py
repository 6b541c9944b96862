from typing import Annotated

import typer

from setle_cli.options import AsJson, Host, Port
from setle_cli.output import report


def command(
    host: Host = "127.0.0.1",
    port: Port = 8001,
    device: Annotated[str, typer.Option(envvar="SETLE_DEVICE", help="auto, cpu, cuda or mps.")] = "auto",
    step_queue: Annotated[
        int, typer.Option(min=1, help="Step requests under way before it answers 503.")
    ] = 1024,
    episode_queue: Annotated[
        int, typer.Option(min=1, help="The same, for requests with whole episodes.")
    ] = 64,
    sam: Annotated[str | None, typer.Option(metavar="MODEL", help="Also host SAM, by name or path.")] = None,
    crops: Annotated[str | None, typer.Option(metavar="MODEL", help="Also host an image model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the encoder as a process of its own. Its key comes from SETLE_WORKER_KEY."""
    from setle_encoder.worker.server import serve

    def announce(url: str, chosen: str) -> None:
        report({"url": url, "device": chosen}, as_json)

    serve(host, port, device, step_queue, episode_queue, announce, sam, crops)
