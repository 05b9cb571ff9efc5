"""Training a model for a split, and scoring it on what the split left out."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints
from mmkp_ros.evaluation.metrics import Scores, score
from mmkp_ros.evaluation.selection import Selection, select
from mmkp_ros.evaluation.tables import Table, behaviour_table, error_table
from mmkp_ros.evaluation.trial import Trial, run_trial
from mmkp_ros.perception.card import InputSettings, read_card
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import PipelineSettings
from mmkp_ros.training.method import Method
from mmkp_ros.training.run import Split, checkpoint_path, prepare, train_model
from mmkp_ros.training.sequences import Sequence

REMARKS = 10  # on the progress of one model's training


@dataclass
class Study:
    recordings: list[Recording]
    added: list[Recording]  # trained on, and never scored
    folder: Path
    epochs: int | None = None
    seed: int = 0
    say: Callable[[str], None] = lambda text: None
    _prepared: dict[tuple[InputSettings, float], list[Sequence]] = field(default_factory=dict, init=False)

    def compare(
        self, networks: list[str], by_time: bool = True, by_subject: bool = True
    ) -> tuple[dict[str, dict[str, Scores]], list[Table]]:
        """Networks side by side: on the data's own split, and on people whom they have not seen."""
        methods = [Method.named(network) for network in networks]
        subjects = sorted({recording.subject for recording in self.recordings if recording.valid.any()})
        if by_subject and len(subjects) < 2:
            raise MmkpError("leaving a subject out takes at least two subjects; pass --only time")
        timed = {method.name: score(self.trial(method)) for method in methods if by_time}
        unseen = {m.name: score(Trial.joined([self.trial(m, who) for who in subjects])) for m in methods if by_subject}
        tables = _tables("Time split", timed) if timed else []
        if unseen:
            rows = [(name, *(errors.mae for errors in scores.by_subject.values())) for name, scores in unseen.items()]
            tables += [*_tables("Each subject left out", unseen), Table("MAE in cm by subject", ("", *subjects), rows)]
        return {"time": timed, "subjects": unseen}, tables

    def tested(self, hold_out: str | None) -> Selection:
        """The subject who is held out, else the test part."""
        return select(self.recordings, None if hold_out else "test", hold_out)

    def trial(self, method: Method, hold_out: str | None = None, settings: PipelineSettings | None = None) -> Trial:
        selection = self.tested(hold_out)
        if not any(recording.valid[selection.frames(recording)].any() for recording in self.recordings):
            raise MmkpError(f"nothing to score: {selection} has no labelled frame")
        model = self._model(method, Split(hold_out))
        self.say(f"{method.name}: scoring {selection}")
        return run_trial(model, self.recordings, selection, settings=settings)

    def _model(self, method: Method, split: Split) -> Model:
        recipe, everyone = method.scheduled(epochs=self.epochs).recipe, self.recordings + self.added
        schedule = recipe.schedule
        fold = f"without-{split.hold_out}" if split.hold_out else "time"
        folder = self.folder / _file_name(method.name) / _file_name(fold)
        credit = tuple(filter(None, dict.fromkeys(recording.credit for recording in everyone)))
        notes: dict[str, Any] = {"preset": method.preset, "frames_given": sum(map(len, everyone))}
        if folder.exists():
            card = read_card(folder)
            wanted = {"seed": self.seed, **asdict(split), **asdict(schedule), **notes}
            same = all(card.training.get(key) == value for key, value in wanted.items())
            if not same or (card.network, card.inputs, card.credit) != (method.network, recipe.inputs, credit):
                raise MmkpError(f"{folder}: was trained on other data or settings; pass another folder to --keep")
            return Model(folder)

        def report(epoch: dict[str, float]) -> None:
            if epoch["epoch"] % max(1, schedule.epochs // REMARKS) == 0:
                progress = f"epoch {epoch['epoch']:.0f}/{schedule.epochs}, MAE {100 * epoch['train_mae']:.2f} cm"
                self.say(f"{method.name}, {fold}: {progress}")

        names, key = joint_layout(None, labelled_joints(self.recordings)), (recipe.inputs, recipe.tipped_share)
        if key not in self._prepared:
            self._prepared = {key: prepare(everyone, names, recipe, self.seed)}
        folder.parent.mkdir(parents=True, exist_ok=True)
        train_model(
            self._prepared[key],
            names,
            recipe,
            folder,
            network=method.network,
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


def _tables(title: str, scores: dict[str, Scores]) -> list[Table]:
    any_one = next(iter(scores.values()))
    errors = {name: result.errors for name, result in scores.items()} | any_one.baselines
    return [error_table(f"{title}: error in cm over {any_one.frames} frames", "", errors), behaviour_table(scores)]
