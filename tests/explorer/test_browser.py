"""The explorer in real Chromium, behind API keys."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import setle
from setle_cli.processes import server_process, setle_command
from tests.explorer.memories import FOREIGN, MARKUP, episodes
from tests.support.episodes import random_episode
from tests.support.neo4j import missing

KEY = "key-of-a-reader"
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def browser():
    if not (path := shutil.which("chromium")):
        missing("This test needs `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def url(tmp_path):
    for name, stored in [("shown", episodes()), ("private", [random_episode(1)])]:
        with setle.connect(tmp_path / "memory", name) as memory:
            memory.add_all(stored)
    (tmp_path / "keys").write_text(f"{KEY} read-only shown\n")
    options = "--memory", tmp_path / "memory", "--keys", tmp_path / "keys", "--port", 0, "--json"
    with server_process(setle_command("serve", *options)) as url:
        yield url


def test_a_visit_with_a_key_and_without_scripts(browser, url):
    stranger = browser.new_context(http_credentials={"username": "me", "password": "wrong"}).request
    assert [stranger.get(url + path).status for path in ("/", "/explore/shown")] == [401, 401]

    login = {"username": "me", "password": KEY}
    page = browser.new_page(http_credentials=login, java_script_enabled=False)
    page.set_default_timeout(120_000)
    complaints, asked = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: asked.append(request.resource_type))

    page.goto(url)
    assert page.locator("h2").all_inner_texts() == ["shown"]
    page.click("h2 a")
    assert page.locator("h2").all_inner_texts() == [MARKUP, FOREIGN]
    page.click("nav >> text=Episodes")
    page.select_option("[name=task]", MARKUP)
    page.click("button")
    page.wait_for_url("**/episodes?task=*")
    assert set(page.locator("td.wide").all_inner_texts()) == {MARKUP}

    page.click("td a")
    page.wait_for_selector(".graph")
    assert page.locator(".fields > *").all_inner_texts()[:2] == [MARKUP, FOREIGN]
    picture = np.asarray(Image.open(io.BytesIO(page.locator(".graph use").screenshot())).convert("RGB"))
    assert picture[len(picture) // 2, len(picture) // 2].tolist() == [255, 0, 255]
    page.click(".part >> nth=15")
    page.click(".state:has-text('State 153') a")
    page.wait_for_selector("#evidence")
    assert page.inner_text("h1") == "Recall at step 153 of 300"

    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 27)"
    assert (complaints, set(asked)) == ([], {"document"})
    assert page.goto(f"{url}/explore/private").status == 403
