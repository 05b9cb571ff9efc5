"""Human pose from millimetre-wave radar, for ROS 2."""

import pkgutil

# The generated `mmkp_ros.msg` is installed apart from the source tree.
__path__ = pkgutil.extend_path(__path__, __name__)
