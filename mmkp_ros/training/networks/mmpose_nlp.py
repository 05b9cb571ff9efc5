"""mmPose-NLP: frames of voxel tokens go through two GRUs, and an attention decoder names one voxel a joint."""

from dataclasses import replace
from functools import partial

from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.encoders.voxels import PADDING
from mmkp_ros.training.augmentation import OTHER_PEOPLE
from mmkp_ros.training.network import Labels, Network, Outputs, Tensor, masked_mean
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence
from mmkp_ros.training.vocabulary import FactorisedVoxels, VoxelTable, token_at

START = PADDING  # the decoder always takes one step a joint, so it needs no token for the end


class Attention(layers.Layer):
    """Bahdanau's: a mean of the encoder's states, weighted by how well each suits the decoder's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.key = layers.Dense(width)
        self.query = layers.Dense(width, use_bias=False)
        self.align = layers.Dense(1, use_bias=False)

    def call(self, state: Tensor, keys: Tensor, memory: Tensor) -> Tensor:
        weights = ops.softmax(self.align(ops.tanh(keys + self.query(state)[:, None]))[..., 0])
        return (weights[:, None] @ memory)[:, 0]


class MmPoseNLP(Network):
    def __init__(
        self,
        names: tuple[str, ...],
        sequences: list[Sequence],
        vocabulary: type[VoxelTable | FactorisedVoxels] = VoxelTable,
        embedding: int = 50,
        encoder: tuple[int, int] = (1024, 512),
        attention: int = 512,
        teacher_forcing: bool = True,
    ) -> None:
        super().__init__()
        self.joint_count, self.teacher_forcing = len(names), teacher_forcing
        self.vocabulary = vocabulary(sequences, embedding)
        self.encoders = [layers.GRU(units, return_sequences=True, unroll=True) for units in encoder]
        self.decoder = layers.GRUCell(encoder[-1])
        self.attention = Attention(attention)
        self.transform = layers.Dense(encoder[-1], "relu")

    def build(self, input_shape: object) -> None:
        """The first call builds the layers. Keras's own attempt warns of the vocabulary, which is never called."""

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        return self._translate(inputs[0])

    def fit_batch(self, inputs: tuple[Tensor, ...], labels: Labels) -> tuple[Tensor, Outputs]:
        joints, valid = labels.joints[:, -1], labels.valid[:, -1]
        outputs = self._translate(
            inputs[0], token_at(joints) * ops.cast(valid, "int32") if self.teacher_forcing else None
        )
        return masked_mean(self.vocabulary.loss(outputs["logits"], joints)[:, None, :, None], labels), outputs

    def _translate(self, tokens: Tensor, targets: Tensor | None = None) -> Outputs:
        """The decoder is fed its own last answer, or the true one if `targets` holds the joints' tokens."""
        memory = self.vocabulary.read_frames(tokens)
        for encoder in self.encoders:
            memory = encoder(memory)
        keys, state = self.attention.key(memory), memory[:, -1]
        token = ops.full(tokens.shape[:1], START, "int32")
        answers = []
        for joint in range(self.joint_count):
            state, _ = self.decoder(self.vocabulary.read_joint(token, joint), [state])
            features = self.transform(ops.concatenate([self.attention(state, keys, memory), state], axis=-1))
            answers.append(self.vocabulary.predict_joint(features, joint))
            token = token_at(answers[-1][1]) if targets is None else targets[:, joint]
        logits, joints = (ops.stack(values, axis=1) for values in zip(*answers, strict=True))
        return {"joints": joints[:, None], "logits": logits}


_PAPER = Recipe(
    build=MmPoseNLP,
    inputs=InputSettings(encoder="voxels", points=90, window=8),
    schedule=Schedule(epochs=240, batch=128, decay="cosine"),  # each frame is a label once in 8 epochs
)
RECIPES = {
    "small": replace(
        _PAPER,
        build=partial(
            MmPoseNLP, vocabulary=FactorisedVoxels, embedding=32, encoder=(96, 64), attention=16, teacher_forcing=False
        ),
        schedule=Schedule(epochs=30, batch=64, learning_rate=6e-3, decay="cosine", weight_decay=0.02),
        augmentation=OTHER_PEOPLE,
    ),
    "paper": _PAPER,
}
