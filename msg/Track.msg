# One followed person.
uint32 id
geometry_msgs/Point position
geometry_msgs/Vector3 velocity
# Where the radar that sees the person stands.
geometry_msgs/Point sensor
# Seconds since the person last gave points.
float64 unseen
# This frame's points, five numbers each: x, y, z, velocity and SNR in dB. NaN where the sensor lacks one.
float32[] points
# Of `rig` in a frame that is fixed to the ground. It is level, and the identity on a rig that stands still.
geometry_msgs/Pose rig_pose
