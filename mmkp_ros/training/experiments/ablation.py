"""What the ST-ConvLSTM paper's preprocessing is worth."""

from dataclasses import replace
from functools import partial

from mmkp_ros.core.arrays import Array
from mmkp_ros.evaluation.clusters import cluster_shares
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.tables import Table, behaviour_table, error_table
from mmkp_ros.perception.pipeline import PipelineSettings
from mmkp_ros.perception.tracking.clustering import UPRIGHT, adbscan, dbscan
from mmkp_ros.perception.tracking.tracker import TrackerSettings
from mmkp_ros.training.experiments.study import Study
from mmkp_ros.training.method import Method

# For a preset that fuses nothing itself. Three frames of MARS about fill this image.
FUSED = {"fusion_frames": 3, "points": 10 * 10}
FIXED_RADIUS = 0.3
RADII = (0.15, FIXED_RADIUS, 0.5)


def ablate(study: Study, preset: str, hold_out: str | None = None) -> tuple[dict[str, object], list[Table]]:
    base = Method.named(f"st-convlstm:{preset}")

    def variant(name: str, **changes: object) -> Method:
        recipe = replace(base.recipe, inputs=base.recipe.inputs.model_copy(update=changes))
        return base if recipe == base.recipe else replace(base, name=f"{base.name}:{name}", recipe=recipe)

    fused = FUSED if base.recipe.inputs.fusion_frames == 1 else {}
    single = variant("single", fusion_frames=1)
    arms = {
        "single frame": (single, None),
        "stacked frames": (variant("stacked", **fused, align=False), None),
        "ICP fusion": (variant("icp", **fused, align=True), None),
        f"single frame, DBSCAN of {FIXED_RADIUS} m": (
            single,
            PipelineSettings(tracker=TrackerSettings(fixed_radius=FIXED_RADIUS)),
        ),
    }
    scores = {name: score(study.trial(method, hold_out, settings)) for name, (method, settings) in arms.items()}
    errors = {name: result.errors for name, result in scores.items()} | scores["single frame"].baselines
    by_joint = error_table("ICP fusion: error in cm by joint", "joint", scores["ICP fusion"].by_joint)
    methods = {"A-DBSCAN": adbscan} | {f"DBSCAN of {r} m": partial(_plain, radius=r) for r in RADII}
    shares = {
        name: cluster_shares(method, study.recordings, study.tested(hold_out)) for name, method in methods.items()
    }
    rows = [(name, *(None if s is None else f"{s:.1%}" for s in row.values())) for name, row in shares.items()]
    clustering = Table("Clustering single frames", ("", *shares["A-DBSCAN"]), rows)
    tables = [error_table("Error in cm", "", errors), behaviour_table(scores), by_joint, clustering]
    return {"pose": scores, "clustering": shares}, tables


def _plain(xyz: Array, radius: float) -> Array:
    """DBSCAN with height scaled as A-DBSCAN scales it, so that only the adaptation is compared."""
    return dbscan(xyz * UPRIGHT, radius)
