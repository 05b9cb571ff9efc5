import re
import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import mcap.writer
import numpy as np
import pytest
import zstandard
from rosbags.highlevel import AnyReader

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.labels import sightings
from mmkp_ros.datasets.readers.bags import Bag, BagWriter, mcap_file, ros1_file, sqlite_file, storage
from mmkp_ros.datasets.readers.messages import CLOUD, cloud_message, serialize
from mmkp_ros.datasets.sources import open_recording, read_clouds


def on(topic, clouds, delay=0.03):
    return [(topic, cloud.t + delay, cloud) for cloud in clouds]


def data_file(folder):
    return next(file for file in folder.iterdir() if file.name != "metadata.yaml")


def chunked(path, clouds, **options):
    """Written by the mcap library, a chunk for each cloud."""
    writer = mcap.writer.Writer(str(path), chunk_size=1, **options)
    writer.start("ros2")
    channel = writer.register_channel("/points", "cdr", writer.register_schema(CLOUD, "ros2msg", b""))
    for cloud in clouds:
        writer.add_message(channel, 0, serialize(cloud_message(cloud)), 0)
    writer.finish()
    return path


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros1_bag_as_tis_driver_writes_it(tmp_path, ti_bag, clouds, assert_same, compression):
    with_empty = [replace(clouds[0], points=clouds[0].points[:0]), *clouds[1:]]
    with open_recording(ti_bag(tmp_path / "ti.bag", with_empty, compression)) as source:
        frames = list(source.frames)
    assert_same([frame.cloud for frame in frames], with_empty)
    assert {frame.pose for frame in frames} == {None}


def test_tis_driver_has_ros_axes_wherever_the_person_stands(tmp_path, ti_bag, clouds, assert_same):
    left = [replace(cloud, points=cloud.points + np.float32([0, 3.5, 0, 0, 0])) for cloud in clouds]
    assert_same(read_clouds(ti_bag(tmp_path / "ti.bag", left)), left)


def test_tis_older_driver_has_the_velocities_on_another_topic(tmp_path, ti_bag, clouds, assert_same):
    # One place may give several points, which differ only in Doppler.
    twice = [replace(cloud, points=np.vstack([cloud.points, cloud.points[:2] * [1, 1, 1, -1, 1]])) for cloud in clouds]
    assert_same(read_clouds(ti_bag(tmp_path / "ti.bag", twice, older=True)), twice)


def test_a_velocity_field_that_tis_driver_never_filled_is_absent_and_a_still_room_is_not(tmp_path, ti_bag, clouds):
    still = replace(clouds[0], points=clouds[0].points * [1, 1, 1, 0, 1])
    fixed_point = replace(clouds[1], points=np.rint(still.points * 512) / 512)
    first, second = read_clouds(ti_bag(tmp_path / "ti.bag", [still, fixed_point]))
    assert not first.points[:, 3].any()
    assert np.isnan(second.points[3:, 3]).all()


@pytest.mark.parametrize(
    "kind",
    ["MCAP NONE", "MCAP STORAGE", "MCAP FILE", "MCAP MESSAGE", "SQLITE3 NONE", "SQLITE3 FILE", "SQLITE3 MESSAGE"],
)
def test_a_ros2_bag_as_folder_or_file_with_or_without_metadata(tmp_path, ros2_bag, clouds, assert_same, kind):
    bag = ros2_bag(tmp_path / "bag", on("/points", clouds), *kind.split())
    assert_same(read_clouds(bag), clouds)
    assert_same(read_clouds(bag / "metadata.yaml"), clouds)
    (bag / "metadata.yaml").unlink()
    assert_same(read_clouds(bag), clouds)
    assert_same(read_clouds(data_file(bag).rename(tmp_path / "renamed")), clouds)


@pytest.mark.parametrize(
    "name", ["split_{n}", "{n}_my_walk_2025_01_31-12_00_{n:02}", "walk_2025-01-31-12-00-{n:02}_{n}"]
)
def test_a_split_bag_is_read_in_order_and_unrelated_files_are_not_joined(tmp_path, ros2_bag, clouds, assert_same, name):
    (tmp_path / "split").mkdir()
    files = [tmp_path / "split" / f"{name.format(n=n)}.mcap" for n in (9, 10, 11)]
    for file, part in zip(files, (clouds[:15], clouds[15:]), strict=False):
        data_file(ros2_bag(tmp_path / file.stem, on("/points", part))).rename(file)
    files[2].touch()
    assert_same(read_clouds(tmp_path / "split"), clouds)
    files[0].rename(tmp_path / "split" / "other.mcap")
    with pytest.raises(MmkpError, match="several recordings"):
        list(read_clouds(tmp_path / "split"))


@pytest.mark.parametrize(
    "names", [("home", "home-2"), ("home-9", "home-10"), ("mmkp-0110-235959", "mmkp-0110-235959-2")]
)
def test_the_parts_of_our_own_recording_are_read_as_one(tmp_path, clouds, assert_same, names):
    for name, part, height in zip(names, (clouds[:15], clouds[15:]), (1, 2), strict=True):
        with BagWriter(tmp_path / name) as writer:
            writer.write_rig(Rig(radars=(Radar(height=height),)), part[0].t)
            for cloud in part:
                writer.write_cloud("radar/points", cloud)
    notes = []
    assert_same(read_clouds(tmp_path, note=notes.append), clouds)
    assert "as one recording" in notes[0]
    assert "the rig changes" in notes[1]
    (tmp_path / names[0]).rename(tmp_path / "home-1")
    with pytest.raises(MmkpError, match="several things"):
        list(read_clouds(tmp_path))


@pytest.fixture
def whole_files(tmp_path, ros2_bag, ti_bag, clouds):
    with BagWriter(tmp_path / "ours") as writer:
        for cloud in clouds:
            writer.write_cloud("radar/points", cloud)
    return {
        "ours": data_file(tmp_path / "ours"),
        "mcap": data_file(ros2_bag(tmp_path / "mcap", on("/points", clouds))),
        "sqlite": data_file(ros2_bag(tmp_path / "sqlite", on("/points", clouds), "SQLITE3")),
        "ros1": ti_bag(tmp_path / "ti.bag", clouds),
    }


@pytest.mark.parametrize("kind", ["ours", "mcap", "sqlite", "ros1"])
def test_a_whole_bag_needs_no_salvage(tmp_path, whole_files, clouds, assert_same, monkeypatch, kind):
    for module in (mcap_file, ros1_file, sqlite_file):
        monkeypatch.delattr(module, "salvage")
    notes = []
    assert_same(read_clouds(whole_files[kind].rename(tmp_path / "#2, 50% off?"), note=notes.append), clouds)
    assert not notes


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3", "ROS 1"])
def test_messages_keep_their_order_when_the_recorders_clock_goes_back(tmp_path, ros2_bag, ti_bag, clouds, kind):
    twice = [replace(cloud, t=clouds[i % 20].t) for i, cloud in enumerate(clouds)]
    path = ti_bag(tmp_path / "ti.bag", twice) if kind == "ROS 1" else ros2_bag(tmp_path / "b", on("/p", twice), kind)
    notes = []
    assert [c.points[0, 0] for c in read_clouds(path, note=notes.append)] == [c.points[0, 0] for c in twice]
    assert not notes


def test_whole_bags_that_the_libraries_cannot_vouch_for_are_not_called_damaged(tmp_path, ros2_bag, clouds, assert_same):
    with closing(sqlite3.connect(data_file(ros2_bag(tmp_path / "b", on("/points", clouds), "SQLITE3")))) as database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''")
        database.commit()
    notes = []
    for path in (tmp_path / "b", chunked(tmp_path / "no_counts.mcap", clouds, use_statistics=False)):
        assert_same(read_clouds(path, note=notes.append), clouds)
    assert not notes


def test_one_changed_number_in_our_recording_is_reported(whole_files, clouds):
    path, notes = whole_files["ours"], []
    path.write_bytes(path.read_bytes().replace(clouds[7].points[3, :3].tobytes(), clouds[8].points[3, :3].tobytes()))
    assert len(list(read_clouds(path, note=notes.append))) == len(clouds)
    assert "damaged" in notes[0]


def test_a_ros1_header_that_counts_too_few_chunks_loses_none(whole_files, clouds, assert_same):
    path = whole_files["ros1"]
    path.write_bytes(re.sub(rb"(?s)chunk_count=.", b"chunk_count=\1", path.read_bytes()))
    assert_same(read_clouds(path), clouds)


def test_a_chunk_past_the_limit_is_not_unpacked(tmp_path, clouds, monkeypatch):
    monkeypatch.setattr(storage, "MAX_RECORD_BYTES", 10_000)
    with pytest.raises(MmkpError, match="no whole message"):
        list(read_clouds(chunked(tmp_path / "large.mcap", [replace(clouds[0], points=np.ones((999, 5)))])))


@pytest.mark.parametrize("kind", ["ours", "mcap", "sqlite", "ros1"])
def test_a_bag_cut_anywhere_yields_all_its_whole_messages(tmp_path, whole_files, clouds, assert_same, kind):
    content, cut = whole_files[kind].read_bytes(), tmp_path / f"cut{whole_files[kind].suffix}"
    last_points = [content.rindex(cloud.points[-1, :3].tobytes()) for cloud in clouds]
    # What follows a cloud's last x: the rest of that point and one flag. SQLite keeps whole pages.
    ends = np.add(last_points, 33 if kind == "ros1" else 21)
    ends = -(-ends // 4096) * 4096 if kind == "sqlite" else ends
    for size in [*range(1, len(content), 2477), ends[20] - 1, ends[20], len(content) - 1]:
        cut.write_bytes(content[:size])
        whole = int((ends <= size).sum())
        if whole:
            notes = []
            assert_same(read_clouds(cut, note=notes.append), clouds[:whole])
            assert whole == len(clouds) or "cut off" in notes[0]
        else:
            with pytest.raises(MmkpError, match=r"no whole message|no PointCloud2"):
                list(read_clouds(cut))


@pytest.mark.parametrize("kind", ["ours", "mcap", "sqlite", "ros1"])
def test_damage_anywhere_gives_clouds_or_our_error(tmp_path, whole_files, kind):
    random, damaged = np.random.default_rng(1), tmp_path / f"damaged{whole_files[kind].suffix}"
    for _ in range(40):
        content = np.frombuffer(whole_files[kind].read_bytes(), np.uint8).copy()
        content[random.integers(len(content), size=30)] = random.choice([0, 1, 127, 255], 30)
        damaged.write_bytes(content.tobytes())
        try:
            assert all(np.isfinite(cloud.points[:, :3]).all() for cloud in read_clouds(damaged))
        except MmkpError as error:
            assert damaged.name in str(error)


@pytest.mark.parametrize("kind", ["ours", "mcap", "sqlite", "ros1"])
def test_a_zeroed_page_costs_only_the_messages_on_it(tmp_path, whole_files, clouds, assert_same, kind):
    content, damaged = whole_files[kind].read_bytes(), tmp_path / f"damaged{whole_files[kind].suffix}"
    ends = np.array([content.rindex(cloud.points[-1, :3].tobytes()) + 33 for cloud in clouds])
    starts = np.array([content.rindex(cloud.points[0, :3].tobytes()) for cloud in clouds]) - 250  # with the headers
    for page in range(0, ends.max(), 4096):
        # SQLite cannot do without its tables' first pages, nor MCAP without its summary.
        if (kind == "sqlite" and page < starts.min() - 3000) or (kind == "ours" and page + 4096 > ends.max()):
            continue
        damaged.write_bytes(content[:page] + bytes(4096) + content[page + 4096 :])
        notes = []
        read = {round(cloud.t, 2): cloud for cloud in read_clouds(damaged, note=notes.append)}
        spared = [cloud for cloud, whole in zip(clouds, (ends < page) | (starts >= page + 4096), strict=True) if whole]
        assert {round(cloud.t, 2) for cloud in spared} <= read.keys(), page
        assert_same(read.values(), [cloud for cloud in clouds if round(cloud.t, 2) in read])
        assert len(read) == len(clouds) or "damaged" in notes[0]


def test_a_recording_survives_the_loss_of_its_first_page_and_its_rig(tmp_path, shared_data):
    content = data_file(shared_data.parent / "released" / "4cfc7ea" / "recording").read_bytes()
    (tmp_path / "damaged.mcap").write_bytes(bytes(4096) + content[4096:])
    assert len(list(read_clouds(tmp_path / "damaged.mcap"))) == 150


def test_a_compressed_file_may_not_fill_the_disk(tmp_path):
    with zstandard.open(tmp_path / "bag.mcap.zstd", "wb") as file:
        for _ in range(40):
            file.write(bytes(1 << 20))
    with pytest.raises(MmkpError, match="limit of 200 times its size"):
        list(read_clouds(tmp_path / "bag.mcap.zstd"))


def test_radar_msgs_in_a_bag_that_holds_no_definitions(tmp_path, ros2_bag, shared_data, assert_same):
    recorded = shared_data.parent / "inputs" / "radar_msgs_bag"
    with Bag(recorded) as bag, closing(sqlite3.connect(data_file(ros2_bag(tmp_path / "old", [], "SQLITE3")))) as old:
        (topic,) = bag.counts
        old.execute("DROP TABLE message_definitions")
        old.execute("INSERT INTO topics VALUES (1, ?, ?, 'cdr', '', '')", (topic.name, topic.type))
        rows = [(data,) for _, data, *_ in bag.records(topic)]
        old.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 0, ?)", rows)
        old.commit()
    assert_same(read_clouds(tmp_path / "old"), list(read_clouds(recorded)))


def test_a_ros1_bag_that_was_never_closed(tmp_path, ti_bag, clouds, assert_same):
    content = bytearray(ti_bag(tmp_path / "ti.bag", clouds).read_bytes())
    field = content.index(b"index_pos=") + 10
    (index,) = struct.unpack_from("<Q", content, field)
    content[field : field + 8] = bytes(8)
    (tmp_path / "ti.bag.active").write_bytes(content[:index])
    assert_same(read_clouds(tmp_path / "ti.bag.active"), clouds)


@pytest.mark.parametrize("compression", ["ZSTD", "LZ4"])
def test_a_damaged_compressed_chunk_costs_only_its_own_messages(tmp_path, clouds, assert_same, compression):
    path = chunked(tmp_path / "chunks.mcap", clouds, compression=mcap.writer.CompressionType[compression])
    magic = b"\x28\xb5\x2f\xfd" if compression == "ZSTD" else b"\x04\x22\x4d\x18"
    chunks = path.read_bytes().split(magic)
    path.write_bytes(magic.join(chunks[:-5]) + b"oops" + magic.join(chunks[-5:]))
    assert_same(read_clouds(path), clouds[:-5] + clouds[-4:])


def test_messages_still_in_sqlites_log_are_read_and_the_bag_is_left_alone(tmp_path, ros2_bag, clouds, assert_same):
    bag = ros2_bag(tmp_path / "bag", on("/points", clouds[:5]), "SQLITE3")
    with closing(sqlite3.connect(data_file(bag))) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        rows = [(serialize(cloud_message(cloud)),) for cloud in clouds[5:]]
        recorder.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 0, ?)", rows)
        recorder.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert_same(read_clouds(crashed), clouds)
    assert before == {file: file.read_bytes() for file in crashed.iterdir()}


def test_finding_the_cloud_topic(tmp_path, ros2_bag, clouds, assert_same, transform):
    derived = on("/home/radar/clusters", clouds[:3]) + on("/home/radar/fused", clouds[:3])
    assert_same(read_clouds(ros2_bag(tmp_path / "ours", derived + on("/home/radar/points", clouds))), clouds)

    two = ros2_bag(tmp_path / "two", on("/radar/points", clouds) + on("/lidar/points", clouds[:3]))
    with pytest.raises(MmkpError, match="--topic: /lidar/points, /radar/points"):
        list(read_clouds(two))
    assert_same(read_clouds(two, topic="radar/points"), clouds)
    with pytest.raises(MmkpError, match="not one of its cloud topics: /lidar/points, /radar/points"):
        list(read_clouds(two, topic="/radar"))

    none = ros2_bag(tmp_path / "none", [("/tf", 1, transform("a", "b", (0, 0, 0)))])
    with pytest.raises(MmkpError, match="no PointCloud2 or RadarScan message; its topics are /tf"):
        list(read_clouds(none))


def test_the_radar_is_told_from_a_lidar_by_its_doppler(tmp_path, ros2_bag, clouds, assert_same):
    scan, notes = cloud_message(clouds[0]), []
    lidar = [("/lidar", clouds[0].t, replace(scan, fields=scan.fields[:4]))]
    assert_same(read_clouds(ros2_bag(tmp_path / "bag", lidar + on("/mmwave", clouds)), note=notes.append), clouds)
    assert "reading /mmwave, since there is no Doppler on /lidar" in notes[0]


def test_the_radars_of_a_rig_file_come_in_time_order_and_one_may_be_absent(tmp_path, ros2_bag, clouds):
    bag = ros2_bag(tmp_path / "bag", on("/low/points", clouds[:3]) + on("/vendor/scan", clouds[:3], delay=0.05))
    rig, notes = tmp_path / "rig.yaml", []
    rig.write_text("radars: [{name: high, topic: /vendor/scan}, {name: low}, {name: dead}]")
    with open_recording(bag, rig_file=rig, note=notes.append) as source:
        assert [frame.radar for frame in source.frames] == [1, 0] * 3
    assert "no clouds on dead/points" in notes[0]


def poses(bag, **given):
    with open_recording(bag, **given) as source:
        return [frame.pose for frame in source.frames]


def test_tf_places_the_radar_unless_the_user_does(tmp_path, ros2_bag, clouds, transform):
    late = clouds[3].t
    links = [transform("home/rig", "pole", (0, 0, 2), (0, 0, 90)), transform("pole", "radar", (0.1, 0, 0), (0, 15, 0))]
    bag = ros2_bag(tmp_path / "bag", on("/points", clouds) + [("/tf_static", late, link) for link in links])
    expected = Radar(y=0.1, height=2, tilt=15, yaw=90).pose
    for pose in poses(bag):
        np.testing.assert_allclose(pose.apply(np.eye(3)), expected.apply(np.eye(3)), atol=1e-9)
    assert set(poses(bag, height=1.0)) == {None}


def test_a_moving_radar_is_followed_through_the_rigs_parent_frame(tmp_path, ros2_bag, clouds, transform):
    moves = [("/tf", cloud.t, transform("map", "radar", (5 + i, 0, 1))) for i, cloud in enumerate(clouds[:3])]
    bag, rig = ros2_bag(tmp_path / "bag", moves + on("/points", clouds[:3])), tmp_path / "rig.yaml"
    rig.write_text("parent: {frame: map, position: [5, 0, 0]}")
    assert [pose.translation.tolist() for pose in poses(bag, rig_file=rig)] == [[0, 0, 1], [1, 0, 1], [2, 0, 1]]


def test_a_robots_odometry_comes_from_tf_while_that_is_fresh(tmp_path, ros2_bag, clouds, transform):
    links = [("/tf_static", 0, transform("map", "odom", (50, 0, 0)))]
    links += [
        ("/tf", clouds[0].t + i / 30, transform("odom", "base", (i / 3, 0, 0), (0, 0, 90))) for i in (-2, -1, 2, 4)
    ]
    bag, rig = ros2_bag(tmp_path / "bag", links + on("/points", clouds[:10])), tmp_path / "rig.yaml"
    rig.write_text("radars: [{height: 1}]\nparent: {frame: base, position: [0.2, 0, 0]}")
    with open_recording(bag, rig_file=rig) as source:
        found = [frame.odometry for frame in source.frames]
    np.testing.assert_allclose([pose.translation for pose in found[:3]], [[i, 0.2, 0] for i in range(3)], atol=1e-4)
    assert found[-1] is None


def test_our_bags_are_readable_before_they_are_closed_and_by_others_after(tmp_path, clouds, assert_same):
    rig, person = Rig(radars=(Radar(height=1.5),)), Skeleton(3, ("head",), np.array([[2, 0, 1.5]]), np.array([0.25]))
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_rig(rig, clouds[0].t)
        for cloud in clouds:
            writer.write_cloud("radar/points", cloud)
        writer.write_scene("stereo/skeletons", Scene(clouds[5].t, [person]))
        with open_recording(tmp_path / "bag") as source:
            assert source.rig == rig
            assert_same([frame.cloud for frame in source.frames], clouds)
    with Bag(tmp_path / "bag") as bag:
        ((t, frame, (read,)),) = sightings(bag, "/stereo/skeletons")
    assert (t, frame, read.id, read.sigmas) == (pytest.approx(clouds[5].t, abs=1e-6), "rig", 3, 0.25)
    with AnyReader([tmp_path / "bag"]) as reader:
        messages = [reader.deserialize(data, topic.msgtype) for topic, _, data in reader.messages()]
    assert len(messages) == len(clouds) + 2
    assert messages[-1].skeletons[0].positions[0].z == 1.5


def test_a_recording_replaces_only_an_earlier_recording_and_only_when_asked(tmp_path):
    BagWriter(tmp_path / "bag").close()
    with pytest.raises(MmkpError, match="already exists"):
        BagWriter(tmp_path / "bag")
    BagWriter(tmp_path / "bag", overwrite=True).close()
    with pytest.raises(MmkpError, match="something other than an earlier recording"):
        BagWriter(tmp_path, overwrite=True)


def test_a_still_room_in_our_own_bag_is_no_dead_radar(tmp_path, ros2_bag, clouds, assert_same):
    still = [replace(cloud, points=clouds[0].points * np.float32([1, 1, 1, 0, 1])) for cloud in clouds]
    assert_same(read_clouds(ros2_bag(tmp_path / "bag", on("/radar/points", still))), still)


@pytest.mark.parametrize(("driver", "kept"), [(None, 40), ("/radar/points", 1)])
def test_repeats_in_a_rigs_own_recording_are_a_stuck_driver_only_if_it_is_anothers(tmp_path, clouds, driver, kept):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_rig(Rig(radars=(Radar(topic=driver),)), clouds[0].t)
        for cloud in clouds:
            writer.write_cloud("radar/points", replace(cloud, points=clouds[0].points))
    assert len(list(read_clouds(tmp_path / "bag"))) == kept


@pytest.mark.parametrize("frame", ["radar", "base_link"])
def test_rios_fields_mean_tis_axes_unless_they_were_moved_to_the_robot(tmp_path, ros2_bag, clouds, assert_same, frame):
    right = [replace(cloud, points=cloud.points - np.float32([0, 5, 0, 0, 0]), frame_id=frame) for cloud in clouds]
    entries = []
    for cloud in right:
        turned = cloud.points[:, [1, 0, 2, 3, 4]] * [-1, 1, 1, 1, 1]
        message = cloud_message(replace(cloud, points=turned) if frame == "radar" else cloud)
        message.fields[3].name, message.fields[4].name = "snr_db", "v_doppler_mps"
        entries.append(("/radar/scan", cloud.t, message))
    assert_same(read_clouds(ros2_bag(tmp_path / "bag", entries)), right)


def test_spreading_out_frames_does_not_lengthen_a_step_back(tmp_path, ros2_bag, clouds):
    stamps = np.cumsum([100, 0.1, 0.1, 0.1, 0.001, 0.001, -0.9, 0.1])
    entries = [("/points", i, replace(cloud, t=t)) for i, (cloud, t) in enumerate(zip(clouds, stamps, strict=False))]
    assert np.diff([cloud.t for cloud in read_clouds(ros2_bag(tmp_path / "bag", entries))]).min() == pytest.approx(-0.9)
