from mmkp_ros.nodes.support.process import Stop, stop_requests  # noqa: F401
