"""Calibration, and 3D keypoints from two cameras."""
