# Everyone in one frame whose steps are locked on to.
std_msgs/Header header
Gait[] gaits
