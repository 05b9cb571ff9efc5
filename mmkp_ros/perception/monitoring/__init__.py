"""From skeletons to postures and events."""
