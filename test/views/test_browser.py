import io
import shutil
import threading
import time
from contextlib import contextmanager

import pytest
from PIL import Image

from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import Event
from mmkp_ros.views import style
from mmkp_ros.views.browser import BrowserView

viser = pytest.importorskip("viser")

MARKUP = "<b id=injected>sofa</b> {1+1}"
RIG = Rig(radars=(Radar(height=1.0),), zones={MARKUP: ((2, -2), (3.5, -0.5))})


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"], timeout=120_000)
        page = browser.new_page(viewport={"width": 720, "height": 420})
        page.set_default_timeout(120_000)
        yield page


@contextmanager
def streaming(view, frame):
    stop = threading.Event()

    def stream():
        while not stop.wait(0.5):
            view.show(*frame)

    thread = threading.Thread(target=stream)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_page_shows_the_scene_and_clears_it_when_frames_stop(page, frame, columns_of, tmp_path):
    def wait_for(colours, drawn):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            picture = Image.open(io.BytesIO(page.screenshot(path=tmp_path / f"drawn-{drawn}.png")))
            # The tolerance allows for the renderer's tone mapping.
            if all((len(columns_of(picture, colour, tolerance=40)) > 10) == drawn for colour in colours):
                return
        pytest.fail(f"see the screenshot in {tmp_path}")

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with BrowserView(RIG, port=0) as view:
        view.show(*frame(0.0, events=[Event("enter", 1, MARKUP)]))
        with streaming(view, frame(1.0)):
            page.goto(view.url)
            page.get_by_text("1.0 s, points: 20, people: 1").wait_for()
            page.get_by_text(f"#1 enters {MARKUP}").wait_for()
            wait_for([style.person_colour(1), style.ZONE], drawn=True)
        assert page.locator("#injected").count() == 0
        page.get_by_text("No radar frames are arriving").wait_for()
        wait_for([style.person_colour(1)], drawn=False)
    assert all(url.startswith((view.url, "data:", "blob:")) for url in requested)


def test_only_the_view_s_own_page_gets_the_stream(capfd):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    with BrowserView(RIG, port=0) as view:
        assert view.url.startswith("http://127.0.0.1:")
        stream = view.url.replace("http", "ws")
        options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None}
        with connect(stream, origin=view.url, **options) as socket:
            assert socket.recv(timeout=60)
        with pytest.raises(InvalidStatus, match="403"):
            connect(stream, origin="https://elsewhere.example", **options)
    assert capfd.readouterr().out == ""
