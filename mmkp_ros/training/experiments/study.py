"""Training a model for a split, and scoring it on what the split left out."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import orjson

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints
from mmkp_ros.evaluation.metrics import Scores, score
from mmkp_ros.evaluation.selection import Selection, outline, select
from mmkp_ros.evaluation.tables import Table, behaviour_table, error_table
from mmkp_ros.evaluation.trial import Trial, run_trial
from mmkp_ros.perception.card import InputSettings, read_card
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import PipelineSettings
from mmkp_ros.training import BACKEND
from mmkp_ros.training.fitting import describe
from mmkp_ros.training.method import Method
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.run import Split, checkpoint_path, prepare, train_model, trainer_for
from mmkp_ros.training.sequences import Sequence

REMARKS = 10  # on the progress of one model's training

Result = dict[str, Any]  # of one run: its `plan`, `history`, `scores`, and `cpu_minutes` once they are known


@dataclass
class Study:
    recordings: list[Recording]
    added: list[Recording]  # trained on, and never scored
    folder: Path
    epochs: int | None = None
    seed: int = 0
    say: Callable[[str], None] = print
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
        return self._trial(self._model(method, hold_out, self.seed), method, hold_out, settings)

    def result(self, method: Method, hold_out: str | None, seed: int, train: bool = True) -> Result | None:
        """Kept as a JSON file beside the model, so it outlasts the weights."""
        folder, plan = self._folder(method, hold_out, seed), self._plan(method, hold_out, seed)
        if (path := folder.with_suffix(".json")).exists():
            try:
                result = orjson.loads(path.read_bytes())
            except orjson.JSONDecodeError:
                raise MmkpError(f"{path}: damaged; delete it to score that run again") from None
            _check_plan(path, result["plan"], plan)
            return result
        if not (train or folder.exists()):
            return None
        model = self._model(method, hold_out, seed)
        history, scores = model.card.history, asdict(score(self._trial(model, method, hold_out)))
        minutes = sum(epoch.get("cpu_seconds", math.nan) for epoch in history) / 60
        # NaN, for a run under JAX, is written as null.
        _write(path, {"plan": plan, "history": history, "scores": scores, "cpu_minutes": minutes})
        return self.result(method, hold_out, seed)

    def estimate_cost(self, method: Method, hold_out: str | None, seeds: range) -> None:
        """Give the runs that JAX trained the CPU minutes that their steps would take under TensorFlow."""
        results = {seed: self.result(method, hold_out, seed, train=False) for seed in seeds}
        unknown = {seed: result for seed, result in results.items() if result and result["cpu_minutes"] is None}
        if unknown and BACKEND == "tensorflow":
            self.say(f"{method.name}: timing its steps")
            sequences, names = self._sequences(method.recipe)
            seconds = trainer_for(sequences, names, method.recipe, Split(hold_out), self.seed).epoch_seconds()
            for seed, result in unknown.items():
                cost = {"cpu_minutes": seconds * len(result["history"]) / 60, "estimated": True}
                _write(self._folder(method, hold_out, seed).with_suffix(".json"), result | cost)

    def _subjects(self) -> list[str]:
        if len(subjects := sorted({r.subject for r in self.recordings if r.valid.any()})) < 2:
            raise MmkpError(f"{self.name}: leaving a subject out takes at least two subjects")
        return subjects

    def _trial(
        self, model: Model, method: Method, hold_out: str | None, settings: PipelineSettings | None = None
    ) -> Trial:
        self.say(f"{method.name}: scoring {self.tested(hold_out)}")
        return run_trial(model, self.recordings, self.tested(hold_out), settings=settings)

    def _folder(self, method: Method, hold_out: str | None, seed: int) -> Path:
        name = method.name + f"-{self.minutes or 0:g}min" * bool(self.minutes) + f"-seed{seed}" * bool(seed)
        return self.folder / _file_name(name) / _file_name(f"without-{hold_out}" if hold_out else "time")

    def _plan(self, method: Method, hold_out: str | None, seed: int) -> dict[str, Any]:
        """What decides a run, by the names that a card has for it."""
        recipe, everyone = method.scheduled(epochs=self.epochs).recipe, self.recordings + self.added
        return {
            "network": method.network,
            "inputs": recipe.inputs.model_dump(),
            "credit": list(filter(None, dict.fromkeys(recording.credit for recording in everyone))),
            "seed": seed,
            "preset": method.preset,
            "source_sha256": method.source_sha256,
            "frames_given": sum(map(len, everyone)),
            **asdict(Split(hold_out)),
            **asdict(recipe.schedule),
        }

    def _sequences(self, recipe: Recipe) -> tuple[list[Sequence], tuple[str, ...]]:
        names, key = joint_layout(None, labelled_joints(self.recordings)), (recipe.inputs, recipe.tipped_share)
        if key not in self._prepared:
            self._prepared = {key: prepare(self.recordings + self.added, names, recipe, self.seed)}
        return self._prepared[key], names

    def _model(self, method: Method, hold_out: str | None, seed: int) -> Model:
        folder, plan = self._folder(method, hold_out, seed), self._plan(method, hold_out, seed)
        selection, recipe = self.tested(hold_out), method.scheduled(epochs=self.epochs).recipe
        if not any(recording.valid[selection.frames(recording)].any() for recording in self.recordings):
            raise MmkpError(f"nothing to score: {selection} has no labelled frame")
        if folder.exists():
            card = read_card(folder)
            _check_plan(folder, card.model_dump(mode="json") | card.training, plan)
            return Model(folder)

        def report(epoch: dict[str, float]) -> None:
            if epoch["epoch"] % max(1, plan["epochs"] // REMARKS) == 0:
                run = f"{self.name}: {folder.relative_to(self.folder)}"
                self.say(f"{run}: epoch {epoch['epoch']:.0f}/{plan['epochs']}: {describe(epoch)}")

        folder.parent.mkdir(parents=True, exist_ok=True)
        trainer = train_model(
            *(*self._sequences(recipe), recipe, folder),
            split=Split(hold_out),
            seconds=60 * (self.minutes or math.inf),
            resume=checkpoint_path(folder).exists(),
            on_epoch=report,
            **{key: plan[key] for key in ("network", "credit", "seed", "preset", "source_sha256", "frames_given")},
        )
        if BACKEND == "jax":
            from mmkp_ros.training.jax_model import JaxModel

            return JaxModel(trainer, method.network)
        return Model(folder)


def _check_plan(path: Path, found: dict[str, Any], plan: dict[str, Any]) -> None:
    if any(found.get(key) != value for key, value in plan.items()):
        raise MmkpError(
            f"{path}: was trained on other data or settings, or by another network; pass another folder to --keep"
        )


def _write(path: Path, result: Result) -> None:
    with atomic_output(path, overwrite=True) as draft:
        draft.write_bytes(orjson.dumps(result))


def _file_name(name: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in name)


def _tables(title: str, scores: dict[str, Scores]) -> list[Table]:
    any_one = next(iter(scores.values()))
    errors = {name: result.errors for name, result in scores.items()} | any_one.baselines
    return [error_table(f"{title}: error in cm over {any_one.frames} frames", "", errors), behaviour_table(scores)]
