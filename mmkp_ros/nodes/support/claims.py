"""One publisher for each of a rig's topics, since two rigs that share a topic corrupt each other's tracks.

DDS takes seconds to find another process, and to forget a killed one. A claim is therefore a Unix socket in Linux's
abstract namespace: it is seen at once, and goes with its process.
"""

import hashlib
import socket

from rclpy.node import Node

from mmkp_ros.core.errors import MmkpError

_HOST_BYTES = 4  # with which Fast DDS begins the id of every publisher on one computer
_held: dict[tuple[int, str], socket.socket] = {}


def claim(domain: int, topic: str) -> None:
    """Hold the absolute `topic` for this process, or refuse."""
    if (domain, topic) not in _held:
        if not (lock := _lock(domain, topic)):
            raise MmkpError(
                f"another rig on this computer already publishes {topic}; stop it, or give this one a --namespace"
            )
        _held[domain, topic] = lock


def release(domain: int, topic: str) -> None:
    if lock := _held.pop((domain, topic), None):
        lock.close()


def is_claimed(domain: int, topic: str) -> bool:
    if lock := _lock(domain, topic):
        lock.close()
    return not lock


def publishers_of(node: Node, topic: str) -> list[str]:
    """The nodes' names. A killed node that DDS has not yet forgotten counts as one with its successor."""
    ours = is_claimed(node.context.get_domain_id(), topic)
    found = {
        (f"{info.node_namespace.rstrip('/')}/{info.node_name}", *info.endpoint_gid[: _HOST_BYTES if ours else None])
        for info in node.get_publishers_info_by_topic(topic)
        if info.node_name != "_NODE_NAME_UNKNOWN_"  # for a moment after it is found
    }
    return sorted(name for name, *_ in found)


def _lock(domain: int, topic: str) -> socket.socket | None:
    lock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        lock.bind(f"\0mmkp_ros/{domain}/{hashlib.sha256(topic.encode()).hexdigest()}")
    except OSError:
        lock.close()
        return None
    return lock
