"""The explorer's pages, as HTML, on both stores."""

import contextlib
import html
import re
from collections import Counter
from urllib.parse import urlencode, urljoin

import numpy as np
import pytest
from starlette.testclient import TestClient

from setle import Episode, Objects, PerceiverSpec, State, Step, Thumbnail
from setle.queries import Annotation, RecallQuery
from setle_encoder.local import LocalHost
from setle_memory.api.app import create_app
from setle_memory.core.engine import Engine
from setle_memory.explorer import text
from setle_memory.explorer.drawing import charts
from setle_memory.explorer.pages import overview
from setle_memory.stores.targets import locate, open_store
from tests.explorer.memories import FOREIGN, MARKUP, PNG, episodes
from tests.support.episodes import random_episode, walk
from tests.support.neo4j import fresh_namespace

STORED = episodes()
LONG = f"/episodes/{STORED[-1].id}"


class Site:
    """One namespace, and its pages."""

    def __init__(self, engine, client, stored):
        self.engine, self.client, self.name = engine, client, fresh_namespace()
        self.namespace = engine.namespace(self.name)
        self.namespace.add(stored)

    def beside(self, *stored):
        return Site(self.engine, self.client, list(stored))

    def get(self, path="", status=200, **query):
        response = self.client.get(f"/explore/{self.name}{path}", params=query or None)
        assert response.status_code == status, words(response.text)
        return response.text

    def follow(self, path, page, label):
        return self.get(path + html.unescape(re.search(f'href="([^"]*)">{label}<', page)[1]))


@contextlib.contextmanager
def serving(target):
    engine = Engine(open_store(locate(str(target))), LocalHost())
    with contextlib.closing(engine), TestClient(create_app(engine)) as client:
        yield engine, client


on_both_stores = pytest.mark.parametrize("site", ["embedded", "neo4j"], indirect=True)


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    on_neo4j = getattr(request, "param", None) == "neo4j"
    target = request.getfixturevalue("neo4j_uri") if on_neo4j else tmp_path_factory.mktemp("m")
    with serving(target) as (engine, client):
        site = Site(engine, client, STORED)
        site.namespace.annotate_task(Annotation(FOREIGN, {"goals": MARKUP}))
        yield site


def words(page):
    return html.unescape(re.sub(r"(\s*<[^>]*>)+\s*", " ", page[page.find("<main>") :]))


def rows(page, name):
    body = page.split(f'id="{name}"')[1].split("<tbody>")[1].split("</tbody>")[0]
    cells = [re.findall(r"<td[^>]*>(.*?)</td>", row, re.DOTALL) for row in body.split("<tr>")[1:]]
    return [[words("<main>" + cell).strip() for cell in row] for row in cells]


def listed(page):
    return [row[0] for row in rows(page, "episodes")]


def commonest_object(site):
    return re.search(r"objects/(\w+)", site.get("/objects"))[1]


def crawl(site):
    """One page of each kind that links lead to: by its route and the names in its query."""
    root = f"http://testserver/explore/{site.name}"
    waiting, pages = [root], {}
    while waiting:
        url = waiting.pop()
        kind = re.sub(r"=[^&]*|(?<=/episodes/)[^/?]+|(?<=/objects/)\w+|#.*", "", url)
        if kind not in pages and url.count("&") < 2:
            response = site.client.get(url)
            assert response.status_code == 200, url
            pages[kind] = response
            links = (
                urljoin(url, html.unescape(link))
                for link in re.findall(r'<a [^>]*href="([^"]*)"', response.text)
            )
            waiting += [link for link in links if link.startswith(root)]
    return pages


@on_both_stores
def test_every_link_leads_to_a_page_that_can_load_and_run_nothing(site):
    pages = crawl(site)
    assert len(pages) >= 15
    for response in pages.values():
        assert response.headers["content-security-policy"].startswith(
            "default-src 'none'; style-src 'sha256-"
        )
        assert not re.search(r'<script| style=|(href|src)="(https?:|/)|<b id=', response.text)


@on_both_stores
def test_names_and_metadata_appear_as_typed(site):
    paths = ["", "/episodes", LONG, f"{LONG}/recall", f"/objects/{commonest_object(site)}", "/map"]
    for path in paths:
        shown = words(site.get(path))
        assert MARKUP in shown
        assert FOREIGN in shown
    assert f"notes.lines[0] {MARKUP}\n\\ two notes.seeds [1, 2.5]" in words(site.get(LONG))


def test_tasks_show_their_success_over_time(site):
    assert "30 episodes · 67% success · 70% of the last 10" in words(site.get())
    line = charts.trend([False] * 500 + [True] * 500).line
    heights = [100 - float(point.split(",")[1]) for point in line.split()]
    assert heights == sorted(heights)
    assert (heights[len(heights) // 2 - 1], heights[-50]) == (0, 100)


@pytest.mark.parametrize(
    ("order", "key"),
    [
        ("newest", lambda episode: 0),
        ("longest", lambda episode: -len(episode.steps)),
        ("shortest", lambda episode: len(episode.steps)),
        ("best", lambda episode: len(episode.steps)),
        ("worst", lambda episode: -len(episode.steps)),
    ],
)
def test_the_list_is_ordered_across_its_pages(site, order, key):
    found = [name for page in (1, 2) for name in listed(site.get("/episodes", order=order, page=page))]
    newest_first = STORED[::-1]
    assert found == [episode.id for episode in sorted(newest_first, key=key)]


def test_the_list_is_filtered(site):
    page = site.get("/episodes", task=MARKUP, success="false", id="-1", order="oldest")
    assert listed(page) == ["ep-12", "ep-18"]
    assert listed(site.get("/episodes", task="", success="", page=99))[-1] == "ep-0"
    assert "No episodes pass these filters" in site.get("/episodes", task="none such")


def test_later_pages_hold_still_while_agents_write(site):
    site = site.beside(*[walk([1, 2], [0], id=f"ep-{number}") for number in range(52)])
    first = site.get("/episodes")
    site.namespace.add([walk([1, 2], [0])])
    assert listed(site.follow("/episodes", first, "Next")) == ["ep-1", "ep-0"]


def test_the_graph_shows_every_step_of_a_long_episode_ten_at_a_time(site):
    episode, page = STORED[-1], site.get(LONG, step=294)
    assert re.findall(r"<title>State (\d+)", page) == [str(state) for state in range(290, 301)]
    assert re.findall(r"Step \d+: action (\d+)", page) == [str(step.action) for step in episode.steps[290:]]
    assert re.findall(r"<title>Steps (\d+) to", page) == [str(step) for step in range(0, 300, 10)]
    assert Counter(re.findall(r'class="edge ([\w-]+) s', page)) == {
        "has-state": 11,
        "has-object": 33,
        "influences": 10,
        "outcome": 10,
        "produces": 5,
        "contributes": 5,
        "takes-part": 5,
    }
    shared = {row.tobytes() for state in episode.states[290:] for row in state.objects.features}
    assert page.count('class="node object') == len(shared)
    assert "Steps 280 to 290</h2>" in site.follow(LONG, page, "Earlier")


def test_an_object_links_the_episodes_that_show_it(site):
    counts = Counter(
        row
        for episode in STORED
        for row in {row.tobytes() for state in episode.states for row in state.objects.features}
    )
    shown = re.findall(r"(\d+) episodes<", site.get("/objects"))
    assert list(map(int, shown)) == sorted(counts.values(), reverse=True)

    door, key = (State([1], Objects(np.eye(2)[rows])) for rows in ([0], [0, 1]))
    ends = {"task": "t", "terminated": True, "truncated": False}
    site = site.beside(
        *[
            Episode([door] * 15 + [last], [Step(action=0, reward=0)] * 15, id=name, success=won, **ends)
            for name, last, won in [
                ("a", key, True),
                ("b", door, False),
                ("c", key, False),
                ("d", door, False),
            ]
        ]
    )
    node = re.findall(r"objects/(\w+)", site.get("/objects"))[1]
    page = site.get(f"/objects/{node}")
    assert listed(page) == ["c", "a"]
    assert rows(page, "presence") == [["t", "2", "50%", "2", "0%"]]
    assert "Steps 5 to 15</h2>" in site.get("/episodes/a", object=node)


@on_both_stores
def test_thumbnails_are_shown_wherever_their_object_is(site):
    for path in ("/objects", LONG, f"{LONG}/recall"):
        assert f'href="data:image/png;base64,{PNG}"' in site.get(path)


def test_an_object_without_a_thumbnail_borrows_only_a_look_alike_s(site):
    def state(degrees):
        return State([1], Objects([[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]]))

    def episode(name, angles, **fields):
        steps = [Step(action=0, reward=0)] * (len(angles) - 1)
        fields |= {"task": "t", "success": True, "terminated": True, "truncated": False}
        return Episode(map(state, angles), steps, id=name, perceiver=PerceiverSpec("p", 0.95), **fields)

    site = site.beside(episode("a", [0, 24]), episode("b", [10, 14, 90], thumbnails=[Thumbnail(0, 0, PNG)]))
    page = site.get("/episodes/b")
    assert (page.count('class="node object'), page.count("<symbol")) == (3, 2)


@on_both_stores
def test_a_step_shows_what_recall_returns(site):
    moment = STORED[-1].moment(7)
    answer = site.namespace.recall(RecallQuery(moment.states, moment.steps, k=3, task=MARKUP))
    page = site.get(f"{LONG}/recall", step=7, k=3, task=MARKUP)
    matches = re.findall(r'episodes/([^/"]+)/recall\?step=(\d+)" title', page)
    assert matches == [(match.episode_id, str(match.step)) for match in answer.matches]
    assert [(row[0].split()[0], row[2], row[5]) for row in rows(page, "evidence")] == [
        (str(item.action), text.number(item.tried), text.number(item.mean_return)) for item in answer.evidence
    ]
    others = site.get(f"{LONG}/recall", step=300, others="true", level="episode")
    assert (others.count(". score "), others.count(">this episode<")) == (5, 0)


def test_the_map_places_equal_episodes_together_and_samples_many(site, monkeypatch):
    site = site.beside(*[walk([number % 3, 9], [0], id=f"ep-{number}") for number in range(9)])
    places = re.findall(r'cx="([\d.]+)" cy="([\d.]+)" r="5"', site.get("/map"))
    assert (places, len(set(places))) == (places[:3] * 3, 3)
    monkeypatch.setattr(overview, "_MOST_POINTS", 2)
    page = site.get("/map", episode="ep-4")
    assert 'episodes/ep-4"><title>' in page
    assert re.search("[23] of 9 episodes, drawn at random", page)


@pytest.mark.parametrize(
    "stored",
    [
        Episode(
            [State([3e38], Objects([[0.0]] * 200, positions))] * 12,
            [Step(params=np.arange(9), reward=-3e38)] * 11,
            task="t",
            success=False,
            terminated=False,
            truncated=True,
        )
        for positions in (None, np.full((200, 3), 3e38))
    ]
    + [walk([0, 0], [-(2**62)], reward=0.0), walk([0] * 1002, range(1001))],
    ids=["unplaced objects", "huge numbers", "one step", "a thousand actions"],
)
def test_unusual_episodes_are_drawn(site, stored):
    site = site.beside(stored)
    for path in ("", "/objects", "/map", f"/episodes/{stored.id}", f"/episodes/{stored.id}/recall"):
        assert not re.search(r"\b(nan|inf|None)\b", site.get(path))


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/episodes/gone", 404, "No episode 'gone'"),
        ("/episodes/ep-0?step=3", 404, "its steps run from 0 to 2"),
        ("/episodes/ep-0/recall?step=" + "9" * 18, 404, "its steps run from 0 to 2"),
        ("/episodes/ep-0/recall?k=21", 422, "k in the address is wrong. Expected int <= 20"),
        ("/episodes/ep-0/recall?task=%00", 422, "task must be"),
        ("/episodes/%00%ff", 404, "No episode"),
        ("/episodes?page=0", 422, "page in the address"),
        ("/episodes?" + urlencode({"order": MARKUP}), 422, "order in the address"),
        ("/objects/%3Cb%3E", 404, "No object '<b>'"),
        ("/map?episode=gone", 404, "No episode 'gone'"),
        ("/no/such", 404, "no page 'no/such'"),
        ("-missing/episodes", 404, "No namespace"),
    ],
)
@on_both_stores
def test_a_bad_address_gets_a_page_that_names_the_cause(site, path, status, message):
    assert message in words(site.get(path, status))
    assert f"{site.name}-missing" not in site.engine.names()


@on_both_stores
def test_a_deleted_episode_leaves_every_page(site):
    site = site.beside(random_episode(1))
    node = commonest_object(site)
    site.namespace.delete("ep-1")
    for path in ("", "/episodes", "/objects", "/map"):
        assert "No episodes yet" in site.get(path)
    site.get(f"/objects/{node}", 404)


def test_the_first_page_says_how_to_begin_and_then_lists_namespaces(tmp_path):
    with serving(tmp_path) as (engine, client):
        assert "--memory http://testserver\n" in client.get("/explore").text.replace("</pre>", "")
        engine.namespace("first").add([random_episode(1)])
        assert "first 1 episode · 1 task · 100% success" in words(client.get("/").text)
        assert client.post("/explore/first").status_code == 405


def test_a_long_key_is_not_repeated_for_each_of_its_values():
    fields = text.fields({"k" * 100_000: ["a"] * 150, "alone" * 200: 1})
    assert sum(len(name) for name, _ in fields) < 20_000
    assert [value for _, value in fields] == ["a"] * 150 + ["1"]
    assert fields[-1][0] == "alone" * 200
