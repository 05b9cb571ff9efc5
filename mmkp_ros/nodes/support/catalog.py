from mmkp_ros.nodes import node_class  # noqa: F401
