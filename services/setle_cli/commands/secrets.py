import secrets
from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import AsJson
from setle_cli.output import report
from setle_encoder.whole_files import write_whole

# A folder each, so that a container mounts only the secrets that it needs.
_FILES = {"api_key": "api/key", "worker_key": "worker/key", "neo4j_password": "neo4j/password"}


def command(
    folder: Annotated[Path, typer.Argument(envvar="SETLE_SECRETS", help="Where the secret files are kept.")],
    create: Annotated[
        bool, typer.Option("--create", help="Generate the missing ones, and show none.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a deployment's API key, worker key and Neo4j password, or generate them."""
    if not create:
        if not (folder / _FILES["api_key"]).exists():
            raise typer.BadParameter(f"{folder} holds no secrets. Generate them with --create")
        report({name: _read(folder / file) for name, file in _FILES.items()}, as_json)
        return
    created = [name for name, file in _FILES.items() if not _read(folder / file)]
    for name in created:
        _write(folder / _FILES[name], secrets.token_hex(24))
    # The form in which the Neo4j image takes its first password.
    _write(folder / "neo4j/auth", f"neo4j/{_read(folder / _FILES['neo4j_password'])}")
    report({"created": len(created), "kept": len(_FILES) - len(created)}, as_json)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text.encode(), private=True)
