from collections import defaultdict

import numpy as np
import orjson
import pytest
from typer.testing import CliRunner

from mmkp_ros.cli.commands.simulate import command
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.labelled.labels import sightings
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.sources import read_clouds
from mmkp_ros.radar.capture import read_capture
from mmkp_ros.simulation import scenes
from mmkp_ros.simulation.corpus import episodes
from mmkp_ros.simulation.mocap.retarget import mocap_files, read_mocap


def simulate(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_a_capture_decodes_to_the_scene_and_has_its_truth(mmkp, tmp_path):
    mmkp("simulate", "scene", "walk", tmp_path / "a.bin", "--seconds", 3, "--seed", 4, "--truth", tmp_path / "a.jsonl")
    lines = map(orjson.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    for frame, line, (cloud, scene) in zip(
        read_capture(tmp_path / "a.bin"), lines, scenes.walking_about(4, 3).frames(), strict=True
    ):
        np.testing.assert_allclose(frame.points, cloud.points, atol=0.051)
        assert line["people"][0]["joints"]["head"] == pytest.approx(scene.people[0].positions[3], abs=1e-4)


def test_a_bag_holds_clouds_and_skeletons_with_equal_stamps(tmp_path):
    simulate("scene", "crossing", tmp_path / "bag", "--seconds", 2)
    with Bag(tmp_path / "bag") as bag:
        clouds, labels = list(read_clouds(bag.path)), list(sightings(bag, "/stereo/skeletons"))
    assert [cloud.t for cloud in clouds] == pytest.approx([t for t, _, _ in labels])
    assert {len(people) for _, _, people in labels} == {2}
    np.testing.assert_array_equal(clouds[-1].points, list(scenes.crossing(0, 2).clouds())[-1].points)


def test_a_dataset_from_motion_capture_follows_the_cfg_and_the_mount(shared_data, tmp_path):
    options = ("--cfg", shared_data / "uart/iwr6843_people_tracking.cfg", "--height", 2, "--tilt", 20, "--seconds", 1)
    simulate("scene", shared_data / "mocap/02/02_01.amc", tmp_path / "a.h5", *options)
    (recording,) = read_recordings(tmp_path / "a.h5")
    assert recording.simulated
    assert np.diff(recording.t) == pytest.approx(0.055)
    assert recording.rig.radars[0].height == 2
    assert np.median(recording.cloud(10).points[:, :3], axis=0) == pytest.approx(recording.joints[10, 0], abs=0.4)


def test_a_corpus_is_a_dataset_of_several_kinds(tmp_path):
    simulate("corpus", tmp_path / "a.h5", "--frames", 400, "--board", "mars")
    recordings = read_recordings(tmp_path / "a.h5")
    assert sum(map(len, recordings)) >= 400
    assert [recording.name.split("-")[0] for recording in recordings[:2]] == ["walk", "workout"]
    assert all(recording.valid.all() and len(recording.points) for recording in recordings)


def test_the_corpus_varies_and_keeps_each_clip_in_one_part(shared_data):
    clips = [read_mocap(path) for path in mocap_files(shared_data / "mocap/16")]
    made, parts = list(episodes(8000, only=["walk"])), defaultdict(set)
    for episode in episodes(3000, clips, only=["mocap"]):
        parts[episode.name.split("-")[-3]].add(episode.part)
    assert {len(seen) for seen in parts.values()} == {1}
    assert set.union(*parts.values()) == {episode.part for episode in made} == {"train", "validate", "test"}
    assert len({episode.room.rate for episode in made}) > 2
    assert np.ptp([episode.room.rig.radars[0].height for episode in made]) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scene wlak a.bin", "did you mean 'walk'"),
        ("scene walk a.txt", "end the name in .bin"),
        ("scene crossing a.h5", "has 2 people"),
        ("scene walk a.bin --board tiny", "unknown board"),
        ("scene walk a.bin --truth kept.bin", "already exists"),
        ("scene walk kept.bin", "already exists"),
        ("scene kept.bin a.bin", "must be an .amc"),
        ("corpus a.h5 --only fal", "did you mean 'fall'"),
        ("corpus a.h5 --mocap .", "no folder with .amc"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.bin").write_text("mine")
    with pytest.raises(MmkpError, match=cause):
        simulate(*arguments.split())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.bin", "mine")]
