# One person. The three arrays are parallel.
uint32 id
string[] joint_names
geometry_msgs/Point[] positions
# Standard deviation of any one coordinate of each joint, in metres. Empty where the source has none.
float32[] sigmas
# standing, walking, sitting, lying or unknown. Empty where the source has none.
string posture
