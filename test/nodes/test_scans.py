"""Drivers that publish a RadarScan, wherever their message packages are installed."""

import numpy as np
import pytest

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.datasets.sources import read_clouds
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.nodes.support.messages import header, skeletons_from

pytestmark = pytest.mark.full_ros


def radar_msgs(types, stamp, points):
    returns = [
        types.RadarReturn(
            range=float(np.linalg.norm((x, y, z))),
            azimuth=np.arctan2(y, x),
            elevation=np.arctan2(z, np.hypot(x, y)),
            doppler_velocity=velocity,
            amplitude=snr,
        )
        for x, y, z, velocity, snr in points.tolist()
    ]
    return [types.RadarScan(header=stamp, returns=returns)]


def ti(types, stamp, points):
    return [
        types.RadarScan(header=stamp, point_id=number, x=x, y=y, z=z, velocity=velocity, intensity=snr)
        for number, (x, y, z, velocity, snr) in enumerate(points.tolist())
    ]


@pytest.mark.parametrize(("package", "messages"), [("radar_msgs", radar_msgs), ("ti_mmwave_rospkg_msgs", ti)])
def test_scans_become_skeletons_and_are_recorded(run, user, clouds, recording, until, tmp_path, package, messages):
    types = pytest.importorskip(f"{package}.msg")
    skeletons = user.hear(SkeletonArray, "skeletons")
    program = run("--topic", "scan", "--height", 0.94, "--record", "bag")
    user.connect()
    driver = user.speak(types.RadarScan, "scan", listeners=3)  # fusion, monitor and recorder
    for frame in range(30, 70):
        for message in messages(types, header(100 + frame / 10, "theirs"), clouds[frame]):
            driver.publish(message)
        until(lambda: len(skeletons) >= frame - 30)  # noqa: B023
    last = until(lambda: [message for message in skeletons if abs(stamp_seconds(message.header.stamp) - 106.8) < 0.01])
    (person,) = skeletons_from(last[0])
    assert np.linalg.norm(person.positions[person.names.index("pelvis")] - recording.joints[68, 0]) < 0.3
    assert program.stop() == 0
    assert [len(cloud.points) for cloud in read_clouds(tmp_path / "bag")][:39] == list(map(len, clouds[30:69]))
