"""Readers of what users record."""
