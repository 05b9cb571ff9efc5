from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mmkp_ros.stereo import video
from mmkp_ros.stereo.feed import CameraFeed
from mmkp_ros.stereo.video import Videos

KEPT = [*range(10), *range(15, 30)]


@pytest.fixture
def dropped(shared_data):
    """A frame's grey level is eight times its number. The right video lacks 10 to 14."""
    return [shared_data.parent / "inputs" / "dropped_frames" / name for name in ("left.mkv", "right.mkv")]


def numbers(images):
    return [round(image.mean() / 8) for image in images]


@pytest.mark.parametrize(("order", "lacking"), [(1, "5 left and 0 right"), (-1, "0 left and 5 right")])
def test_dropped_frames_shift_nothing(dropped, order, lacking):
    notes = []
    with closing(Videos(dropped[::order])) as videos:
        times, pairs = zip(*videos.pairs(notes.append), strict=True)
    assert [numbers(images) for images in pairs] == [[number, number] for number in KEPT]
    assert times == pytest.approx(np.divide(KEPT, videos.rate), abs=1e-3)
    assert notes == [
        f"paired by the frames' times: {lacking} frames have no partner; the skew is 0 ms on average, and 0 ms at most"
    ]


def test_videos_played_live_are_paired_alike(dropped, until):
    heard = []
    feed = CameraFeed(list(map(str, dropped)), None, 240, lambda: 100.0, lambda _, pair: heard.append(numbers(pair)))
    until(lambda: "has ended" in feed.problem)
    assert (heard, feed.unpaired) == ([[number, number] for number in KEPT], 5)


def test_free_running_cameras_are_paired_and_stamped_by_their_drivers_times(monkeypatch, until):
    """No camera is at hand, so two captures answer as OpenCV's V4L2 backend does, in milliseconds since boot."""
    start = video.time.monotonic() - 2

    def camera(path, *_):
        late = {"null": 0, "zero": 0.025}[path.name]
        stamps, latest = iter(start + late + np.arange(30) / 30), {cv2.CAP_PROP_FPS: 30}

        def grab():
            latest[cv2.CAP_PROP_POS_MSEC] = 1e3 * next(stamps, 0)
            return latest[cv2.CAP_PROP_POS_MSEC] > 0

        image = (True, np.zeros((2, 2, 3), np.uint8))
        return SimpleNamespace(grab=grab, get=lambda key: latest.get(key, 0), retrieve=lambda: image, release=list)

    monkeypatch.setattr(video, "_open", camera)
    heard = []
    feed = CameraFeed(["/dev/null", "/dev/zero"], None, 0, video.time.monotonic, lambda times, _: heard.append(times))
    until(lambda: len(heard) >= 29)
    feed.close()
    left, right = np.transpose(heard[:29])
    assert left - right == pytest.approx(1 / 30 - 0.025, abs=1e-6)
    assert np.median(left - start - np.arange(1, 30) / 30) == pytest.approx(0, abs=1e-3)
