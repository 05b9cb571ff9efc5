import pytest

from mmkp_ros.perception.tracking.tracker import Tracker
from mmkp_ros.simulation import scenes


@pytest.mark.parametrize("seed", [2, 3, 13])
def test_furniture_that_trembles_is_nobody(seed):
    room = scenes.empty_room(seed, seconds=5)
    tracker = Tracker(room.rig)
    assert not any(tracker.step(cloud) for cloud in room.clouds_in_rig())
