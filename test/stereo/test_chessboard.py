import shutil

import cv2
import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.calibration import read_calibration
from mmkp_ros.stereo.cameras import Lens, StereoPair

BOARD = ("--board", "9x6", "--square-mm", 25)


@pytest.fixture
def photos(shared_data, tmp_path):
    """The first `count` of OpenCV's sample pairs, in a folder that a test may change."""

    def copy(count):
        folder = tmp_path / "photos"
        folder.mkdir()
        for side in ("left", "right"):
            for file in sorted((shared_data / "stereo" / "chessboard").glob(f"{side}*.jpg"))[:count]:
                shutil.copyfile(file, folder / file.name)
        return folder

    return copy


def figures(printed):
    return {name: float(rest.split()[0].rstrip("%")) for name, rest in (s.split(": ") for s in printed.splitlines())}


def test_the_sample_pairs_calibrate_well(shared_data, command, tmp_path):
    arguments = ("calibrate", "stereo", shared_data / "stereo" / "chessboard", *BOARD, "-o", tmp_path / "stereo.yml")
    found = figures(command(*arguments).out)
    assert found["views"] == 13
    assert found["stereo RMS"] <= 0.25
    assert found["squares, triangulated"] == pytest.approx(25, abs=0.1)
    assert read_calibration(tmp_path / "stereo.yml").pairs[0].baseline == pytest.approx(0.0832, abs=0.0005)
    assert cv2.imread(str(tmp_path / "stereo.png")).std() > 10
    with pytest.raises(MmkpError, match="already exists"):
        command(*arguments)


def test_bad_views_of_a_side_by_side_video_are_left_out(photos, command, write_video, tmp_path):
    folder = photos(9)
    left, right = ([cv2.imread(str(file)) for file in sorted(folder.glob(f"{side}*"))] for side in ("left", "right"))
    right[2] = np.roll(right[2], 6, axis=0)  # the board moved between the two exposures
    left[5] = np.full_like(left[5], 128)
    video = write_video("both", map(np.hstack, zip(left, right, strict=True)), rate=2)
    result = command("calibrate", "stereo", video, *BOARD, "-o", tmp_path / "stereo.yml")
    assert "views: 7 of 9" in result.out
    assert "px: 1.0 s" in result.err
    assert "no whole board in the left image: 2.5 s" in result.err
    assert figures(result.out)["baseline"] == pytest.approx(83.2, abs=0.5)


def test_too_few_views_write_nothing(photos, command, tmp_path):
    folder = photos(5)
    (folder / "right03.jpg").unlink()
    with pytest.raises(MmkpError, match="only 4 of 4 views are usable, and 5 are needed"):
        command("calibrate", "stereo", folder, *BOARD, "-o", tmp_path / "stereo.yml")
    assert [file.name for file in tmp_path.iterdir()] == ["photos"]


def test_one_pose_many_times_is_refused(photos, command, tmp_path):
    folder = photos(1)
    for file in list(folder.iterdir()):
        for number in range(2, 7):
            shutil.copyfile(file, folder / file.name.replace("1", str(number)))
    with pytest.raises(MmkpError, match="faces the same way in every view"):
        command("calibrate", "stereo", folder, *BOARD, "-o", tmp_path / "stereo.yml")


def test_a_rendered_converging_fisheye_pair_is_recovered(command, tmp_path):
    lens = Lens(np.array([[260.0, 0, 322], [0, 260, 236], [0, 0, 1]]), np.array([-0.03, 0.01, 0, 0]), (640, 480), True)
    truth = StereoPair((lens, lens), Transform.from_rpy((0.12, 0, 0), (0, -15, 2)).inverse())
    grid = np.mgrid[:480, :640][::-1].transpose(1, 2, 0)
    rays = [truth.directions(view, grid).astype(np.float32) for view in range(2)]
    squares = np.pad(np.indices((7, 10)).sum(0) % 2 * 255, 1, constant_values=255).astype(np.uint8)
    texture = cv2.GaussianBlur(np.kron(squares, np.ones((40, 40), np.uint8)), (0, 0), 2)
    places = [(0, 0, 0, 25), (-11, 6, 20, -30), (20, -6, 15, 30), (8, 10, -30, 10), (3, -10, 25, 0), (18, 8, -20, 35)]
    for number, (x, y, roll, pitch) in enumerate(places):
        board = Transform.from_rpy((x / 100, y / 100, 0.24), (roll, pitch, 10 * number - 20)).inverse()
        for view, side in enumerate(("left", "right")):
            eye, along = board.apply(truth.centres[view]), rays[view] @ board.rotation.T
            spots = (eye - along * eye[2] / np.maximum(along[..., 2:], 1e-6))[..., :2] * 40 / 0.025 + (239.5, 179.5)
            image = cv2.remap(texture, spots.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=255)
            cv2.imwrite(str(tmp_path / f"{side}{number}.bmp"), image)
    command("calibrate", "stereo", tmp_path, *BOARD, "--fisheye", "-o", tmp_path / "stereo.yml")
    found = read_calibration(tmp_path / "stereo.yml").pairs[0]
    assert found.lenses[0].fisheye
    np.testing.assert_allclose(found.centres, truth.centres, atol=0.002)
    np.testing.assert_allclose(found.lenses[0].matrix, lens.matrix, atol=2)


@pytest.mark.parametrize(
    ("folder", "options", "focal_length", "roll"),
    [("board_fisheye", ["--fisheye"], 228, 0), ("board_upside_down", [], 500, 180)],
)
def test_very_wide_and_upside_down_cameras_calibrate(
    shared_data, command, tmp_path, folder, options, focal_length, roll
):
    photos, output = shared_data.parent / "inputs" / folder, tmp_path / "stereo.yml"
    command("calibrate", "stereo", photos, "--board", "6x5", "--square-mm", 40, *options, "-o", output)
    found = read_calibration(output).pairs[0]
    assert [lens.matrix[0, 0] for lens in found.lenses] == pytest.approx([focal_length] * 2, rel=0.02)
    assert found.baseline == pytest.approx(0.1, abs=0.002)
    assert abs(np.degrees(cv2.Rodrigues(found.left_in_right.rotation)[0][2, 0])) == pytest.approx(roll, abs=2)
