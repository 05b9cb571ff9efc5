"""A user's program on some host: prints what it finds, a JSON line each."""

import json
import time
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException

from mmkp_ros.msg import SkeletonArray


def show(message):
    people = [[[point.x, point.y, point.z] for point in person.positions] for person in message.skeletons]
    stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
    print(json.dumps({"stamp": stamp, "arrival": time.time(), "people": people}), flush=True)


with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.init()
    node = rclpy.create_node("listener")
    node.create_subscription(SkeletonArray, "skeletons", show, 1000)
    rclpy.spin(node)
