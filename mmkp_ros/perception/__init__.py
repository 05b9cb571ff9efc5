"""From clouds to tracks, skeletons and events."""
