from mmkp_ros.radar.stream import Finding, Level

__all__ = ["Finding", "Level"]
