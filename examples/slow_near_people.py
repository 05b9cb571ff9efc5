"""Passes `cmd_vel_in` on to `cmd_vel`, slower the nearer a person stands to a radar that rides on the robot.

    python3 examples/slow_near_people.py

An example of reading `skeletons`, and no safety function.
"""

import math
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from mmkp_ros.msg import SkeletonArray

STOP_WITHIN, SLOW_WITHIN = 0.8, 2.5  # metres from the origin of `rig`
DEAD_AFTER = 0.5  # seconds


class SlowNearPeople(Node):
    def __init__(self, node_name: str = "slow_near_people", **options: object) -> None:
        super().__init__(node_name, **options)
        self._share, self._heard = 0.0, -math.inf
        self._drive = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(SkeletonArray, "skeletons", self._on_skeletons, 1)
        self.create_subscription(Twist, "cmd_vel_in", self._on_command, 1)

    def _on_skeletons(self, message: SkeletonArray) -> None:
        distances = (math.hypot(joint.x, joint.y) for person in message.skeletons for joint in person.positions)
        nearest = min(distances, default=math.inf)
        self._share = min(max((nearest - STOP_WITHIN) / (SLOW_WITHIN - STOP_WITHIN), 0.0), 1.0)
        self._heard = time.monotonic()

    def _on_command(self, command: Twist) -> None:
        # An empty array means that nobody is there. Silence means that the radar is blind, so stop.
        share = self._share if time.monotonic() - self._heard < DEAD_AFTER else 0.0
        for vector in (command.linear, command.angular):
            vector.x, vector.y, vector.z = share * vector.x, share * vector.y, share * vector.z
        self._drive.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(SlowNearPeople())
