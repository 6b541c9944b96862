"""Workers on this machine, from joblib's process pool."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from setle_agents.experiments.execution.attempts import ONE_THREAD, Attempt, Call, attempt, lost


class LocalWorkers:
    """Each worker is a pool of its own, because a pool that loses one process fails all its jobs.

    Workers keep their temporary files in `scratch`, so that those of a killed one can be found.
    """

    def __init__(self, count: int | None, scratch: Path) -> None:
        self._count: int = count or joblib.cpu_count()
        self._environment = {**ONE_THREAD, "TMPDIR": str(scratch)}

    def attempt_all(self, calls: Sequence[Call]) -> Generator[tuple[int, Attempt], None, None]:
        waiting = deque(enumerate(calls))
        pools = [self._new_pool() for _ in range(min(self._count, len(calls)))]
        idle = list(range(len(pools)))
        running: dict[Future[Attempt], tuple[int, int]] = {}
        try:
            while waiting or running:
                while waiting and idle:
                    (index, call), lane = waiting.popleft(), idle.pop()
                    running[pools[lane].submit(attempt, call)] = index, lane
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, lane = running.pop(future)
                    try:
                        outcome = future.result()
                    except BrokenProcessPool as error:
                        outcome = lost(error)
                        pools[lane].shutdown()
                        pools[lane] = self._new_pool()
                    idle.append(lane)
                    yield index, outcome
        finally:
            for pool in pools:
                pool.shutdown(kill_workers=True)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, env=self._environment, initializer=_serve, initargs=(os.getpid(),))


def _serve(driver: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the driver stops its workers
    os.dup2(2, 1)  # stdout belongs to the driver's summary
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()


def _exit_with(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(0.2)
    os._exit(1)
