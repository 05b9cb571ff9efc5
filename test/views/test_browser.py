"""The page, in Chromium."""

import re
import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from mmkp_ros.core.rig import Radar, Rig, load_rig
from mmkp_ros.core.skeleton import Event
from mmkp_ros.core.state import Occupant, State
from mmkp_ros.views import style
from mmkp_ros.views.browser import BrowserView

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MARKUP = "<b id=injected>sofa"
RIG = Rig(radars=(Radar(height=1.0),), room=((0, -3), (6, 3)), zones={MARKUP: ((2, -2), (3.5, -0.5))})
OWN_FILE = """\
# The lab
radars:
  - height: 1.0  # by tape
room: [[0, -3], [6, 3]]  # wall to wall
zones:
  # where visitors wait
  door: [[4, 1], [5, 2]]
"""


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"], timeout=120_000)


@pytest.fixture
def page(chromium):
    page, errors = chromium.new_page(viewport={"width": 900, "height": 640}, locale="en-GB", timezone_id="UTC"), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@contextmanager
def repeating(action):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.2):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def box(page, selector):
    """Left, top, right and bottom. The elements are made anew for each frame, so one call finds and measures."""
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    edges = page.evaluate("(selector) => document.querySelector(selector).getBoundingClientRect().toJSON()", selector)
    return np.array([edges[side] for side in ("left", "top", "right", "bottom")])


def drag(page, start, end):
    """From above, between two places on the floor of the 6 m room."""
    left, top, right, _ = box(page, "path.room")
    for act, (x, y) in ((page.mouse.down, start), (page.mouse.up, end)):
        page.mouse.move(left + (3 - y) * (right - left) / 6, top + (6 - x) * (right - left) / 6)
        act()


def test_people_are_listed_and_keep_their_labels_until_frames_or_the_rig_stop(page, frame):
    cloud, scene = frame(0.0, y=1.0)
    first = scene.people[0]
    second = replace(first, id=2, positions=first.positions - (0, 2, 0), posture="sitting", unseen=42.0)
    people, requested = [first, second], []
    page.on("request", lambda request: requested.append(request.url))
    with BrowserView(RIG, port=0) as view:
        page.goto(view.url)
        expect(page.locator("#status")).to_have_text("Waiting for radar frames")
        with repeating(lambda: view.show(cloud, replace(scene, people=list(people)))):
            cells = ["#1", "standing", "2.50", "1.00", "0 s", "#2", "sitting", "2.50", "-1.00", "42 s"]
            expect(page.locator("#people td")).to_have_text(cells)
            label = '.person[color="rgb({},{},{})"] text'.format(*style.person_colour(2))
            place = box(page, label)
            people.remove(first)
            expect(page.locator(".person")).to_have_text(["#2 sitting"])
            assert box(page, label) == pytest.approx(place)
        expect(page.locator("#status")).to_have_text("No radar frames are arriving")
        expect(page.locator(".person, #people td")).to_have_count(0)
        view.show(cloud, scene)
        expect(page.locator(".person")).to_have_count(1)
    expect(page.locator("#status")).to_contain_text("The rig has stopped")
    expect(page.locator(".person, #people td")).to_have_count(0)
    with BrowserView(RIG, port=int(view.url.rpartition(":")[2])):
        expect(page.locator("#status")).to_have_text("Waiting for radar frames")
    assert all(url.startswith((view.url, "data:")) for url in requested)


def test_somebody_who_is_down_and_has_no_skeleton_is_counted_and_listed(page, frame):
    cloud, scene = frame(0.0)
    lost = Occupant(7, (3.0, -0.001, 0.1), "lying", unseen=42.0, down_since=0.0, tracked=False)
    with BrowserView(RIG, port=0) as view, repeating(lambda: view.show(cloud, replace(scene, people=[]))):
        view.set_state(State(0, [lost]))
        page.goto(view.url)
        expect(page.locator("#status")).to_contain_text("1 person")
        expect(page.locator("#people td")).to_have_text(["#7", "lying", "3.00", "0.00", "42 s"])


def test_a_visitor_who_gets_the_id_of_a_restored_alarm_is_somebody_else(page, frame):
    cloud, scene = frame(0.0)
    lost = Occupant(1, (3.0, 2.0, 0.1), "lying", down_since=0.0, tracked=False)
    with BrowserView(RIG, port=0) as view, repeating(lambda: view.show(cloud, scene)):
        view.set_state(State(0, [lost, Occupant(1, (2.5, 0, 0.9), "standing")]))
        page.goto(view.url)
        expect(page.locator("#status")).to_contain_text("2 people")
        expect(page.locator("#people td:nth-child(2)")).to_have_text(["lying", "standing"])
        expect(page.locator(".person")).to_have_attribute("color", "rgb({},{},{})".format(*style.person_colour(1)))


def test_a_rig_that_hangs_is_not_shown_as_live(page, frame):
    with BrowserView(RIG, port=0) as view, repeating(lambda: view.show(*frame(0.0))):
        page.goto(view.url)
        expect(page.locator(".person")).to_have_count(1)
        page.route("**/state", lambda _: None)
        expect(page.locator("#status")).to_contain_text("cannot be reached")
        expect(page.locator(".person")).to_have_count(0)


def test_an_alarm_stays_in_sight_on_a_phone_and_outlasts_zone_events_and_the_rig(page, frame):
    page.set_viewport_size({"width": 360, "height": 640})
    page.on("dialog", lambda dialog: dialog.accept())
    now = time.time() - 200
    clock = datetime.fromtimestamp(now, UTC).strftime("%H:%M:%S")
    fall = Event("fall", 1, MARKUP, (2.5, -1.0, 0.2))
    with BrowserView(RIG, port=0) as view:
        view.show(*frame(now, events=[fall]))
        for later in range(1, 150):
            view.log(now + later, Event("enter", 2, MARKUP))
        page.goto(view.url)
        expect(page.locator("#falls li")).to_contain_text([f"{clock}#1 falls in {MARKUP}"])
        expect(page.locator("#visits li")).to_have_count(100)
        stage, room = box(page, "svg"), box(page, "path.room")
        assert (stage[:2] < room[:2]).all() and (room[2:] < stage[2:]).all()
        assert room[2] - room[0] > 360 / 2
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.click("#fold")
        expect(page.locator("#panel")).to_be_hidden()
        expect(page.locator("#alarms")).to_be_in_viewport(ratio=1)
        expect(page.locator("#alarms")).to_contain_text(f"{clock}, at x 2.5 m, y -1.0 m, in {MARKUP}")
        expect(page).to_have_title(re.compile("Somebody is down"))
        assert page.locator("#injected").count() == 0
        page.click("#clear")
        expect(page.locator("#alarms")).to_be_hidden()
        view.show(*frame(now + 150, events=[fall]))
        expect(page.locator("#alarms")).to_be_visible()
    expect(page.locator("#status")).to_contain_text("The rig has stopped")
    expect(page.locator("#alarms")).to_contain_text("last known")


def test_a_room_is_laid_out_and_saved_with_its_comments(page, tmp_path):
    path = tmp_path / "lab.yaml"
    path.write_text(OWN_FILE)
    with BrowserView(load_rig(path), port=0, rig_file=path) as view:
        page.goto(view.url)
        expect(page.locator("path.room")).to_have_count(1)
        page.click("#edit")
        page.click("#tools [value=zone]")
        drag(page, (1, -1), (3, -2.5))
        page.keyboard.type("door")
        page.check("#shapes .selected [type=checkbox]")
        drag(page, (3, -2.5), (3.5, -2))  # a corner
        page.click("#tools [value=mask]")
        drag(page, (1, 1), (2.5, 2.5))
        drag(page, (2.5, 1.75), (3, 1.75))  # the middle of a side
        drag(page, (1, 1), (1, 2.5))  # a corner onto the next
        drag(page, (4.5, 1.5), (5, 1.5))  # the whole door
        page.click("#save")
        expect(page.locator("#error")).to_have_text("Not saved: give each zone a name of its own")
        assert path.read_text() == OWN_FILE
        page.locator("#shapes [type=text]").last.fill(f"1.10: {MARKUP}")
        page.click("#save")
        expect(page.locator("#problems")).to_contain_text(f"restart with the rig file {path}")
        expect(page.locator("path.bed")).to_have_count(1)
    saved = load_rig(path)
    assert saved.zones == {"door": ((4.5, 1), (5.5, 2)), f"1.10: {MARKUP}": ((1, -1), (3.5, -2))}
    assert (saved.beds, saved.masks) == ((f"1.10: {MARKUP}",), (((2.5, 1), (3, 1.75), (2.5, 2.5), (1, 2.5)),))
    assert path.read_text().startswith(OWN_FILE[: OWN_FILE.index("  door")])
