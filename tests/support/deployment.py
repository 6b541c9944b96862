"""setle's services as local processes."""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request

from setle_cli.processes import setle_command


def eventually(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} was still false after {seconds} s"
        time.sleep(0.05)
    return value


def call(url, body=None):
    """The status and JSON body of one request, with none of the client's retries."""
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


class Service:
    """`setle serve` or `setle worker` on a free port, which it keeps across restarts."""

    def __init__(self, *arguments):
        self._arguments = arguments
        self._port = 0
        self._process = None
        self.url = None

    def start(self):
        command = setle_command(*self._arguments, "--port", self._port, "--json")
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
        self.url = json.loads(self._process.stdout.readline())["url"]
        self._port = self.url.rpartition(":")[2]

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
