"""The rclpy nodes: the only part that imports ROS."""
