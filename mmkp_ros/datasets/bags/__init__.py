"""ROS 1 and ROS 2 bags."""

from mmkp_ros.datasets.bags.reader import Bag
from mmkp_ros.datasets.bags.writer import BagWriter

__all__ = ["Bag", "BagWriter"]
