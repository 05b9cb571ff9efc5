"""The JSON card that says what a model reads, what it gives and where it came from."""

from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import Field, field_validator, model_validator

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output, read_settings_text
from mmkp_ros.core.settings import Settings, unknown_name, validated
from mmkp_ros.perception.pose.encoders import encoder_names

CARD_FILE = "card.json"
NETWORK_FILE = "model.tflite"
WEIGHTS_FILE = "weights.npz"


class InputSettings(Settings):
    encoder: str
    points: int = Field(64, ge=1, le=4096)  # the most that a frame holds
    window: int = Field(1, ge=1, le=64)  # frames given at once, oldest first
    fusion_frames: int = Field(1, ge=1, le=64)  # frames fused into each of them
    align: bool = True  # fuse by ICP rather than by plain stacking
    coast: float = Field(0.0, ge=0, le=60)  # seconds for which the network runs on after a person's last points
    level: bool = False  # take out of the points' heights the error in the tilt that the person's walk shows

    @field_validator("encoder")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in encoder_names():
            raise ValueError(unknown_name("encoder", name, encoder_names()))
        return name


class Card(Settings):
    version: Literal[1] = 1
    name: str
    network: str
    joints: tuple[str, ...] = Field(min_length=1, max_length=256)
    inputs: InputSettings
    sha256: str  # of the network file, which LiteRT would run even if damaged
    sigma_scale: float = Field(1.0, gt=0)
    parameters: int = 0
    credit: tuple[str, ...] = ()
    training: dict[str, Any] = Field(default_factory=dict)
    history: tuple[dict[str, float], ...] = ()
    scores: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, card: Any) -> Any:
        """In release 0.1 `pointstream` named another network, which read another input."""
        match card:
            case {"network": "pointstream", "inputs": {"encoder": "points"}}:
                return card | {"network": "pointstream-v1"}
        return card


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    try:
        return validated(Card, orjson.loads(read_settings_text(path)), path)
    except orjson.JSONDecodeError as error:
        raise MmkpError(f"{path}: the model's card is damaged: {error}") from None


def write_card(card: Card, path: Path) -> None:
    path.write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def add_scores(folder: Path, **scores: Any) -> None:
    card = read_card(folder)
    with atomic_output(folder / CARD_FILE, overwrite=True) as draft:
        write_card(card.model_copy(update={"scores": card.scores | scores}), draft)
