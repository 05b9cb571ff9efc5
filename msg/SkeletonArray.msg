# Everyone in one frame. An empty array means that nobody is there; a dead sensor sends nothing.
std_msgs/Header header
Skeleton[] skeletons
