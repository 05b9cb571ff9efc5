"""Calibration formats. Each reader raises KeyError for what is missing and ValueError for what is wrong."""
