"""Where each radar stands, and its clouds in `rig`."""
