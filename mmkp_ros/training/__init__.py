"""Keras networks, fitting and export: the only part that imports TensorFlow."""
