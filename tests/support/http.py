"""Requests as a client in another language sends them: one at a time, with no retries."""

import contextlib
import http.client
import json
import socket
import threading
from urllib.parse import urlsplit

import uvicorn
from prometheus_client.parser import text_string_to_metric_families


def exchange(url, method, path, body=None, **headers):
    """The response, and its content. A mapping or a list is sent as JSON, and an iterator in chunks."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    data = json.dumps(body).encode() if isinstance(body, dict | list) else body
    connection.request(method, path, data, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response, json.loads(content) if content.startswith((b"{", b"[")) else content


def call(url, method, path, body=None, **headers):
    response, content = exchange(url, method, path, body, **headers)
    return response.status, content


def metrics(url, **headers):
    """Each sample's value, under its name and then its labels' values in the order of their names."""
    families = text_string_to_metric_families(call(url, "GET", "/metrics", **headers)[1].decode())
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


@contextlib.contextmanager
def served(app):
    """The URL of an app on a thread of this process, whose insides a test can then reach."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
