from mmkp_ros.nodes.support.network import stay_on_loopback  # noqa: F401
