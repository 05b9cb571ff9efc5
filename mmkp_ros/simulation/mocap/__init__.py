"""Motion capture files, moved onto the Kinect's joints."""
