from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import point_layout, points_from_message
from mmkp_ros.core.radar_messages import CloudReader
from mmkp_ros.core.rig import Radar

POINTS = np.array([[2, 0.5, -0.25, 0.75, 12], [3, -1, 0.5, -1.5, 20], [1, 0, 1, 0, 7], [4, 2, -1, 2, 31]], np.float32)
DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


def ours(points=POINTS, ids=None, stamp=0.0):
    layout = point_layout(points, ids)
    message = PointCloud2(**layout | {"fields": [PointField(**field) for field in layout["fields"]]})
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    return message


def foreign(columns, big=False, gap=0, height=1, row_gap=0):
    """`columns` maps each field's name to its type and values."""
    fields, offset = [], 0
    for name, (kind, _) in columns.items():
        fields.append(PointField(name=name, offset=offset, datatype=DATATYPES[kind], count=1))
        offset += int(kind[1]) + gap
    formats = [(">" if big else "<") + kind for kind, _ in columns.values()]
    dtype = {"names": list(columns), "formats": formats, "offsets": [f.offset for f in fields], "itemsize": offset}
    rows = np.zeros(len(columns["x"][1]), dtype)
    for name, (_, values) in columns.items():
        rows[name] = values
    data = b"".join(row.tobytes() + b"\xff" * row_gap for row in rows.reshape(height, -1))
    shape = {"height": height, "width": len(rows) // height, "point_step": offset, "row_step": len(data) // height}
    return PointCloud2(fields=fields, is_bigendian=big, data=data, **shape)


def xyz(kind="f4", points=POINTS):
    return {axis: (kind, points[:, i]) for i, axis in enumerate("xyz")}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_any_layout_gives_the_same_points(data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    columns = xyz(pick("f4", "f8")) | {
        pick("velocity", "Doppler", "v_doppler_mps", "radial_speed"): (pick("f4", "f8"), POINTS[:, 3]),
        pick("intensity", "SNR", "snr_db", "Power"): (pick(*DATATYPES), POINTS[:, 4]),
        "noise_db": ("u2", 3),
    }
    shuffled = dict(data.draw(st.permutations(list(columns.items()))))
    message = foreign(shuffled, pick(False, True), pick(0, 1, 4), pick(1, 2, 4), pick(0, 3))
    np.testing.assert_array_equal(points_from_message(message), POINTS)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.binary(max_size=99), st.lists(st.integers(0, 12), min_size=10, max_size=10))
def test_arbitrary_messages_give_finite_points_or_our_error(data, numbers):
    fields = [SimpleNamespace(name=n, offset=numbers[i], datatype=numbers[i + 3]) for i, n in enumerate("xyz")]
    shape = dict(zip(("height", "width", "point_step", "row_step"), numbers[6:], strict=True))
    try:
        points = points_from_message(SimpleNamespace(fields=fields, is_bigendian=False, data=data, **shape))
    except MmkpError:
        return
    assert np.isfinite(points[:, :3]).all()


def test_absent_columns_are_nan_and_points_without_a_position_are_dropped():
    points = POINTS.copy()
    points[1, 0], points[2, 2] = np.nan, np.inf
    read = points_from_message(foreign(xyz(points=points)))
    np.testing.assert_array_equal(read[:, :3], POINTS[[0, 3], :3])
    assert np.isnan(read[:, 3:]).all()
    assert points_from_message(PointCloud2()).shape == (0, 5)


def test_unusable_clouds_name_their_fault():
    flat, short, huge = foreign({"x": ("f4", [1]), "y": ("f4", [1])}), ours(), ours()
    short.data, huge.width = short.data[:-1], 10**6
    for message, cause in ((flat, "no field 'z'"), (short, "needs 80 bytes, but has 79"), (huge, "limit of 20000")):
        with pytest.raises(MmkpError, match=cause):
            points_from_message(message)


def test_a_power_counts_from_the_noise_floor():
    columns = xyz() | {"Speed_Radial": ("f4", POINTS[:, 3]), "Power": ("f4", POINTS[:, 4] + 90), "Noise": ("f4", 90)}
    np.testing.assert_array_equal(points_from_message(foreign(columns)), POINTS)


def test_own_stamps_are_kept_and_zero_or_stuck_ones_follow_the_receive_time():
    reader = CloudReader(Radar())
    stamps, received = (0, 0, 50.0, 50.1, 50.1, 50.3), (7.0, 7.1, 7.2, 7.3, 7.4, 7.5)
    clouds = [reader.read(ours(POINTS + i, stamp=s), r) for i, (s, r) in enumerate(zip(stamps, received, strict=True))]
    assert [cloud.t for (cloud,) in clouds] == pytest.approx([7.0, 7.1, 50.0, 50.1, 50.2, 50.3])


@pytest.mark.parametrize("stamp", [0, 5])
def test_a_cloud_published_again_with_its_stamp_is_an_empty_frame(stamp):
    reader = CloudReader(Radar())
    assert [len(reader.read(ours(stamp=stamp), i)[0].points) for i in range(2)] == [4, 0]


def test_a_driver_that_resends_its_last_cloud_is_silent_until_it_has_a_new_one():
    reader = CloudReader(Radar())
    assert [len(reader.read(ours(stamp=1 + i), i)) for i in range(13)] == [1, 1] + [0] * 11
    assert "same cloud" in reader.warning
    assert reader.read(ours(POINTS + 1, stamp=20), 20)
    assert not reader.warning


def test_an_empty_room_is_no_stuck_driver():
    reader = CloudReader(Radar())
    assert all(reader.read(ours(POINTS[:0], stamp=1 + i), i) for i in range(30))
    assert not reader.warning


def stream(reader, clouds):
    """The SNR of the first point of each of another driver's clouds."""
    messages = (
        foreign(xyz(points=points + i / 1e3) | {"snr": ("f4", points[:, 4])}) for i, points in enumerate(clouds)
    )
    return [reader.read(message, i)[0].points[0, 4] for i, message in enumerate(messages)]


def test_the_snr_scale_of_a_live_topic_never_changes():
    loud, once = POINTS * [1, 1, 1, 1, 100], POINTS.copy()
    once[3, 4] = 150
    assert stream(CloudReader(Radar()), [once, loud, POINTS]) == [12, 1200, 12]
    assert stream(CloudReader(Radar()), [loud, POINTS]) == pytest.approx([30.79, 10.79], abs=0.01)
    assert stream(CloudReader(Radar(snr="tenths")), [POINTS, loud]) == pytest.approx([1.2, 120])
    assert CloudReader(Radar()).read(ours(loud), 0)[0].points[0, 4] == 1200

    reader = CloudReader(Radar())
    assert np.isnan(stream(reader, [POINTS] + [loud] * 260)[-1])
    assert "'snr' in a rig file" in reader.warning


def test_a_live_topic_in_tis_axes_is_refused_until_the_rig_says_so():
    turned = POINTS[:, [1, 0, 2, 3, 4]] * [-1, 1, 1, 1, 1]
    with pytest.raises(MmkpError, match="behind or beside the radar; give --axes ti"):
        stream(CloudReader(Radar()), [turned] * 260)
    np.testing.assert_array_equal(CloudReader(Radar(axes="ti")).read(ours(turned), 0)[0].points, POINTS)


def test_rios_fields_mean_tis_axes_live_too_unless_tf_may_turn_them():
    measured = {"v_doppler_mps": ("f4", POINTS[:, 3]), "snr_db": ("f4", POINTS[:, 4]), "noise_db": ("f4", 3)}
    message = foreign(xyz(points=POINTS[:, [1, 0, 2]] * [-1, 1, 1]) | measured)
    np.testing.assert_array_equal(CloudReader(Radar(height=1)).read(message, 0)[0].points, POINTS)
    with pytest.raises(MmkpError, match="'axes: ti', or 'ros' if TF turns them"):
        CloudReader(Radar()).read(message, 0)


@pytest.mark.full_ros
def test_agrees_with_sensor_msgs_py_both_ways():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    theirs = point_cloud2.read_points(ours(ids=np.array([7, 7, 9, 4_000_000_000])))
    for column, name in enumerate(("x", "y", "z", "velocity", "intensity")):
        np.testing.assert_array_equal(theirs[name], POINTS[:, column])
    assert theirs["id"].tolist() == [7, 7, 9, 4_000_000_000]

    names, offsets, types = ("doppler", "z", "snr", "x", "y"), (0, 8, 12, 16, 24), (8, 7, 4, 8, 7)
    fields = [PointField(name=n, offset=o, datatype=t, count=1) for n, o, t in zip(names, offsets, types, strict=True)]
    message = point_cloud2.create_cloud(Header(), fields, POINTS[:, [3, 2, 4, 0, 1]].tolist())
    np.testing.assert_array_equal(points_from_message(message), POINTS)
