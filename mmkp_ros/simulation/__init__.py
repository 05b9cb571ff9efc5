"""Simulated bodies, rooms, radars and boards."""
