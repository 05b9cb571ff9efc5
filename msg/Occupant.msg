# One person in the room.
uint32 id
# Of the hips.
geometry_msgs/Point position
string posture
string[] zones
# Seconds since the person last gave points.
float64 unseen
# False for somebody who is down and has no skeleton any more. The id is then the last that they had.
bool tracked
# True from a `fall` or `down` event until `up`.
bool down
# While down: whether they fell, and when they reached the floor.
bool fell
builtin_interfaces/Time down_since
