"""The steps under `tf.function`."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import keras
import tensorflow as tf

from mmkp_ros.training.network import Labels, Network, Outputs, Tensor, summary

CLOCK, clock = "cpu_seconds", time.process_time


def training(
    network: Network, optimizer: keras.Optimizer, compiled: bool
) -> Callable[[], AbstractContextManager[Callable[..., Outputs]]]:
    """Gives what opens a run of steps. A step takes the learning rate, the inputs and the fields of `Labels`."""

    @tf.function(jit_compile=compiled, autograph=False)
    def update(inputs: tuple[Tensor, ...], *truth: Tensor) -> Outputs:
        labels = Labels(*truth)
        with tf.GradientTape() as tape:
            loss, outputs = network.fit_batch(inputs, labels)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return summary(loss, outputs, labels)

    def step(rate: float, *batch: Tensor) -> Outputs:
        optimizer.learning_rate = rate
        return update(*batch)

    return lambda: nullcontext(step)


def inference(network: Network) -> Callable[[tuple[Tensor, ...]], Outputs]:
    return tf.function(lambda inputs: network(inputs, training=False), autograph=False)
