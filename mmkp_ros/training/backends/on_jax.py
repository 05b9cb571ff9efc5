"""The steps under `jax.jit`, which is for a GPU."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import jax
import keras
import numpy as np

from mmkp_ros.training.network import Labels, Network, Outputs, Tensor, summary

CLOCK, clock = "wall_seconds", time.monotonic

Values = list[Tensor]


def training(
    network: Network, optimizer: keras.Optimizer, compiled: bool
) -> Callable[[], AbstractContextManager[Callable[..., Outputs]]]:
    """As for TensorFlow, but always compiled. The variables get their new values when a run of steps ends."""
    groups = trained, others, moments = (
        network.trainable_variables,
        network.non_trainable_variables,
        optimizer.variables,
    )

    def forward(weights: Values, rest: Values, inputs: tuple[Tensor, ...], labels: Labels) -> tuple[Tensor, Tensor]:
        with keras.StatelessScope(list(zip(trained + others, weights + rest, strict=True))) as scope:
            loss, outputs = network.fit_batch(inputs, labels)
        return loss, ([scope.get_current_value(variable) for variable in others], summary(loss, outputs, labels))

    @jax.jit
    def update(values: list[Values], rate: float, inputs: tuple[Tensor, ...], *truth: Tensor) -> tuple[Tensor, Outputs]:
        weights, rest, state = values
        gradients, (rest, outputs) = jax.grad(forward, has_aux=True)(weights, rest, inputs, Labels(*truth))
        state = [rate if each.name == "learning_rate" else value for each, value in zip(moments, state, strict=True)]
        weights, state = optimizer.stateless_apply(state, gradients, weights)
        return [weights, rest, state], outputs

    @contextmanager
    def steps() -> Iterator[Callable[..., Outputs]]:
        values = [[variable.value for variable in group] for group in groups]

        def step(rate: float, *batch: Tensor) -> Outputs:
            values[:], outputs = update(values, np.float32(rate), *batch)
            return outputs

        yield step
        for group, new in zip(groups, values, strict=True):
            for variable, value in zip(group, new, strict=True):
                variable.assign(value)

    return steps


def stateless(network: Network, method: Callable[..., Outputs]) -> Callable[[Values, tuple[Tensor, ...]], Outputs]:
    """`method`, compiled, with the values of the network's variables as its first argument."""

    @jax.jit
    def call(values: Values, inputs: tuple[Tensor, ...]) -> Outputs:
        with keras.StatelessScope(list(zip(network.variables, values, strict=True))):
            return method(inputs)

    return call


def inference(network: Network) -> Callable[[tuple[Tensor, ...]], Outputs]:
    call = stateless(network, lambda inputs: network(inputs, training=False))
    return lambda inputs: call([variable.value for variable in network.variables], inputs)
