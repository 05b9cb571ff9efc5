"""For networks that read the points directly, without their range or their strength over time."""

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.pose.features import RANGE


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    return points, context[..., :RANGE]
