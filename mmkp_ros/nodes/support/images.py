"""Camera images and calibrations to and from ROS messages."""

import array
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import SIDES
from mmkp_ros.core.rig import CAMERA_FRAME
from mmkp_ros.nodes.support import messages, tf
from mmkp_ros.nodes.support.base import MmkpNode
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, StereoPair, size_of

JPEG_QUALITY = 92
IMAGE_DEPTH = 10
# Bytes a pixel, and the conversion to BGR. OpenCV names a Bayer pattern from its second row and column.
_ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "8uc1": (1, cv2.COLOR_GRAY2BGR),
    "8uc3": (3, None),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}


def image_from(message: Image | CompressedImage) -> Array:
    """As BGR."""
    content = np.frombuffer(message.data, np.uint8)
    if isinstance(message, CompressedImage):
        image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
        if image is None:
            raise MmkpError(f"a compressed image in the format '{message.format}' cannot be decoded")
        return image
    if message.encoding.lower() not in _ENCODINGS:
        raise MmkpError(f"the image encoding '{message.encoding}' is not one of {', '.join(_ENCODINGS)}")
    depth, conversion = _ENCODINGS[message.encoding.lower()]
    if not 0 < message.width * depth <= message.step or not 0 < content.size == message.height * message.step:
        raise MmkpError(f"an image of {message.width}x{message.height} has {content.size} bytes, which does not fit")
    pixels = content.reshape(message.height, -1)[:, : message.width * depth].reshape(message.height, -1, depth)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def described_camera(info: CameraInfo) -> dict[str, Any]:
    """With the keys of a camera_info file."""
    return {
        "image_width": info.width,
        "image_height": info.height,
        "camera_matrix": info.k,
        "distortion_model": info.distortion_model,
        "distortion_coefficients": info.d,
        "rectification_matrix": info.r,
        "projection_matrix": info.p,
    }


def camera_infos(pair: StereoPair) -> list[CameraInfo]:
    left, right = pair.lenses
    assert left.size and right.size
    plain = (left.matrix, np.zeros(4), right.matrix, np.zeros(4), left.size)
    rectified = cv2.stereoRectify(*plain, pair.left_in_right.rotation, pair.left_in_right.translation[:, None])
    infos = []
    for lens, size, turn, projection in zip(pair.lenses, (left.size, right.size), rectified, rectified[2:]):  # noqa: B905
        terms = lens.distortion if lens.fisheye else np.pad(lens.distortion, (0, max(5 - lens.distortion.size, 0)))
        model = {4: "equidistant", 5: "plumb_bob"}.get(terms.size, "rational_polynomial")
        numbers: dict[str, Any] = {"k": lens.matrix, "d": terms, "r": turn, "p": projection}
        lists = {key: np.ravel(value).tolist() for key, value in numbers.items()}
        infos.append(CameraInfo(width=size[0], height=size[1], distortion_model=model, **lists))
    return infos


class ImagePublishers:
    """Both views' topics. An image is encoded only for a topic that someone listens to."""

    def __init__(self, node: MmkpNode, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._frames = [node.frame(f"camera_{side}_optical") for side in SIDES]
        left, right = self._frames
        baseline = [(left, right, calibration.pairs[0].left_in_right.inverse())] if calibration else []
        tf.publish_static(node, [(node.frame(CAMERA_FRAME), left, OPTICAL_IN_CAMERA), *baseline])
        kinds = {"image_raw": Image, "image_raw/compressed": CompressedImage, "camera_info": CameraInfo}
        self._raw, self._compressed, self._infos = (
            [node.create_publisher(kind, f"stereo/{side}/{name}", IMAGE_DEPTH) for side in SIDES]
            for name, kind in kinds.items()
        )

    def publish(self, times: list[float], images: list[Array]) -> None:
        headers = [messages.header(t, frame) for t, frame in zip(times, self._frames, strict=True)]
        for raw, compressed, header, image in zip(self._raw, self._compressed, headers, images, strict=True):
            if raw.get_subscription_count():
                raw.publish(_raw_message(header, image))
            if compressed.get_subscription_count():
                jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
                data = array.array("B", jpeg.tobytes())
                compressed.publish(CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data))
        if self._calibration and any(publisher.get_subscription_count() for publisher in self._infos):
            infos = camera_infos(self._calibration.at_sizes([size_of(image) for image in images]))
            for publisher, header, info in zip(self._infos, headers, infos, strict=True):
                info.header = header
                publisher.publish(info)


def _raw_message(header: Header, image: Array) -> Image:
    (width, height), data = size_of(image), array.array("B", image.tobytes())
    return Image(header=header, width=width, height=height, encoding="bgr8", step=3 * width, data=data)
