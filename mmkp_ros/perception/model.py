"""A trained network, run by LiteRT."""

import hashlib
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.litert import open_interpreter
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.perception.card import CARD_FILE, NETWORK_FILE, read_card
from mmkp_ros.perception.pose.encoders import find_encoder
from mmkp_ros.perception.pose.features import CONTEXT_WIDTH, POINT_WIDTH

DEFAULT_MODEL = "pointstream"
SHIPPED = Path(__file__).parents[1] / "models"
MAX_NETWORK_BYTES = 512 << 20


class Model:
    """Holds no state of a person: that goes in and out of `run`, so one model serves everyone."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card = read_card(folder)
        self.encode = find_encoder(self.card.inputs.encoder)
        path = folder / NETWORK_FILE
        try:
            self._open(_read_network(path, self.card.sha256))
            self._try_out()
        except (ValueError, RuntimeError, KeyError) as error:
            raise MmkpError(f"{path}: is no network that fits its card: {' '.join(str(error).split())}") from None

    def run(self, inputs: tuple[Array, ...], state: Array | None) -> dict[str, Array]:
        """`joints`, and `sigma` and `state` if the network has them, from one encoded window with its batch axis."""
        for index, values in zip(self._inputs, inputs if state is None else (*inputs, state), strict=True):
            self._interpreter.set_tensor(index, values)
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}

    def _open(self, network: bytes) -> None:
        self._interpreter = open_interpreter(network)
        signature = self._interpreter.get_signature_runner()
        inputs = signature.get_input_details()
        self._inputs = [inputs[name]["index"] for name in sorted(inputs)]
        self._outputs = {name: details["index"] for name, details in signature.get_output_details().items()}
        self.first_state = np.zeros(inputs["state"]["shape"], np.float32) if "state" in inputs else None

    def _try_out(self) -> None:
        settings = self.card.inputs
        points = np.ones((1, settings.window, settings.points, POINT_WIDTH), np.float32)
        context = np.ones((1, settings.window, CONTEXT_WIDTH), np.float32)
        joints = self.run(self.encode(points, context), self.first_state)["joints"]
        if joints.shape != (1, len(self.card.joints), 3) or not np.isfinite(joints).all():
            raise ValueError(f"it does not give {len(self.card.joints)} finite joints")


def shipped_models() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD_FILE}"))


def model_folder(name_or_path: str | Path | None) -> Path:
    """A shipped name wins over a folder of that name, which `./name` reaches."""
    name = str(name_or_path or DEFAULT_MODEL)
    if not isinstance(name_or_path, Path) and name.lower() in shipped_models():
        return SHIPPED / name.lower()
    path = Path(name).expanduser()
    if not path.exists():
        raise MmkpError(f"{name}: no such folder, and an {unknown_name('model', name, shipped_models())}")
    folder = path.parent if path.name in (CARD_FILE, NETWORK_FILE) else path
    if not (folder / CARD_FILE).is_file():
        raise MmkpError(f"{name}: not a model, which is a folder that holds {CARD_FILE} and {NETWORK_FILE}")
    return folder


def load_model(name_or_path: str | Path | None = None) -> Model:
    try:
        return Model(model_folder(name_or_path))
    except OSError as error:
        raise MmkpError(f"{error.filename}: cannot read the model: {error.strerror}") from None


def _read_network(path: Path, sha256: str) -> bytes:
    if path.stat().st_size > MAX_NETWORK_BYTES:
        raise MmkpError(f"{path}: larger than the limit of {MAX_NETWORK_BYTES >> 20} MB for a network")
    network = path.read_bytes()
    if hashlib.sha256(network).hexdigest() != sha256:
        raise MmkpError(f"{path}: the model is damaged: its checksum is not the one in {CARD_FILE}")
    return network
