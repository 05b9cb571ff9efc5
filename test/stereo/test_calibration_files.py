import json
import pickle
import re
import shutil

import cv2
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import read_yaml, yaml_text
from mmkp_ros.stereo.calibration import read_calibration, write_calibration

# The file to name, its unit if it needs one, an image size, and the baseline and left fx that stand in the file.
SAMPLES = {
    "opencv": ("opencv_stereo_yml/intrinsics.yml", "cm", (640, 480), 0.071376, 637.348),
    "ros": ("ros_stereo_side_x_side/right.yaml", None, (1280, 960), 39.90555 / 727.05587, 836.434),
    "kalibr": ("kalibr_euroc/euroc_camchain.yaml", None, (752, 480), 0.110066, 461.342),
    "zed": ("zed_factory_conf/zed-cam-sn-1010.conf", None, (1280, 720), 0.12, 700.895),
}
SAVED_AS = {
    "published": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "padded": lambda text: "\n# lab cameras\n\n" + text.replace("\n", "  \n\n"),
    "unterminated": str.rstrip,
}
POINTS = np.array([[0.4, -0.3, 2.0], [-1.0, 0.7, 3.0], [0.0, 0.0, 5.0]])


@pytest.fixture(scope="session")
def files(shared_data):
    return shared_data / "stereo" / "calibration-files"


@pytest.fixture(scope="session")
def inputs(shared_data):
    return shared_data.parent / "inputs"


@pytest.fixture
def person_text(shared_data):
    return (shared_data / "stereo" / "person" / "stereo.yml").read_text()


def read_text(tmp_path, text, **options):
    (tmp_path / "cameras.yml").write_text(text)
    return read_calibration(tmp_path / "cameras.yml", **options)


def pixels(pair):
    return np.stack([pair.project(view, POINTS) for view in range(2)])


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_other_tools_files_are_read_however_they_were_saved(files, tmp_path, sample, saved):
    name, unit, size, baseline, focal_length = SAMPLES[sample]
    for file in (files / name).parent.iterdir():
        (tmp_path / file.name).write_bytes(SAVED_AS[saved](file.read_text()).encode())
    for path in (tmp_path / (files / name).name, tmp_path):
        pair = read_calibration(path, unit).at_sizes([size, size])
        assert pair.baseline == pytest.approx(baseline, rel=1e-4)
        assert pair.centres[1, 0] > 0.99 * baseline
        assert pair.lenses[0].matrix[0, 0] == pytest.approx(focal_length, abs=1e-3)
        assert pair.lenses[0].fisheye == (sample == "kalibr")
        np.testing.assert_allclose(pair.intersect(pair.rays(pixels(pair)))[0], POINTS, atol=2e-3)


def test_ros_files_put_a_point_on_one_row_of_the_rectified_images(files):
    folder = files / "ros_stereo_side_x_side"
    raw, rectified = (read_calibration(folder, rectified=choice).pairs[0] for choice in (False, True))
    seen = []
    for side, found in zip(("left", "right"), pixels(raw), strict=True):
        entries = read_yaml(folder / f"{side}.yaml").values()
        k, d, r, p = (np.reshape(entry["data"], (entry["rows"], -1)) for entry in entries if isinstance(entry, dict))
        seen.append(cv2.undistortPoints(found[:, None], k, d, R=r, P=p[:, :3]).reshape(-1, 2))
    np.testing.assert_allclose(seen[0][:, 1], seen[1][:, 1], atol=0.05)
    ranges = rectified.intersect(rectified.rays(np.array(seen)))[2][0]
    np.testing.assert_allclose(ranges, np.linalg.norm(POINTS, axis=1), rtol=5e-3)


def test_an_ini_needs_both_cameras(files, tmp_path):
    mono = files / "ros_ini" / "calibration_file.ini"
    with pytest.raises(MmkpError, match="describes 1 camera; give the left and the right"):
        read_calibration(mono)
    right = mono.read_text().replace("320.984481 0.000000", "320.984481 -26.2927429")
    (tmp_path / "ost.txt").write_text(f"# oST version 5.0 parameters\n{mono.read_text()}\n{right}")
    np.testing.assert_allclose(read_calibration(tmp_path).pairs[0].centres[1], (0.1, 0, 0), atol=1e-9)


def test_half_a_calibration_is_named_as_such(files, tmp_path):
    for name, cause in (("opencv_stereo_yml/intrinsics.yml", "missing"), ("ros_stereo_side_x_side/left.yaml", "1 cam")):
        with pytest.raises(MmkpError, match=cause):
            read_calibration(shutil.copy(files / name, tmp_path / (files / name).name))


@pytest.mark.parametrize("sample", SAMPLES)
def test_our_own_file_keeps_everything_and_opens_in_opencv(files, tmp_path, sample):
    name, unit, size, *_ = SAMPLES[sample]
    pair, path = read_calibration(files / name, unit).at_sizes([size, size]), tmp_path / "stereo.yml"
    write_calibration(pair, path)
    np.testing.assert_allclose(pixels(read_calibration(path).at_sizes([size, size])), pixels(pair))
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ)
    np.testing.assert_allclose(storage.getNode("M2").mat(), pair.lenses[1].matrix)


@pytest.mark.parametrize(
    "names",
    [
        "K1 D1 K2 D2 R T",
        "cameraMatrix1 distCoeffs1 cameraMatrix2 distCoeffs2 R T",
        "mtxL distL mtxR distR Rot Trans",
        "left_camera_matrix left_distortion right_camera_matrix right_distortion rotation translation",
    ],
)
@pytest.mark.parametrize("suffix", [".yml", ".xml"])
def test_opencv_entries_go_by_many_names(person_text, tmp_path, names, suffix):
    pair = read_text(tmp_path, person_text).pairs[0]
    (left, right), pose = pair.lenses, pair.left_in_right
    values = (left.matrix, left.distortion[None], right.matrix, right.distortion[None], pose.rotation)
    storage = cv2.FileStorage(str(tmp_path / f"own{suffix}"), cv2.FILE_STORAGE_WRITE)
    for name, value in zip(names.split(), (*values, pose.translation[:, None]), strict=True):
        storage.write(name, value)
    storage.release()
    np.testing.assert_allclose(pixels(read_calibration(tmp_path / f"own{suffix}").pairs[0]), pixels(pair))


def assert_is_the_barrel_pair(path, **options):
    pair = read_calibration(path, **options).at_sizes([(640, 480)] * 2)
    seen = np.array([[505.2, 332.6], [499.636, 334.096]])
    np.testing.assert_allclose(pair.intersect(pair.rays(seen))[0], (1, 0.5, 2.5), atol=2e-3)


@pytest.mark.parametrize("name", ["rotation_matrix.xml", "stereo.npz", "anipose.toml", "oak.json"])
def test_one_pair_is_the_same_in_every_format(inputs, name):
    assert_is_the_barrel_pair(inputs / name)


def test_projection_matrices_never_stand_in_for_raw_lenses(inputs, tmp_path):
    text, path = (inputs / "rotation_matrix.xml").read_text(), tmp_path / "own.xml"
    path.write_text(text.replace("rotation_matrix", "turn"))
    assert_is_the_barrel_pair(path)
    path.write_text(text.replace("_camera_matrix", "_lens"))
    with pytest.raises(MmkpError, match=r"camera matrix \(M1, M2\) is missing"):
        read_calibration(path)
    assert read_calibration(path, rectified=True).pairs[0].baseline == pytest.approx(0.12)
    path.write_text(re.sub(r"(?s)<left_camera.*</translation_vector>", "", text))
    assert not read_calibration(path).pairs[0].lenses[0].distortion.any()


def test_four_terms_that_may_be_a_fisheyes_need_their_model_named(inputs, tmp_path):
    text = (inputs / "fisheye_unnamed.yml").read_text()
    for unnamed in (text, text.replace("rows: 4\n   cols: 1", "rows: 1\n   cols: 4")):
        with pytest.raises(MmkpError, match=r"four distortion terms are ambiguous.*distortion_model: equidistant"):
            read_text(tmp_path, unnamed)
    pair = read_text(tmp_path, text + "distortion_model: equidistant\n").pairs[0]
    seen = np.array([[603.618, 341.206], [595.289, 341.771]])
    np.testing.assert_allclose(pair.intersect(pair.rays(seen))[0], (1.5, 0.5, 2.5), atol=2e-3)


@pytest.mark.parametrize(("suffix", "dump"), [(".json", json.dumps), (".yaml", yaml_text)])
def test_plain_and_nested_lists_are_read(inputs, tmp_path, suffix, dump):
    given = {name: array.tolist() for name, array in np.load(inputs / "stereo.npz").items()}
    nested = {side: {"K": given[f"mtx_{side}"], "dist_coeffs": given[f"dist_{side}"]} for side in ("left", "right")}
    as_matlab_is_told = dict(zip(["M1", "D1", "M2", "D2", "R", "T"], given.values(), strict=True))
    for content in (nested | {"R": given["R"], "T": given["T"]}, as_matlab_is_told | {"T": [-120, 0, 0], "unit": "mm"}):
        (tmp_path / f"own{suffix}").write_text(dump(content))
        assert_is_the_barrel_pair(tmp_path / f"own{suffix}")


def test_poses_against_a_third_frame_are_composed(inputs, tmp_path):
    oak = json.loads((inputs / "oak.json").read_text())
    (_, left), (_, right) = oak["cameraData"]
    colour = right | {"extrinsics": dict(right["extrinsics"])}
    right["extrinsics"] = left["extrinsics"] | {"toCameraSocket": 0, "translation": {"x": 8, "y": 1, "z": 0}}
    oak["cameraData"].insert(0, [0, colour])
    (tmp_path / "oak.json").write_text(json.dumps(oak))
    assert_is_the_barrel_pair(tmp_path / "oak.json")
    # As Pose2Sim has it: in metres, from an origin in the room.
    text = (inputs / "anipose.toml").read_text().replace("[-120.0, 0.0, 0.0]", "[-0.12, 2, 0]")
    text = text.replace("translation = [0.0, 0.0,", "translation = [0, 2,") + "[metadata]\nerror = 0.0\n"
    (tmp_path / "Calib.toml").write_text(text)
    assert_is_the_barrel_pair(tmp_path / "Calib.toml")
    (tmp_path / "Calib.toml").write_text(text + text[: text.index("[cam_1]")].replace("cam_0", "cam_2"))
    with pytest.raises(MmkpError, match=r"cam_0, cam_1, cam_2.*keep the left one"):
        read_calibration(tmp_path / "Calib.toml")


def test_nothing_is_unpickled_and_matlab_is_named(inputs, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    entries = dict(np.load(inputs / "stereo.npz"))
    np.savez_compressed(tmp_path / "extras.npz", **entries, notes=MakesAFolder(), map_x=np.zeros((480, 640)))
    assert_is_the_barrel_pair(tmp_path / "extras.npz")
    np.savez(tmp_path / "objects.npz", **entries | {"R": MakesAFolder()})
    (tmp_path / "stereo.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    (tmp_path / "cut.npz").write_bytes((inputs / "stereo.npz").read_bytes()[:900])
    scipy.io.savemat(tmp_path / "stereo.mat", entries)
    causes = {"objects.npz": "pickled", "stereo.pkl": "numpy.savez", "cut.npz": "cut short", "stereo.mat": "ToOpenCV"}
    for name, cause in causes.items():
        with pytest.raises(MmkpError, match=f"{name}: .*{cause}"):
            read_calibration(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    name=st.sampled_from(["rotation_matrix.xml", "stereo.npz", "anipose.toml", "oak.json"]),
    place=st.floats(0, 1),
    length=st.integers(0, 12),
    typed=st.text('0123456789-.,:e[]{}="', max_size=4),
)
def test_damage_to_the_other_formats_gives_one_error_too(inputs, tmp_path_factory, name, place, length, typed):
    content, path = (inputs / name).read_bytes(), tmp_path_factory.getbasetemp() / name
    start = int(place * len(content))
    path.write_bytes(content[:start] + typed.encode() + content[start + length :])
    try:
        assert 0 < read_calibration(path).pairs[0].baseline < np.inf
    except MmkpError as error:
        assert name in str(error)


def test_a_unit_is_asked_for_unless_metres_are_plausible(person_text, tmp_path):
    millimetres = re.sub(r"\[ -2\.35.*\]", "[ -2350.368, -604.482, 1501.008 ]", person_text)
    assert read_text(tmp_path, person_text).pairs[0].baseline == pytest.approx(2.8535, abs=1e-4)
    assert read_text(tmp_path, millimetres, unit="MM").pairs[0].baseline == pytest.approx(2.8535, abs=1e-4)
    with pytest.raises(MmkpError, match=r"baseline of 2854 .* give --unit"):
        read_text(tmp_path, millimetres)
    with pytest.raises(MmkpError, match="unknown unit 'feet'"):
        read_text(tmp_path, millimetres, unit="feet")


def test_a_stated_resolution_scales_and_another_shape_is_refused(files):
    calibration = read_calibration(files / "ros_stereo_side_x_side")
    full, half = (calibration.at_sizes([size] * 2) for size in ((1280, 960), (640, 480)))
    np.testing.assert_allclose(pixels(half) + 0.5, (pixels(full) + 0.5) / 2)
    with pytest.raises(MmkpError, match="another resolution, 1280x960, and the images are 1280x720"):
        calibration.at_sizes([(1280, 720)] * 2)


@pytest.mark.parametrize("size", [(540, 960), (960, 1706), (1440, 2560), (1920, 1080), (1080, 1440)])
def test_an_unstated_resolution_is_told_from_the_principal_points(person_text, tmp_path, size):
    calibration = read_text(tmp_path, person_text)
    assert calibration.at_sizes([(1080, 1920), (1088, 1920)]).lenses[1].size == (1088, 1920)
    with pytest.raises(MmkpError, match="another resolution, about 1066x1896"):
        calibration.at_sizes([size] * 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "", "not a stereo calibration"),
        (lambda text: text[:700], "cut short"),
        (lambda text: text.replace("0.67007993918824016", "0.9"), "not a rotation"),
        (lambda text: text.replace("1681.244873046875", ".nan"), "not a finite number"),
        (lambda text: text.replace("1681.244873046875", "0."), "uncalibrated"),
        (lambda text: text + "format_version: 2\n", "format_version 2"),
        (lambda text: text + "deep: " + "[" * 50_000, "limit of 1000 entries"),
        (lambda text: text + "#" * (2 << 20), "limit of 1 MB"),
    ],
)
def test_a_bad_file_gets_its_cause(person_text, tmp_path, change, cause):
    with pytest.raises(MmkpError, match=f"cameras.yml: .*{cause}"):
        read_text(tmp_path, change(person_text))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    sample=st.sampled_from(list(SAMPLES)),
    place=st.floats(0, 1),
    length=st.integers(0, 40),
    typed=st.text("0123456789-.,:e[]{}=# \nxR", max_size=6),
)
def test_damage_gives_a_calibration_or_one_error(files, tmp_path_factory, sample, place, length, typed):
    name, unit, size, *_ = SAMPLES[sample]
    folder = tmp_path_factory.mktemp("damaged")
    for file in (files / name).parent.glob(f"*{(files / name).suffix}"):
        text = file.read_text()
        start = int(place * len(text))
        (folder / file.name).write_text(text[:start] + typed + text[start + length :])
    try:
        pair = read_calibration(folder / (files / name).name, unit).at_sizes([size, size])
    except MmkpError as error:
        assert str(folder) in str(error)
    else:
        assert 0 < pair.baseline < np.inf
