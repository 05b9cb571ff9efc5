"""A network that JAX has trained, in the live pipeline. Only TensorFlow could export it."""

import jax
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.card import Card
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pose.encoders import find_encoder
from mmkp_ros.training.backends.on_jax import stateless
from mmkp_ros.training.fitting import Trainer

# On a shared GPU each frame waits its turn, so up to this size a network is quicker on the CPU.
CPU_PARAMETERS = 5_000_000


class JaxModel(Model):
    """Gives what its export would, from the same rounded weights."""

    def __init__(self, trainer: Trainer, name: str) -> None:
        network, recipe = trainer.network, trainer.recipe
        self.card = Card(
            name=name,
            network=name,
            joints=trainer.names,
            inputs=recipe.inputs,
            sha256="",
            sigma_scale=recipe.sigma_scale,
            history=tuple(trainer.history),
        )
        self.encode = find_encoder(recipe.inputs.encoder)
        self.first_state = np.zeros((1, network.state_width), np.float32) if network.state_width else None
        network.set_weights(trainer.half_precision_weights())
        device = jax.devices("cpu" if network.count_params() < CPU_PARAMETERS else None)[0]
        self._values = jax.device_put([variable.value for variable in network.variables], device)
        self._step = stateless(network, network.live_step)

    def run(self, inputs: tuple[Array, ...], state: Array | None) -> dict[str, Array]:
        return jax.device_get(self._step(self._values, inputs if state is None else (*inputs, state)))
