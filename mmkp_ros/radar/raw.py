from mmkp_ros.radar.capture import CaptureWriter
from mmkp_ros.radar.capture import replay as replay

RawWriter = CaptureWriter
