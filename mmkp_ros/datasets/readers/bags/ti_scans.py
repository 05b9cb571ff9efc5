"""Velocities that TI's ROS drivers leave out of the cloud, and publish only in a RadarScan message for each point."""

import struct
from itertools import chain

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY
from mmkp_ros.datasets.readers.bags.reader import Bag

# The drivers' forks define the message differently, but in each x, y, z, range and velocity are floats in a row.
_SCAN = struct.Struct("<16xf")
_LATE = 0.05  # seconds after its cloud at which a recorder may still take a point's message
_MAX_WAITING = 1 << 16


class TiScans:
    def __init__(self, bag: Bag, cloud_topic: str) -> None:
        topics = [topic for topic in bag.counts if topic.type.startswith("ti_mmwave") and "/RadarScan" in topic.type]
        own = [topic for topic in topics if topic.name == cloud_topic.replace("_pcl", "")]
        self._scans = chain.from_iterable(map(bag.records, (own or topics)[:1]))
        self._until = -float("inf")
        self._waiting = bytearray()

    def fill(self, points: Array, received: float) -> None:
        """Give each point the velocity of the next message that holds its very position."""
        waiting, position = self._waiting, 0
        while self._until <= received + _LATE:
            self._until, data = next(self._scans, (float("inf"), b""))[:2]
            waiting += data
            del waiting[:-_MAX_WAITING]
        if not waiting:
            return
        for point in points:
            found = waiting.find(point[:3].tobytes(), position)
            if 0 <= found <= len(waiting) - _SCAN.size:
                (point[VELOCITY],) = _SCAN.unpack_from(waiting, found)
                position = found + _SCAN.size
        del waiting[:position]
