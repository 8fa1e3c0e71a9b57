"""Trains and calibrates the verdict model."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from pfe_demo.items.occasions import FAILURE_KINDS, REQUIREMENTS, Occasion
from pfe_demo.items.segments import MAX_WORDS
from pfe_demo.plan.relations import RELATIONS
from pfe_demo.scoring.minilm import MiniLM
from pfe_demo.scoring.verdict_inputs import ItemBatch, OccasionBatch, build_item_batch, build_occasion_batch
from pfe_demo.scoring.verdict_model import MASKED_LOGIT, EncodedItems, OccasionOutput, PairOutput, VerdictModel
from pfe_demo.scoring.weights import load_weights
from train.data.verdict_examples import SUITS, VerdictExample
from train.models.run_config import RunConfig, train_with_warmup

EPOCHS, LEARNING_RATE, WEIGHT_DECAY, BATCH_SIZE = 4, 1e-3, 0.1, 64
CUE_WEIGHT, RELATION_WEIGHT, REQUIREMENT_WEIGHT = 1.5, 0.5, 8.0
WORD_DROPOUT = 0.15  # of the words that are known not to be cues
LENGTH_NOISE = 0.5  # so that batches differ between epochs, and mix the sources
# A continued run draws a row more often if its initial loss is above LEARNT_LOSS, and less often if not.
LEARNT_LOSS, LEARNT_RATE_SCALE, UNLEARNT_RATE_SCALE = 0.25, 0.35, 3.0
IDENTITY_CALIBRATION = (1.0, 0.0, 1.0, 0.0)
UNKNOWN = -100  # the class that the losses ignore


class ModelOutput(NamedTuple):
    items: EncodedItems  # the first items of all pairs, then the second items
    pair: PairOutput
    occasion: OccasionOutput
    log_probabilities: Tensor  # of a match, occasion included


class Losses(NamedTuple):
    """The weighted losses of each row."""

    verdict: Tensor  # of the verdict, the failures and their cues
    auxiliary: Tensor  # of the relation and the missed requirements


class ExampleTensors:
    """All of `examples` on `device`. A per-item tensor has the shape (2, examples, ...)."""

    def __init__(self, examples: Sequence[VerdictExample], minilm: MiniLM, device: str) -> None:
        def to_tensor(values: list) -> Tensor:
            return torch.tensor(values, device=device)

        def to_targets(values: list[float | None]) -> Tensor:
            return to_tensor([math.nan if value is None else value for value in values])

        items = {item: row for row, item in enumerate({item: None for e in examples for item in e.items})}
        occasions = {occasion: row for row, occasion in enumerate({None: None} | {e.occasion: None for e in examples})}
        item_batch = build_item_batch(list(items), minilm.tokenizer)
        occasion_batch = build_occasion_batch([occasion or Occasion("") for occasion in occasions], minilm.tokenizer)
        self.items = ItemBatch(*(tensor.to(device) for tensor in item_batch))
        self.occasions = OccasionBatch(*(tensor.to(device) for tensor in occasion_batch))
        self.item_rows = to_tensor([[items[item] for item in e.items] for e in examples]).T
        self.occasion_rows = to_tensor([occasions[e.occasion] for e in examples])  # 0 for no occasion
        self.targets = to_targets([e.target for e in examples])
        self.pair_targets = to_targets([e.pair_target for e in examples])
        self.sampling_rates = torch.tensor([e.sampling_rate for e in examples])
        self.relations = to_tensor([RELATIONS.index(e.relation) if e.relation else UNKNOWN for e in examples])
        classes = (SUITS, *FAILURE_KINDS)
        self.failures = to_tensor([[classes.index(f) if f else UNKNOWN for f in e.failures] for e in examples]).T
        cues = [[[index in side for index in range(MAX_WORDS)] for side in e.cues] for e in examples]
        self.cues = to_tensor(cues).transpose(0, 1)
        missed = [
            [[name in side for name in REQUIREMENTS] for side in e.missed_requirements or ((), ())] for e in examples
        ]
        self.missed_requirements = to_tensor(missed).transpose(0, 1).float()
        self.has_requirement_labels = to_tensor([e.missed_requirements is not None for e in examples])
        self._lengths = self.items.token_ids.count_nonzero(1)[self.item_rows].amax(0).cpu()

    def make_batches(self) -> list[Tensor]:
        """Sample one epoch's rows and batch them by length, which halves the padding."""
        rows = self.sampling_rates.bernoulli().nonzero()[:, 0]
        batches = rows[(self._lengths[rows] * (1 + LENGTH_NOISE * torch.rand(len(rows)))).argsort()].split(BATCH_SIZE)
        return [batches[index] for index in torch.randperm(len(batches))]

    @torch.no_grad()
    def focus_sampling(self, model: VerdictModel) -> None:
        """Raise the sampling rates of the rows that the trained `model` has not learnt, and lower the others'."""
        model.to(self.item_rows.device).eval()
        for rows in tqdm(self._lengths.argsort(stable=True).split(BATCH_SIZE), "Finding unlearnt rows"):
            is_learnt = self.compute_losses(model, rows.to(self.item_rows.device)).verdict.cpu() < LEARNT_LOSS
            self.sampling_rates[rows] *= torch.where(is_learnt, LEARNT_RATE_SCALE, UNLEARNT_RATE_SCALE)
        self.sampling_rates.clamp_(max=1)

    def run_model(self, model: VerdictModel, rows: Tensor) -> ModelOutput:
        batch = self.items.select_rows(self.item_rows[:, rows].flatten())
        if model.training:
            batch = _drop_words(batch, self.cues[:, rows].flatten(0, 1))
        items = model.encode_items(batch)
        a, b = (EncodedItems(*parts) for parts in zip(*(tensor.chunk(2) for tensor in items), strict=True))
        pair = model.compare_items(a, b)
        distinct_rows, inverse = self.occasion_rows[rows].repeat(2).unique(return_inverse=True)
        occasions = OccasionBatch(*(tensor[distinct_rows] for tensor in self.occasions))
        checks = model.check_occasion(
            items, model.encode_occasions(occasions)[inverse], occasions.requirements[inverse]
        )
        suits = checks.log_probabilities[:, 0].view(2, -1).sum(0) * (self.occasion_rows[rows] > 0)
        return ModelOutput(items, pair, checks, F.logsigmoid(pair.log_odds) + suits)

    def compute_losses(self, model: VerdictModel, rows: Tensor) -> Losses:
        output = self.run_model(model, rows)
        cues = self.cues[:, rows, : output.items.words.shape[1]]
        relations, failures = self.relations[rows], self.failures[:, rows].flatten()
        has_occasion = self.occasion_rows[rows] > 0

        pair_losses = _compute_binary_loss(F.logsigmoid(output.pair.log_odds), self.pair_targets[rows])
        pair_losses += _compute_binary_loss(output.log_probabilities, self.targets[rows]) * has_occasion
        cue_cells = cues[0, :, :, None] & cues[1, :, None] & (~has_occasion | (relations != UNKNOWN))[:, None, None]
        pair_losses += CUE_WEIGHT * _compute_cue_loss(output.pair.log_attention.flatten(1), cue_cells.flatten(1))
        relation_losses = F.cross_entropy(output.pair.relation_logits, relations, reduction="none")

        item_losses = F.nll_loss(output.occasion.log_probabilities, failures, reduction="none")
        log_attention = output.occasion.log_attention[torch.arange(len(failures)), :, (failures - 1).clamp(min=0)]
        item_losses += CUE_WEIGHT * _compute_cue_loss(log_attention, cues.flatten(0, 1) & (failures > 0)[:, None])
        requirement_losses = F.binary_cross_entropy_with_logits(
            output.items.requirement_logits, self.missed_requirements[:, rows].flatten(0, 1), reduction="none"
        )
        requirement_losses = requirement_losses.mean(1).view(2, -1).mean(0) * self.has_requirement_labels[rows]
        return Losses(
            pair_losses + item_losses.view(2, -1).mean(0),
            RELATION_WEIGHT * relation_losses + REQUIREMENT_WEIGHT * requirement_losses,
        )


def train_verdict_model(
    minilm: MiniLM, examples: Sequence[VerdictExample], run_config: RunConfig, initial_directory: Path | None = None
) -> VerdictModel:
    """Train a new model, or continue from the weights in the checkpoint directory `initial_directory`."""
    tensors = ExampleTensors(examples, minilm, run_config.device)
    torch.manual_seed(run_config.seed)
    model = VerdictModel(minilm)
    if initial_directory:
        load_weights(model, initial_directory, "verdict").requires_grad_()
        model.calibration.copy_(torch.tensor(IDENTITY_CALIBRATION))
        tensors.focus_sampling(model)
    train_with_warmup(
        model,
        tensors.make_batches,
        lambda rows: torch.add(*tensors.compute_losses(model, rows.to(run_config.device))).mean(),
        run_config,
        epochs=EPOCHS,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        pretrained_parameters=[
            *model.encoder.parameters(),
            *model.fact_embeddings.parameters(),
            *model.colour_projection.parameters(),
        ],
    )
    return model.cpu()


@torch.no_grad()
def calibrate_model(model: VerdictModel, minilm: MiniLM, examples: Sequence[VerdictExample]) -> None:
    """Set `model.calibration` to the scales and shifts that minimise the log loss on `examples`."""
    tensors = ExampleTensors(examples, minilm, "cpu")
    model.calibration.copy_(torch.tensor(IDENTITY_CALIBRATION))
    outputs = [tensors.run_model(model.eval(), rows) for rows in torch.arange(len(examples)).split(BATCH_SIZE)]
    pair_log_odds = torch.cat([output.pair.log_odds for output in outputs])
    log_suits = torch.cat([output.occasion.log_probabilities[:, 0].view(2, -1) for output in outputs], 1)
    item_log_odds = log_suits.double().exp().logit(1e-9)

    def compute_loss(values: np.ndarray) -> float:
        suits = F.logsigmoid(item_log_odds * values[2] + values[3]).sum(0) * (tensors.occasion_rows > 0)
        log_probabilities = F.logsigmoid(pair_log_odds.double() * values[0] + values[1]) + suits
        return float(_compute_binary_loss(log_probabilities, tensors.targets).mean())

    model.calibration.copy_(torch.from_numpy(minimize(compute_loss, model.calibration.double().numpy()).x))


def _drop_words(batch: ItemBatch, cues: Tensor) -> ItemBatch:
    """Mask random words that are not `cues`, in items that have cues. The last word, usually the garment, stays."""
    cues = cues[:, : batch.word_hashes.shape[1]]
    has_next_word = F.pad(batch.word_hashes[:, 1:] != 0, (0, 1))
    is_drawn = torch.rand(cues.shape, device=cues.device) < WORD_DROPOUT
    is_dropped = is_drawn & ~cues & cues.any(1, keepdim=True) & has_next_word
    is_token_dropped = F.pad(is_dropped, (1, 0)).gather(1, batch.token_words)
    return batch._replace(
        token_ids=batch.token_ids.masked_fill(is_token_dropped, 0),
        word_hashes=batch.word_hashes.masked_fill(is_dropped, 0),
    )


def _compute_binary_loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    """Return the cross-entropy of each row, or 0 where its target is NaN."""
    log_complements = (-log_probabilities.clamp(max=-1e-5).expm1()).log()
    known_targets = targets.nan_to_num()
    return -(known_targets * log_probabilities + (1 - known_targets) * log_complements) * ~targets.isnan()


def _compute_cue_loss(log_attention: Tensor, is_cue: Tensor) -> Tensor:
    """Return minus the log of each row's attention on its cues, or 0 where it has none."""
    return -log_attention.masked_fill(~is_cue, MASKED_LOGIT).logsumexp(1) * is_cue.any(1)
