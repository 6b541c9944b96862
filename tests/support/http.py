"""Requests as a client in another language sends them: one at a time, with no retries."""

import http.client
import json
from urllib.parse import urlsplit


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
