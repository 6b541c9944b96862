"""Run the named benchmarks, or all of them, each in a process of its own."""

import os
import pkgutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent


def main() -> None:
    runnable = [
        module.name
        for module in pkgutil.iter_modules([str(FOLDER)])
        if module.name != "__main__" and "\ndef main(" in (FOLDER / f"{module.name}.py").read_text()
    ]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as the `setle` command sets it
    for name in sys.argv[1:] or runnable:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True, env=one_thread)


main()
