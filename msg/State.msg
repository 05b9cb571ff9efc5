# The room as it is now. Sent at each change and once a second, stamped with the time of sending.
std_msgs/Header header
Occupant[] people
RadarStatus[] radars
# Whether skeletons are arriving. If not, `people` is the last that was known.
bool watching
