import itertools

import numpy as np
import pytest
from PIL import Image, ImageSequence

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Event, Scene, Skeleton
from mmkp_ros.views import style
from mmkp_ros.views.animation import MAX_SECONDS, save_animation


def pictures(path):
    with Image.open(path) as gif:
        return [picture.copy() for picture in ImageSequence.Iterator(gif)]


def test_a_person_walking_left_moves_left_and_leaves_no_trace(tmp_path, frame, columns_of):
    frames = [frame(0.0, y=-1), frame(0.1, y=1), (Cloud(0.2, no_points()), Scene(0.2))]
    save_animation(tmp_path / "walk.gif", frames, 10, "Simulated")
    right, left, gone = (columns_of(picture, style.person_colour(1)) for picture in pictures(tmp_path / "walk.gif"))
    assert np.median(left) < np.median(right) - 100
    assert len(gone) == 0


def test_a_fast_radar_plays_in_real_time_and_keeps_every_event(tmp_path, frame, columns_of):
    frames = [frame(n / 50, y=n / 20, events=[Event("fall", 1)] * (n == 5)) for n in range(20)]
    save_animation(tmp_path / "fall.gif", frames, 50, "Simulated")
    shown = pictures(tmp_path / "fall.gif")
    assert sum(picture.info["duration"] for picture in shown) == 400
    assert [len(columns_of(picture, style.ALARM)) > 0 for picture in shown] == [False, False, True, True, True]


def test_an_endless_source_is_cut_off(tmp_path, frame):
    save_animation(tmp_path / "long.gif", (frame(10.0 * n) for n in itertools.count()), 0.1, "Simulated")
    assert sum(picture.info["duration"] for picture in pictures(tmp_path / "long.gif")) == MAX_SECONDS * 1000


def test_odd_rooms_and_people_are_drawn(tmp_path, columns_of):
    rig = Rig(zones={"Küche\n" * 99: ((1, -1), (3, 1))}, masks=(((0, 0), (0.1, 0.1)),))
    people = [Skeleton(1, ("nose",), np.array([[2.0, 0, 1.6]])), Skeleton(2, (), np.empty((0, 3)))]
    cloud = Cloud(0.0, np.array([[-1e9, 0, 0, np.nan, np.nan]], np.float32))
    save_animation(tmp_path / "odd.gif", [(cloud, Scene(0.0, people))], 10, "two\nlines", rig)
    (picture,) = pictures(tmp_path / "odd.gif")
    assert len(columns_of(picture, style.person_colour(1))) > 0
    assert len(columns_of(picture, style.ZONE)) > 0


def test_nothing_is_overwritten_or_left_behind(tmp_path, frame):
    (tmp_path / "mine.gif").write_text("mine")
    with pytest.raises(MmkpError, match="already exists"):
        save_animation(tmp_path / "mine.gif", [frame(0.0)], 10, "Simulated")
    with pytest.raises(MmkpError, match="no frames"):
        save_animation(tmp_path / "empty.gif", [], 10, "Simulated")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
