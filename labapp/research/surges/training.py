"""The whole of `labapp surges train`, for the command line and the window alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labapp.core import UserError
from labapp.research import neural
from labapp.research.surges.classifier import Classifier
from labapp.research.surges.evaluation import evaluate, listed, published_grid
from labapp.research.surges.hours import Hours
from labapp.research.sweeps import Progress


@dataclass(frozen=True)
class Training:
    """What to compare, and where to save the best network."""

    models: str = "cnn-gru"
    window: int = 24
    epochs: int = 50
    folds: int = 5
    seed: int = 0
    grid: int = 0  # how many of the published configurations to try
    save: Path | None = None


def train(
    hours: Hours, plan: Training, folder: Path, progress: Progress
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return each model's scores on unseen hours, and remarks for the user."""
    candidates, remarks = (
        [*published_grid()[: max(plan.grid, 0)], *listed(plan.models, plan.window)],
        [],
    )
    if plan.save and plan.save.suffix.lower() != ".npz":
        raise UserError(f"Give the model a name that ends in .npz, not {plan.save.name}.")
    if not neural.is_installed() and any(candidate.shape for candidate in candidates):
        if plan.save:
            raise UserError(neural.HOW_TO_INSTALL)
        candidates = [candidate for candidate in candidates if not candidate.shape]
        remarks.append(f"The networks were left out. {neural.HOW_TO_INSTALL}")
    if plan.save and not any(candidate.shape for candidate in candidates):
        raise UserError("Only a network can be saved. Name one among the models, such as cnn-gru.")
    results = evaluate(hours, candidates, plan.folds, plan.epochs, plan.seed, folder, progress)
    if plan.save:
        networks = [pair for pair in zip(candidates, results, strict=True) if pair[0].shape]
        best, scores = min(networks, key=lambda pair: pair[1]["cross_entropy"])
        Classifier.train(hours, best, plan.epochs, plan.seed).save(plan.save)
        remarks.append(f"Saved {best.model}, trained on all hours, as {plan.save}.")
        majority = next(
            r for c, r in zip(candidates, results, strict=True) if c.model == "majority"
        )
        if scores["accuracy"] <= majority["accuracy"]:
            remarks.append(
                f"It is NO BETTER than always giving the commonest level: on unseen hours it "
                f"is right "
                f"in {scores['accuracy']:.1%}, and that in {majority['accuracy']:.1%}."
            )
    return results, remarks
