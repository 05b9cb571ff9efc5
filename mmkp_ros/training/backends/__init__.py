"""The compiled training and inference steps, for each Keras backend."""

from mmkp_ros.training import BACKEND

if BACKEND == "jax":
    from mmkp_ros.training.backends.on_jax import CLOCK, clock, inference, training
else:
    from mmkp_ros.training.backends.on_tensorflow import CLOCK, clock, inference, training

__all__ = ["CLOCK", "clock", "inference", "training"]
