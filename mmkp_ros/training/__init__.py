"""Keras networks, fitting and export: the only part that imports TensorFlow or JAX."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The first of several jobs would otherwise take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Set for Keras too, which would otherwise follow ~/.keras/keras.json.
BACKEND = os.environ["KERAS_BACKEND"] = "jax" if os.environ.get("KERAS_BACKEND") == "jax" else "tensorflow"
