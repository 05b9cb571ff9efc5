"""The `mmkp` command."""
