"""The build that a user would otherwise write: HeteroConv, Neo4j's vector index, a Cypher expansion, JSON.

It searches the graph that setle stored, with embeddings of its own on the State nodes.
"""

import contextlib
import http.client
import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import torch
from fastapi import FastAPI, Request, Response

from benchmarks.plain_encoder import PlainEncoder
from setle import Episode, Sizes, Window, wire
from setle_cli.processes import server_process
from setle_encoder.serving.run import Listener
from tests.support.neo4j import ask, open_driver

warnings.filterwarnings("ignore", "There exist node types")  # objects only send, as in our encoder

_EMBED = """
MATCH (:Episode {namespace: $namespace, id: $id})-[:HAS_STATE]->(state)
CALL db.create.setNodeVectorProperty(state, 'plain', $embeddings[state.step])
"""
_INDEX = "CREATE VECTOR INDEX plain IF NOT EXISTS FOR (state:State) ON state.plain"
_RECALL = """
CALL db.index.vector.queryNodes('plain', 5, $embedding) YIELD node AS state, score
MATCH (episode:Episode)-[:HAS_STATE]->(state)
RETURN episode.id AS episode_id, episode.success AS success, state.step AS step, score,
  [(state)-[edge:HAS_OBJECT]->(object) | object {.id, .features, position: edge.position}] AS objects,
  [(state)-[:INFLUENCES]->(affordance) | affordance {.action, .params, .reward}] AS affordances
"""


@contextlib.contextmanager
def plain_build(
    uri: str, namespace: str, episodes: Sequence[Episode], sizes: Sizes
) -> Iterator[Callable[[Window], Any]]:
    """Index the stored episodes, start the plain server, and give its recall."""
    encoder = PlainEncoder(sizes)
    with open_driver(uri) as driver:
        for episode in episodes:
            embeddings = encoder.encode_all([episode.moment(step) for step in range(len(episode.states))])
            ask(driver, _EMBED, namespace=namespace, id=episode.id, embeddings=embeddings.tolist())
        ask(driver, _INDEX)
        ask(driver, "CALL db.awaitIndexes()")
    with server_process([sys.executable, "-m", __name__, uri, wire.encode(sizes, wire.JSON).decode()]) as url:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)

        def recall(window: Window) -> Any:
            connection.request("POST", "/recall", wire.encode(Window(window.states, window.steps), wire.JSON))
            matches = json.load(connection.getresponse())["matches"]
            assert len(matches) == 5
            return matches

        with contextlib.closing(connection):
            yield recall


def serve(uri: str, sizes: Sizes) -> None:
    torch.set_num_threads(1)  # faster than several on graphs this small
    app, encoder, driver = FastAPI(), PlainEncoder(sizes), open_driver(uri)

    @app.post("/recall")
    async def recall(request: Request) -> Response:
        embedding = encoder.encode(wire.decode(await request.body(), Window, wire.JSON)).tolist()
        rows = driver.execute_query(_RECALL, embedding=embedding, database_="neo4j", routing_="r").records
        return Response(json.dumps({"embedding": embedding, "matches": [dict(row) for row in rows]}))

    Listener("127.0.0.1", 0, "SETLE_API_KEY").serve(
        app, lambda url: print(json.dumps({"url": url}), flush=True)
    )


if __name__ == "__main__":
    serve(sys.argv[1], wire.decode(sys.argv[2].encode(), Sizes, wire.JSON))
