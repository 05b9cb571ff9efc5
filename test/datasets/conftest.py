import struct
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.datasets.readers.messages import CLOUD, TRANSFORMS, cloud_message, header, make, ros1_types, ros2_types

START = 1_700_000_000.0


@pytest.fixture(scope="session")
def clouds():
    """Forty sensor-frame clouds whose numbers survive being written with three decimals."""
    random = np.random.default_rng(0)
    points = random.uniform((1, -1, -1, -2, 5), (4, 1, 1, 2, 30), (40, 30, 5)).round(3).astype(np.float32)
    return [Cloud(START + i / 10, frame[: 20 + i % 10], "radar") for i, frame in enumerate(points)]


@pytest.fixture(scope="session")
def assert_same():
    def check(read, expected, t_from=None):
        read = list(read)
        assert len(read) == len(expected)
        shift = 0 if t_from is None else expected[0].t - t_from
        np.testing.assert_allclose([c.t for c in read], [c.t - shift for c in expected], rtol=0, atol=1e-5)
        for got, wanted in zip(read, expected, strict=True):
            np.testing.assert_allclose(got.points, wanted.points, rtol=0, atol=1e-5)

    return check


@pytest.fixture(scope="session")
def transform():
    def message(parent, child, position, degrees=(0, 0, 0)):
        turn = Rotation.from_euler("xyz", degrees, degrees=True).as_quat()
        pose = make(
            "geometry_msgs/msg/Transform",
            translation=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", position, strict=True))),
            rotation=make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", turn, strict=True))),
        )
        link = make(
            "geometry_msgs/msg/TransformStamped", header=header(0, parent), child_frame_id=child, transform=pose
        )
        return make(TRANSFORMS, transforms=[link])

    return message


@pytest.fixture(scope="session")
def ros2_bag():
    """Write (topic, receive time, message or Cloud) with the rosbags library."""

    def write(path, entries, storage="MCAP", compression="NONE"):
        writer, connections = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage]), {}
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        with writer:
            for topic, t, given in entries:
                message = cloud_message(given) if isinstance(given, Cloud) else given
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=ros2_types())
                data = ros2_types().serialize_cdr(message, message.__msgtype__)
                writer.write(connections[topic], round(t * 1e9), data)
        return path

    return write


@pytest.fixture(scope="session")
def ti_bag(transform):
    """A ROS 1 bag laid out as TI's driver publishes: PCL's padded points, zero stamps, a message for each point
    on a topic of its own type, and the radar at the origin of a TF frame that says nothing of the floor.
    Older versions have no velocity in the cloud."""
    store = ros1_types()

    def ros1_header(frame_id):
        return store.types["std_msgs/msg/Header"](0, header(0, "").stamp, frame_id)

    def write(path, clouds, compression=None, older=False):
        tf = transform("ti_mmwave_pcl", "ti_mmwave_0", (0, 0, 0))
        tf.transforms[0].header = ros1_header("/ti_mmwave_pcl")
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 8000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
        with writer:
            tf_topic = writer.add_connection("/tf", TRANSFORMS, typestore=store)
            pcl = writer.add_connection("/ti_mmwave/radar_scan_pcl", CLOUD, typestore=store)
            scan = writer.add_connection(
                "/ti_mmwave/radar_scan", "ti_mmwave_rospkg/msg/RadarScan", msgdef="float32 x\n", md5sum="0" * 32
            )
            for cloud in clouds:
                rows = np.ones((len(cloud.points), 8), np.float32)
                rows[:, [0, 1, 2, 5, 4]] = cloud.points
                message, ns = cloud_message(cloud), round(cloud.t * 1e9)
                fields = [replace(f, offset=o) for f, o in zip(message.fields, (0, 4, 8, 16, 20), strict=True)]
                fields = fields[:4] if older else fields
                padded = {"point_step": 32, "row_step": rows.nbytes, "data": rows.ravel().view(np.uint8)}
                message = replace(message, header=ros1_header("/ti_mmwave_0"), fields=fields, **padded)
                writer.write(tf_topic, ns, store.serialize_ros1(tf, TRANSFORMS))
                start = store.serialize_ros1(message.header, "std_msgs/msg/Header")
                for i, (x, y, z, velocity, snr) in enumerate(cloud.points[: None if older else 3]):
                    record = struct.pack("<H5fH2f", i, x, y, z, 0, velocity, 0, 0, snr)
                    writer.write(scan, ns + (i - 15) * 10**6 * older, bytes(start) + record)
                writer.write(pcl, ns, store.serialize_ros1(message, CLOUD))
        return path

    return write
