"""The labelled-dataset format and its importers."""
