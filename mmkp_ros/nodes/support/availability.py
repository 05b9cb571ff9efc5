from mmkp_ros.nodes import require_ros  # noqa: F401
