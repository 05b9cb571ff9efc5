"""The least that rclpy nodes can do: pass a cloud from a serial port over as many hops as ours, untouched.

Run as a module, with the port, a namespace and `default` or `events` for the executor.
"""

import array
import sys
import threading
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2, PointField

TOPICS = ("first", "second", "last")
DEPTH = 10
_FIELDS = [
    PointField(name=name, offset=4 * column, datatype=PointField.FLOAT32, count=1)
    for column, name in enumerate(("x", "y", "z", "velocity", "intensity"))
]


def framed(points: bytes) -> bytes:
    return len(points).to_bytes(4, "little") + points


def _read(port: str, publisher: Publisher) -> None:
    with Path(port).open("rb") as serial:
        while prefix := serial.read(4):
            size = int.from_bytes(prefix, "little")
            data = array.array("B", serial.read(size))
            publisher.publish(PointCloud2(height=1, width=size // 20, fields=_FIELDS, point_step=20, data=data))


def main(port: str, namespace: str, kind: str) -> None:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    executor = EventsExecutor() if kind == "events" else SingleThreadedExecutor()
    nodes = [rclpy.create_node(topic, namespace=namespace) for topic in TOPICS]
    publishers = [node.create_publisher(PointCloud2, node.get_name(), DEPTH) for node in nodes]
    for node, heard, publisher in zip(nodes[1:], TOPICS, publishers[1:], strict=False):
        node.create_subscription(PointCloud2, heard, publisher.publish, DEPTH)
        executor.add_node(node)
    threading.Thread(target=_read, args=(port, publishers[0]), daemon=True).start()
    while True:
        executor.spin_once(timeout_sec=60)


if __name__ == "__main__":
    main(*sys.argv[1:])
