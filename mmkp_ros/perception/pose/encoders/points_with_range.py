"""For networks that read the points directly, and know how far away and how strong they are."""

from mmkp_ros.core.arrays import Array


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    return points, context
