"""How far a rig's topics reach."""

import os

from mmkp_ros.core.resources import share_dir

# Fast DDS 2 (Jazzy) and 3 (Kilted) read different variables, and spell some of a profile's tags differently.
_PROFILE_2, _PROFILE_3 = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_PROFILES = (_PROFILE_2, _PROFILE_3)
_PEERS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def dds_environment(private: bool) -> dict[str, str]:
    """The environment variables to set for a process before ROS starts in it."""
    folder = share_dir() / "config" / "dds"
    if private:
        # The range only stops us from looking for other hosts; one that knows our address would still be served.
        profiles = dict.fromkeys(_PROFILES, str(folder / "loopback.xml"))
        return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} | dict.fromkeys(_PEERS, "") | profiles
    if any(map(os.environ.get, _PROFILES)):
        return {}
    # Fast DDS as it comes takes seconds to notice a lost packet.
    return {_PROFILE_2: str(folder / "lossy.xml"), _PROFILE_3: str(folder / "lossy-fastdds3.xml")}


def reach(private: bool, how_to_open: str) -> str:
    """The start-up line, from the environment as the user left it."""
    if not private:
        return "Open to the network: other computers can read the topics and set parameters."
    if "fastrtps" not in (middleware := os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return f"Only partly private: {middleware} looks for no other computer, but may answer one (docs/security.md)."
    unused = [name for name, ours in dds_environment(True).items() if os.environ.get(name, ours) not in ("", ours)]
    note = f" Not used: {', '.join(unused)}." if set(unused) & {*_PROFILES, *_PEERS} else ""
    return f"Private: the topics stay on this computer; {how_to_open} opens them to the network.{note}"


def stay_on_loopback() -> None:
    """For this process and its children, if called before ROS starts."""
    os.environ.update(dds_environment(private=True))
