"""From tracks to skeletons."""
