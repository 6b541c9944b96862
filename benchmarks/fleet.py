"""Many agent processes on one server: each recalls at every step, and stores each episode as it ends."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid

import msgspec
import numpy as np

import setle

_SECONDS = 10.0
_ROUNDS = 3
_STORED_EPISODES = 500
_FLEETS = [(4, 256), (32, 256), (32, 2)]  # agents, and the server's --queue


def agent(url: str) -> None:
    """Reads its episodes, says that it is ready, and plays them from the moment that it is told to."""
    episodes = setle.wire.decode(sys.stdin.buffer.readline(), list[setle.Episode], setle.wire.JSON)
    windows = [[episode.moment(step) for step in range(len(episode.steps))] for episode in episodes]
    counts = {"steps": 0, "episodes": 0, "errors": 0}
    with setle.connect(url) as memory:
        print(flush=True)
        end = float(sys.stdin.buffer.readline())
        while time.time() < end:
            turn = counts["episodes"] % len(episodes)
            try:
                for window in windows[turn]:
                    memory.recall(window)
                memory.add(msgspec.structs.replace(episodes[turn], id=uuid.uuid4().hex))
                counts["episodes"] += 1
                counts["steps"] += len(windows[turn])
            except setle.SetleError:
                counts["errors"] += 1
    print(json.dumps(counts), flush=True)
    sys.stdin.read()  # exiting takes CPU from those that still play


def _play(url: str, scripts: list[bytes], seconds: float) -> dict[str, float]:
    command = [sys.executable, "-c", f"from benchmarks.fleet import agent; agent({url!r})"]
    with contextlib.ExitStack() as running:
        agents = [
            running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            for _ in scripts
        ]
        for process, script in zip(agents, scripts, strict=True):
            assert process.stdin
            assert process.stdout
            process.stdin.write(script + b"\n")
            process.stdin.flush()
            process.stdout.readline()
        started = time.time()
        for process in agents:
            assert process.stdin
            process.stdin.write(b"%f\n" % (started + seconds))
            process.stdin.flush()
        counts = [json.loads(process.stdout.readline()) for process in agents if process.stdout]
        totals = {name: sum(count[name] for count in counts) for name in counts[0]}
        totals["rate"] = totals["steps"] / (time.time() - started)
    return totals


def _refusals(url: str) -> int:
    with urllib.request.urlopen(f"{url}/metrics") as response:
        return sum(
            int(float(line.split()[1])) for line in response if line.startswith(b"setle_queue_refused")
        )


def _round(agents: int, queue: int, seed: int, seconds: float) -> dict[str, float]:
    from benchmarks.support import api_server, fill, standard_episodes  # which an agent has no use for

    rng = np.random.default_rng(seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        api_server(folder, "--queue", str(queue)) as url,
        setle.connect(url) as memory,
    ):
        fill(memory, standard_episodes(rng, _STORED_EPISODES))
        each = 512 // agents  # so that every fleet plays the same episodes
        scripts = [
            setle.wire.encode(list(standard_episodes(rng, each)), setle.wire.JSON) for _ in range(agents)
        ]
        counts = _play(url, scripts, seconds)
        lost = _STORED_EPISODES + counts["episodes"] - memory.stats().episodes
        return counts | {"lost": lost, "refusals": _refusals(url)}


def main(rounds: int = _ROUNDS, seconds: float = _SECONDS) -> None:
    from benchmarks.support import print_table

    # The fleets take turns, so that drift affects them alike.
    results = [[_round(*fleet, seed, seconds) for fleet in _FLEETS] for seed in range(rounds)]
    rows = []
    for fleet, runs in zip(_FLEETS, zip(*results, strict=True), strict=True):
        rates = [run["rate"] for run in runs]
        totals = [sum(run[name] for run in runs) for name in ("episodes", "refusals", "errors", "lost")]
        rows.append([*fleet, f"{np.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})", *totals])
    header = [
        "Agents",
        "Queue",
        "Steps a second, in all",
        "Episodes stored",
        "503s waited out",
        "Errors",
        "Lost",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
