"""The settings of a training run, and the optimiser and schedule that Stage I and the draft network share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from train import loop

WARM_UP_SHARE = 0.1
PRETRAINED_RATE_SCALE = 0.18


@dataclass(frozen=True)
class RunConfig:
    checkpoint: loop.TrainingCheckpoint
    device: str = "cpu"
    seed: int = 0
    epochs: int | None = None  # overrides each model's default


def train_with_warmup[Batch](
    model: nn.Module,
    make_batches: Callable[[], Sequence[Batch]],
    compute_loss: Callable[[Batch], Tensor],
    run_config: RunConfig,
    *,
    epochs: int,
    learning_rate: float,
    weight_decay: float = 0.01,
    pretrained_parameters: Sequence[nn.Parameter] = (),
) -> None:
    """Train `model` with AdamW, linear warm-up and linear decay. `run_config.epochs`, if set, overrides `epochs`.

    `pretrained_parameters` learn more slowly, with clipped gradients: at the full rate an encoder collapses.
    """
    epochs = run_config.epochs or epochs

    def get_learning_rate_factor(epoch: int, step: int, step_count: int) -> float:
        progress = (epoch + (step + 0.5) / step_count) / epochs
        return min(progress / WARM_UP_SHARE, (1 - progress) / (1 - WARM_UP_SHARE))

    pretrained = set(pretrained_parameters)
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.to(run_config.device).train().parameters() if weight not in pretrained]},
        {"params": list(pretrained_parameters), "lr_scale": PRETRAINED_RATE_SCALE},
    ]
    optimiser = torch.optim.AdamW(groups, learning_rate, weight_decay=weight_decay, fused=True)
    loop.train_model(
        model,
        optimiser,
        make_batches,
        compute_loss,
        get_learning_rate_factor,
        run_config.checkpoint,
        epochs=epochs,
        seed=run_config.seed,
        clipped_parameters=pretrained_parameters,
    )
    model.eval()
