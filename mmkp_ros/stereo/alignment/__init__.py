"""Where the camera stands against the radar, and by how much the radar is late."""
