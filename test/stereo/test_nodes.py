import os
import threading
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy")

from rclpy.qos import qos_profile_sensor_data  # noqa: E402
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2  # noqa: E402
from visualization_msgs.msg import MarkerArray  # noqa: E402

from mmkp_ros.core.cloud import no_points  # noqa: E402
from mmkp_ros.core.errors import MmkpError  # noqa: E402
from mmkp_ros.core.joints import SIDES  # noqa: E402
from mmkp_ros.core.pointcloud2 import stamp_seconds  # noqa: E402
from mmkp_ros.core.transform import Transform  # noqa: E402
from mmkp_ros.msg import Sample, SkeletonArray  # noqa: E402
from mmkp_ros.nodes.support import messages  # noqa: E402
from mmkp_ros.nodes.support.health import ERROR, WARN  # noqa: E402
from mmkp_ros.nodes.support.images import camera_infos, image_from  # noqa: E402
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA  # noqa: E402


def raw(t, pixels, encoding="bgr8", padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)))
    shape = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return Image(header=messages.header(t, "driver"), encoding=encoding, data=rows.tobytes(), **shape)


def left_knee(message):
    (person,) = messages.skeletons_from(message)
    return person.positions[person.names.index("left_knee")]


def assert_at_the_knee(found, clip, pose=None):
    knee = clip.reference[0, 8]
    # One unsmoothed frame at half size is 10 cm off with OpenCV 5, and 13 cm with OpenCV 4.11 and NumPy 1.26.
    assert np.linalg.norm(found - (pose.apply(knee) if pose else knee)) < 0.15


@contextmanager
def plugged_in(device, image):
    """A pipe in a camera's place, which streams one picture as MJPEG until the block ends."""
    jpeg, unplugged = cv2.imencode(".jpg", image)[1].tobytes(), threading.Event()
    os.mkfifo(device)

    def stream():
        with suppress(BrokenPipeError), device.open("wb", buffering=0) as pipe:
            while not unplugged.wait(0.05):
                pipe.write(jpeg)
            device.unlink()

    thread = threading.Thread(target=stream, daemon=True)
    thread.start()
    try:
        yield
    finally:
        unplugged.set()
        thread.join(60)


def test_a_dead_camera_is_an_error_and_labelling_resumes_with_it(ros, clip, detector, tmp_path, until):
    device, picture = tmp_path / "camera.mjpg", np.hstack(clip.frames[0])
    (tmp_path / "rig.yaml").write_text(
        f"camera: {{position: [0, 1, 2], rpy: [0, 20, 0], calibration: {clip.calibration}}}"
    )
    heard, drawn = ros.hear(SkeletonArray, "stereo/skeletons"), ros.hear(MarkerArray, "stereo/markers")
    ros.start("stereo", left=device, rig=tmp_path / "rig.yaml", detector=detector)
    assert ros.status("stereo", "no such file or device").level == ERROR
    assert not heard
    with plugged_in(device, picture):
        until(lambda: heard and drawn)
    assert heard[0].header.frame_id == f"{ros.namespace}/rig"
    assert_at_the_knee(left_knee(heard[0]), clip, Transform.from_rpy((0, 1, 2), (0, 20, 0)))
    assert ros.status("stereo", "no such file or device").level == ERROR
    assert all(message.skeletons for message in heard)  # an empty one would say that nobody is there
    heard.clear()
    with plugged_in(device, picture):
        until(lambda: heard and heard[-1].skeletons)


def test_any_drivers_side_by_side_topic_is_labelled_and_bad_images_are_survived(ros, clip, detector, until):
    heard = ros.hear(SkeletonArray, "stereo/skeletons")
    ros.start("stereo", left_topic="zed/image", right_topic="", calibration=clip.calibration, detector=detector)
    driver, picture = ros.speak(Image, "zed/image", qos_profile_sensor_data), np.hstack(clip.frames[0])[::2, ::2]

    def send(message):
        return ros.user.create_timer(0.2, lambda: driver.publish(message))

    for bad, cause in ((raw(1, picture, "32FC1"), "encoding '32FC1'"), (raw(2, picture[:200]), "another resolution")):
        timer = send(bad)
        assert ros.status("stereo", cause).level == ERROR
        timer.cancel()
    send(raw(7.25, picture[..., ::-1], "rgb8", padding=8))
    first = until(lambda: heard)[0]
    assert (stamp_seconds(first.header.stamp), first.header.frame_id) == (7.25, f"{ros.namespace}/camera")
    assert_at_the_knee(left_knee(first), clip)


def test_the_camera_node_loses_no_raw_image(ros, clip, write_video, tmp_path, until):
    frames = [np.full((480, 1280, 3), 6 * number, np.uint8) for number in range(40)]
    images = [ros.hear(Image, f"stereo/{side}/image_raw") for side in SIDES]
    node = ros.start("camera", left=tmp_path / "later.avi")
    until(
        lambda: all(
            publisher.get_subscription_count() for publisher in node.publishers if "raw" in publisher.topic_name[-3:]
        )
    )
    write_video("both", frames).rename(tmp_path / "later.avi")
    ended = ros.status("camera", "the video has ended")
    assert (ended.level, ended.values["skew (ms)"], ended.values["unpaired"]) == (ERROR, "0.00", "0")
    until(lambda: len(images[0]) == len(images[1]) == 40)
    np.testing.assert_allclose([image_from(image).mean() for image in images[1]], 6 * np.arange(40), atol=2.5)
    assert [image.header.stamp for image in images[0]] == [image.header.stamp for image in images[1]]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"left": "0"}, "needs a `calibration`"),
        ({"right": "1"}, "give `left` too"),
        ({"detector": "missing.tflite"}, "missing.tflite: no such file"),
    ],
)
def test_the_stereo_node_refuses_what_cannot_work(ros, given, cause):
    with pytest.raises(MmkpError, match=cause):
        ros.start("stereo", **given)


@pytest.mark.parametrize(
    ("encoding", "pixel"),
    [
        ("rgba8", [[[200, 100, 50, 255]]]),
        ("bayer_rggb8", [[200, 100], [100, 50]]),
        ("bayer_grbg8", [[100, 200], [50, 100]]),
        ("yuv422_yuy2", [[[123, 91], [123, 175]]]),
        ("uyvy", [[[91, 123], [175, 123]]]),
    ],
)
def test_encodings_keep_their_colours(encoding, pixel):
    tile = np.atleast_3d(np.uint8(pixel))
    np.testing.assert_allclose(image_from(raw(1, np.tile(tile, (4, 4, 1)), encoding))[2, 2], (50, 100, 200), atol=3)


@pytest.mark.full_ros
def test_the_stereo_node_pairs_the_camera_nodes_topics_and_takes_its_camera_info(
    ros, clip, detector, write_video, until
):
    pytest.importorskip("message_filters")
    heard = ros.hear(SkeletonArray, "stereo/skeletons")
    ros.start("stereo", detector=detector)
    assert ros.status("stereo", "waiting for both camera_info").level == WARN
    left, right = (write_video(side, [clip.frames[0, view]] * 200, rate=5) for view, side in enumerate(SIDES))
    ros.start("camera", left=left, right=right, calibration=clip.calibration)
    assert_at_the_knee(left_knee(until(lambda: heard)[0]), clip)


@pytest.mark.full_ros
def test_rectified_topics_give_joints_in_the_rectified_frame(ros, clip, detector, until):
    pytest.importorskip("message_filters")
    heard, topics = ros.hear(SkeletonArray, "stereo/skeletons"), [f"{side}/image_rect/compressed" for side in SIDES]
    ros.start("stereo", detector=detector, left_topic=topics[0], right_topic=topics[1])
    outgoing = []
    for view, info in enumerate(camera_infos(clip.pair)):
        turn, lens = info.r.reshape(3, 3), clip.pair.lenses[view]
        # These cameras converge, so each rectified image is centred on the person anew.
        projection, ahead = info.p.reshape(3, 4), turn @ (0, -0.15, 1)
        baseline = projection[0, 3] / projection[0, 0]
        projection[:2] = [[300, 0, 180 - 300 * ahead[0] / ahead[2], 300 * baseline], [0, 300, 320, 0]]
        maps = cv2.initUndistortRectifyMap(lens.matrix, lens.distortion, turn, projection, lens.size, cv2.CV_32FC1)
        jpeg = cv2.imencode(".jpg", cv2.remap(clip.frames[0, view], *maps, cv2.INTER_LINEAR))[1].tobytes()
        image = CompressedImage(header=messages.header(5 + view / 100, ""), format="jpeg", data=jpeg)
        outgoing += [(ros.speak(CameraInfo, f"{SIDES[view]}/camera_info"), info)]
        outgoing += [(ros.speak(CompressedImage, topics[view]), image)]
    ros.user.create_timer(0.3, lambda: [publisher.publish(message) for publisher, message in outgoing])
    turn = Transform(outgoing[0][1].r.reshape(3, 3), np.zeros(3))
    assert_at_the_knee(left_knee(until(lambda: heard)[0]), clip, OPTICAL_IN_CAMERA @ turn @ OPTICAL_IN_CAMERA.inverse())


@pytest.mark.full_ros
def test_sync_corrects_the_delay_counts_the_unpaired_and_survives_a_clock_jump(ros, tmp_path, until):
    pytest.importorskip("message_filters")
    (tmp_path / "rig.yaml").write_text("camera: {position: [0, 0, 1], radar_delay: 0.1}")
    samples = ros.hear(Sample, "samples")
    node = ros.start("sync", rig=tmp_path / "rig.yaml")
    radar, stereo = ros.speak(PointCloud2, "radar/points"), ros.speak(SkeletonArray, "stereo/skeletons")
    until(lambda: node.count_subscribers("samples"))

    def play(start, camera_frames):
        """Two seconds of the radar at 10 Hz, and the first frames of the cameras at 30 Hz."""
        samples.clear()
        for frame in range(60):
            if frame < camera_frames:
                stereo.publish(SkeletonArray(header=messages.header(start + frame / 30, "rig")))
            if frame % 3 == 0:
                radar.publish(messages.cloud_message(messages.header(start + frame / 30 + 0.105, "radar"), no_points()))
        until(lambda: len(samples) == camera_frames // 3)
        assert all(sample.header == sample.cloud.header for sample in samples)
        return [stamp_seconds(sample.header.stamp) - stamp_seconds(sample.stereo.header.stamp) for sample in samples]

    np.testing.assert_allclose(play(1000, 60), 0.105, atol=1e-6)
    np.testing.assert_allclose(play(500, 15), 0.105, atol=1e-6)
    until(lambda: ros.status("sync", "").values["unpaired"] == "15")
    assert ros.status("sync", "nothing arrives").values["paired"] == "25"
    assert node.set_parameters([rclpy.Parameter("delay", value=0.005)])[0].successful
    play(2000, 0)
    stereo.publish(SkeletonArray(header=messages.header(2000.1, "rig")))
    assert stamp_seconds(until(lambda: samples)[0].header.stamp) == pytest.approx(2000.105)
