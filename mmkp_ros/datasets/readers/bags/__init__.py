"""ROS 1 and ROS 2 bags."""

from mmkp_ros.datasets.readers.bags.clouds import bag_source
from mmkp_ros.datasets.readers.bags.reader import Bag
from mmkp_ros.datasets.readers.bags.writer import BagWriter

__all__ = ["Bag", "BagWriter", "bag_source"]
