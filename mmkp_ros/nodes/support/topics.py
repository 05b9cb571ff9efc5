"""Topics that more than one part must agree on."""

from mmkp_ros.core.rig import Radar, Rig

CLOUD, SKELETONS = "sensor_msgs/msg/PointCloud2", "mmkp_ros/msg/SkeletonArray"
IMAGES = ("stereo/left/image_raw/compressed", "stereo/right/image_raw/compressed")
LATCHED_TOPICS = ("rig", "simulated", "/tf_static")


def points_topic(radar: Radar) -> str:
    return radar.topic or f"{radar.name}/points"


def obstacle_topic(name: str) -> str:
    """Where a radar node says why its clouds cannot give pose, which an empty cloud cannot show."""
    return f"{name}/obstacle"


def recorded_topics(rig: Rig, images: bool) -> dict[str, str]:
    """What a bag needs to be replayed and to become a dataset, with each topic's type."""
    return {
        **{points_topic(radar): CLOUD for radar in rig.radars},
        "stereo/skeletons": SKELETONS,
        "skeletons": SKELETONS,
        "events": "mmkp_ros/msg/Event",
        "rig": "std_msgs/msg/String",
        "simulated": "std_msgs/msg/String",
        "/tf_static": "tf2_msgs/msg/TFMessage",
        "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
        **dict.fromkeys(IMAGES if images else (), "sensor_msgs/msg/CompressedImage"),
    }
