# A radar frame with the stereo skeleton of the same instant. The header is the radar frame's.
std_msgs/Header header
sensor_msgs/PointCloud2 cloud
SkeletonArray stereo
