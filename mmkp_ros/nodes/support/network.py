"""How far a rig's topics reach."""

import os

from mmkp_ros.core.hints import release
from mmkp_ros.core.resources import share_dir

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # of Fast DDS 2 and of 3
_FAST_DDS_3 = release("rclpy") >= (9,)  # Kilted brought both
_PEERS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def dds_environment(private: bool) -> dict[str, str]:
    """The environment variables to set for a process before ROS starts in it."""
    if private:
        # The range only stops us from looking for other hosts; one that knows our address would still be served.
        return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} | dict.fromkeys(_PEERS, "") | _profile("loopback.xml")
    if any(map(os.environ.get, _PROFILES)):
        return {}
    # Fast DDS as it comes takes seconds to notice a lost packet.
    return _profile("lossy-fastdds3.xml" if _FAST_DDS_3 else "lossy.xml")


def reach(private: bool, how_to_open: str) -> str:
    """The start-up line, from the environment as the user left it."""
    if not private:
        return "Open to the network: other computers can read the topics and set parameters."
    if "fastrtps" not in (middleware := os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return f"Only partly private: {middleware} looks for no other computer, but may answer one (docs/security.md)."
    ours = ("", *dds_environment(private).values())
    unused = [name for name in (*_PROFILES, *_PEERS) if os.environ.get(name, "") not in ours]
    note = f" Not used: {', '.join(unused)}." if unused else ""
    return f"Private: the topics stay on this computer; {how_to_open} opens them to the network.{note}"


def stay_on_loopback() -> None:
    """For this process and its children, if called before ROS starts."""
    os.environ.update(dds_environment(private=True))


def _profile(name: str) -> dict[str, str]:
    path, (old, new) = str(share_dir() / "config" / "dds" / name), _PROFILES
    return {old: "" if _FAST_DDS_3 else path, new: path}  # Kilted warns of the old variable
