from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, Host, MemoryTarget, Port
from setle_cli.output import report


def command(
    memory: MemoryTarget = DEFAULT_MEMORY,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[
        str | None,
        typer.Option(
            envvar="SETLE_WORKER", metavar="URL", help="Encode on this worker, not in this process."
        ),
    ] = None,
    keys: Annotated[
        Path | None,
        typer.Option(
            envvar="SETLE_KEYS_FILE",
            metavar="FILE",
            readable=False,
            help="More API keys, one a line: KEY read-only|read-write [NAMESPACE ...]",
        ),
    ] = None,
    queue: Annotated[
        int,
        typer.Option(min=1, help="Requests of one kind, such as writes, under way before it answers 503."),
    ] = 256,
    as_json: AsJson = False,
) -> None:
    """Serve a memory over HTTP. The API key comes from SETLE_API_KEY."""
    from setle_memory.api.server import serve

    serve(
        memory,
        host,
        port,
        worker,
        lambda url: report({"url": url, "docs": f"{url}/docs"}, as_json),
        keys,
        queue,
    )
