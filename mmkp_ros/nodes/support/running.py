from mmkp_ros.nodes.support.plan import add_nodes  # noqa: F401
