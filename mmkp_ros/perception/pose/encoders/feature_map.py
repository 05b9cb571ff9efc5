"""The MARS CNN's input: one pixel a point, with x, y, z, velocity and SNR as its channels."""

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.perception.pose.point_image import point_image


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    return (point_image(points)[..., :PRESENT],)
