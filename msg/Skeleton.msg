# One person. The three arrays are parallel.
uint32 id
string[] joint_names
geometry_msgs/Point[] positions
# Standard deviation of any one coordinate of each joint, in metres. Empty where the source has none.
float32[] sigmas
# standing, walking, sitting, lying or unknown. Empty where the source has none.
string posture
# Over the ground, in m/s. NaN where the source has none.
geometry_msgs/Vector3 velocity
# Seconds since the person last gave points. Until they do again, the joints and the posture are held.
float64 unseen
# Empty unless the person's steps are locked on to.
Gait[<=1] gait
# Metres above the floor, judged from the points as well as the joints. 0 where the source has none.
float64 shoulder_height
