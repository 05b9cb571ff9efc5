string name
# Whether its clouds are arriving.
bool alive
