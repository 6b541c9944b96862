"""Results go to stdout, as text or as one JSON object. Progress goes to stderr."""

import json
import sys
from collections.abc import Mapping
from typing import Any


def report(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result), flush=True)
        return
    width = max(map(len, result))
    for name, value in result.items():
        shown = f"{value:.4g}" if isinstance(value, float) else "-" if value is None else value
        print(f"{name.replace('_', ' '):<{width}}  {shown}", flush=True)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
