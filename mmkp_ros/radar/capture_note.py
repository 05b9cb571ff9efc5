from mmkp_ros.radar.capture import known_rate as known_rate
