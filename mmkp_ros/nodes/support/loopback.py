"""Keeping the topics on this computer."""

import os

from mmkp_ros.core.resources import share_dir


def stay_on_loopback() -> None:
    """For this process and its children, if called before ROS starts."""
    for peers in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(peers, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # The range only stops us from looking for other hosts; one that knows our address would still be served.
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(share_dir() / "config" / "dds" / "loopback.xml")
