string FALL=fall
string DOWN=down
string UP=up
string ENTER=enter
string LEAVE=leave

std_msgs/Header header
string kind
# The person's id, as in skeletons. An `up` has the id of the `fall` or `down` that it ends.
uint32 id
# The zone entered or left. For other kinds, the zone that the person is in, if any.
string zone
# Of the person's hips.
geometry_msgs/Point position
