# Everyone followed in one radar frame, also those who gave no points.
std_msgs/Header header
Track[] tracks
