"""Experiments that train and score several models: one file for each table of the docs."""
