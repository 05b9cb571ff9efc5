string FALL=fall
string ENTER=enter
string LEAVE=leave

std_msgs/Header header
string kind
# The person's id, as in skeletons.
uint32 id
# The zone entered or left. Empty for a fall.
string zone
