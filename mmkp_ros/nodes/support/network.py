"""How far a rig's topics reach."""

import os

from mmkp_ros.core.resources import share_dir

_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_OWN_SETTINGS = (_PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI")


def dds_environment(private: bool) -> dict[str, str]:
    """The environment variables to set for a process before ROS starts in it."""
    profiles = share_dir() / "config" / "dds"
    if private:
        # The range only stops us from looking for other hosts; one that knows our address would still be served.
        discovery = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
        return discovery | {_PROFILE: str(profiles / "loopback.xml")}
    # Fast DDS as it comes takes seconds to notice a lost packet.
    return {} if any(map(os.environ.get, _OWN_SETTINGS)) else {_PROFILE: str(profiles / "lossy.xml")}


def stay_on_loopback() -> None:
    """For this process and its children, if called before ROS starts."""
    os.environ.update(dds_environment(private=True))
