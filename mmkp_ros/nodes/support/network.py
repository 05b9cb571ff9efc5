"""How far a rig's topics reach."""

import os

from mmkp_ros.core.resources import share_dir
from mmkp_ros.nodes.support.loopback import stay_on_loopback

_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_OWN_SETTINGS = (_PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI")


def set_up_network(private: bool) -> bool:
    """For this process and its children, before ROS starts. True if nothing shields the topics from the network."""
    if private:
        stay_on_loopback()
    as_it_comes = not any(map(os.environ.get, _OWN_SETTINGS))
    if as_it_comes:
        # Fast DDS as it comes takes seconds to notice a lost packet.
        os.environ[_PROFILE] = str(share_dir() / "config" / "dds" / "lossy.xml")
    return as_it_comes and os.environ.get("ROS_SECURITY_ENABLE") != "true"
