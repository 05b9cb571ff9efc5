"""Training a model for a split, and scoring it on what the split left out."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints
from mmkp_ros.evaluation.metrics import Scores, score
from mmkp_ros.evaluation.selection import Selection, outline, select
from mmkp_ros.evaluation.tables import Table, behaviour_table, error_table
from mmkp_ros.evaluation.trial import Trial, run_trial
from mmkp_ros.perception.card import InputSettings, add_scores, read_card
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import PipelineSettings
from mmkp_ros.training.fitting import describe
from mmkp_ros.training.method import Method
from mmkp_ros.training.run import Split, checkpoint_path, export_hint, prepare, train_model
from mmkp_ros.training.sequences import Sequence

REMARKS = 10  # on the progress of one model's training


class NotExported(MmkpError):
    """A run under JAX has ended, and waits for TensorFlow."""


@dataclass
class Study:
    recordings: list[Recording]
    added: list[Recording]  # trained on, and never scored
    folder: Path
    epochs: int | None = None
    seed: int = 0
    say: Callable[[str], None] = lambda text: None
    minutes: float | None = None  # of CPU for each run's epochs, if its recipe would take longer
    name: str = ""
    _prepared: dict[tuple[InputSettings, float], list[Sequence]] = field(default_factory=dict, init=False)

    def compare(
        self, networks: list[str], by_time: bool = True, by_subject: bool = True
    ) -> tuple[dict[str, dict[str, Scores]], list[Table]]:
        """Networks side by side: on the data's own split, and on people whom they have not seen."""
        methods = [Method.named(network) for network in networks]
        subjects = self._subjects() if by_subject else []
        timed = {method.name: score(self.trial(method)) for method in methods if by_time}
        unseen = {m.name: score(Trial.joined([self.trial(m, who) for who in subjects])) for m in methods if by_subject}
        tables = _tables("Time split", timed) if timed else []
        if unseen:
            rows = [(name, *(errors.mae for errors in scores.by_subject.values())) for name, scores in unseen.items()]
            tables += [*_tables("Each subject left out", unseen), Table("MAE in cm by subject", ("", *subjects), rows)]
        return {"time": timed, "subjects": unseen}, tables

    def folds(self) -> list[str | None]:
        """Who is left out of each run. None stands for the data's own split, if that tests on other people."""
        tested = {r.subject for r in self.recordings if len(r.frames_in("test"))}
        known = {r.subject for r in self.recordings if len(r.frames_in("test")) < len(r)}
        return [None] if tested and not tested & known else [*self._subjects()]

    def tested(self, hold_out: str | None) -> Selection:
        """The subject who is held out, else the test part."""
        return select([outline([recording]) for recording in self.recordings], None if hold_out else "test", hold_out)

    def trial(self, method: Method, hold_out: str | None = None, settings: PipelineSettings | None = None) -> Trial:
        return self._trial(method, hold_out, self.seed, settings)

    def result(self, method: Method, hold_out: str | None, seed: int, train: bool = True) -> dict[str, Any] | None:
        """One run's scores and cost, which its model's card keeps."""
        folder = self._folder(method, hold_out, seed)
        if not (train or folder.exists()):
            return None
        try:
            card = self._model(method, Split(hold_out), seed).card
        except NotExported as error:
            self.say(str(error))
            return None
        if "benchmark" not in card.scores:
            add_scores(folder, benchmark=asdict(score(self._trial(method, hold_out, seed))))
        cpu, wall = (sum(each.get(key, 0) for each in card.history) / 60 for key in ("cpu_seconds", "wall_seconds"))
        scores = read_card(folder).scores["benchmark"]
        costs = {"epochs": len(card.history), "cpu_minutes": cpu, "wall_minutes": wall}
        return {**costs, "history": card.history, "scores": scores}

    def _subjects(self) -> list[str]:
        if len(subjects := sorted({r.subject for r in self.recordings if r.valid.any()})) < 2:
            raise MmkpError(f"{self.name}: leaving a subject out takes at least two subjects")
        return subjects

    def _trial(
        self, method: Method, hold_out: str | None, seed: int, settings: PipelineSettings | None = None
    ) -> Trial:
        selection = self.tested(hold_out)
        if not any(recording.valid[selection.frames(recording)].any() for recording in self.recordings):
            raise MmkpError(f"nothing to score: {selection} has no labelled frame")
        model = self._model(method, Split(hold_out), seed)
        self.say(f"{method.name}: scoring {selection}")
        return run_trial(model, self.recordings, selection, settings=settings)

    def _folder(self, method: Method, hold_out: str | None, seed: int) -> Path:
        name = method.name + f"-{self.minutes or 0:g}min" * bool(self.minutes) + f"-seed{seed}" * bool(seed)
        return self.folder / _file_name(name) / _file_name(f"without-{hold_out}" if hold_out else "time")

    def _model(self, method: Method, split: Split, seed: int) -> Model:
        recipe, everyone = method.scheduled(epochs=self.epochs).recipe, self.recordings + self.added
        schedule, folder = recipe.schedule, self._folder(method, split.hold_out, seed)
        credit = tuple(filter(None, dict.fromkeys(recording.credit for recording in everyone)))
        notes: dict[str, Any] = {"preset": method.preset, "frames_given": sum(map(len, everyone))}
        if folder.exists():
            card = read_card(folder)
            wanted = {"seed": seed, **asdict(split), **asdict(schedule), **notes}
            same = all(card.training.get(key) == value for key, value in wanted.items())
            if not same or (card.network, card.inputs, card.credit) != (method.network, recipe.inputs, credit):
                raise MmkpError(f"{folder}: was trained on other data or settings; pass another folder to --keep")
            return Model(folder)

        def report(epoch: dict[str, float]) -> None:
            if epoch["epoch"] % max(1, schedule.epochs // REMARKS) == 0:
                self.say(
                    f"{method.name}, {folder.name}: epoch {epoch['epoch']:.0f}/{schedule.epochs}: {describe(epoch)}"
                )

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
            seed=seed,
            seconds=60 * (self.minutes or math.inf),
            resume=checkpoint_path(folder).exists(),
            on_epoch=report,
            **notes,
        )
        if not folder.exists():
            raise NotExported(export_hint(folder, "again"))
        return Model(folder)


def _file_name(name: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in name)


def _tables(title: str, scores: dict[str, Scores]) -> list[Table]:
    any_one = next(iter(scores.values()))
    errors = {name: result.errors for name, result in scores.items()} | any_one.baselines
    return [error_table(f"{title}: error in cm over {any_one.frames} frames", "", errors), behaviour_table(scores)]
