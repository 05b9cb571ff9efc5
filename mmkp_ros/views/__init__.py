"""Plots, animations and the browser view."""
