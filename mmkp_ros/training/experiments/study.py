"""Training a model for a split, and scoring it on what the split left out."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.selection import Selection, select
from mmkp_ros.evaluation.trial import Trial, run_trial
from mmkp_ros.perception.card import InputSettings, read_card
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.tracking.tracker import TrackerSettings
from mmkp_ros.training.layout import joints_to_train
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.run import Split, checkpoint_path, prepare, train_model
from mmkp_ros.training.sequences import Sequence

REMARKS = 10  # on the progress of one model's training


@dataclass(frozen=True)
class Entrant:
    name: str  # of its folder and its row
    network: str
    preset: str | None
    recipe: Recipe

    @staticmethod
    def named(text: str) -> "Entrant":
        """From NETWORK or NETWORK:PRESET."""
        network, _, preset = text.lower().partition(":")
        return Entrant(text.lower(), network, preset or None, find_recipe(network, preset or None))


@dataclass
class Study:
    recordings: list[Recording]
    added: list[Recording]  # trained on, and never scored
    folder: Path
    epochs: int | None = None
    seed: int = 0
    say: Callable[[str], None] = lambda text: None
    _prepared: dict[tuple[InputSettings, float], list[Sequence]] = field(default_factory=dict, init=False)

    def tested(self, hold_out: str | None) -> Selection:
        """The subject who is held out, else the test part."""
        return select(self.recordings, None if hold_out else "test", hold_out)

    def trial(self, entrant: Entrant, hold_out: str | None = None, tracking: TrackerSettings | None = None) -> Trial:
        selection = self.tested(hold_out)
        if not any(recording.valid[selection.frames(recording)].any() for recording in self.recordings):
            raise MmkpError(f"nothing to score: {selection} has no labelled frame")
        model = self._model(entrant, Split(hold_out))
        self.say(f"{entrant.name}: scoring {selection}")
        return run_trial(model, self.recordings, selection, tracking=tracking)

    def _model(self, entrant: Entrant, split: Split) -> Model:
        schedule = replace(entrant.recipe.schedule, epochs=self.epochs or entrant.recipe.schedule.epochs)
        recipe, everyone = replace(entrant.recipe, schedule=schedule), self.recordings + self.added
        fold = f"without-{split.hold_out}" if split.hold_out else "time"
        folder = self.folder / _file_name(entrant.name) / _file_name(fold)
        credit = tuple(filter(None, dict.fromkeys(recording.credit for recording in everyone)))
        notes: dict[str, Any] = {"preset": entrant.preset, "frames_given": sum(map(len, everyone))}
        if folder.exists():
            card = read_card(folder)
            wanted = {"seed": self.seed, **asdict(split), **asdict(schedule), **notes}
            same = all(card.training.get(key) == value for key, value in wanted.items())
            if not same or (card.network, card.inputs, card.credit) != (entrant.network, recipe.inputs, credit):
                raise MmkpError(f"{folder}: was trained on other data or settings; pass another folder to --keep")
            return Model(folder)

        def report(epoch: dict[str, float]) -> None:
            if epoch["epoch"] % max(1, schedule.epochs // REMARKS) == 0:
                progress = f"epoch {epoch['epoch']:.0f}/{schedule.epochs}, MAE {100 * epoch['train_mae']:.2f} cm"
                self.say(f"{entrant.name}, {fold}: {progress}")

        names, key = joints_to_train(None, self.recordings), (recipe.inputs, recipe.tipped_share)
        if key not in self._prepared:
            self._prepared = {key: prepare(everyone, names, recipe, self.seed)}
        folder.parent.mkdir(parents=True, exist_ok=True)
        train_model(
            self._prepared[key],
            names,
            recipe,
            folder,
            network=entrant.network,
            split=split,
            credit=credit,
            seed=self.seed,
            resume=checkpoint_path(folder).exists(),
            on_epoch=report,
            **notes,
        )
        return Model(folder)


def _file_name(name: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in name)
