"""For networks that read the points directly."""

from mmkp_ros.core.arrays import Array


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    return points, context
