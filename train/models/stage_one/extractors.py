"""Trains the paper's two extractors to tell matches from other pairs, and to select the labelled cues."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from pfe_demo.items.item import Item
from pfe_demo.items.segments import split_words
from pfe_demo.scoring.extractors.features import FeatureBatch, FeatureEncoder
from train.data.labelled import ParseFunction
from train.data.pairs import Outfit
from train.data.triplets import sample_triplets
from train.data.verdict_examples import VerdictExample
from train.models.run_config import RunConfig, train_with_warmup

EPOCHS, LEARNING_RATE, BATCH_SIZE = 2, 2e-3, 256
TRIPLETS = {"fashionvc": 8000, "polyvore": 8000, "mango": 1000, "bundlerec": 500}
TRIPLETS |= {"amazon": 100_000, "own": 100_000}
CUE_WEIGHT = 2.0  # relative to the classification loss


def sample_training_pairs(outfits: Sequence[Outfit], parse: ParseFunction, seed: int) -> list[VerdictExample]:
    """Return equal numbers of true pairs and random pairs: the paper's training data."""
    examples = []
    for source, max_count in TRIPLETS.items():
        triplets = sample_triplets([outfit for outfit in outfits if outfit.source == source], 1, seed)
        for _, item, partner, negative in random.Random(seed).sample(triplets, min(max_count, len(triplets))):
            examples += [
                VerdictExample((parse(item.title), parse(product.title)), pair_target=float(product is partner))
                for product in (partner, negative)
            ]
    return examples


def train_extractor(
    model: nn.Module, feature_encoder: FeatureEncoder, examples: Sequence[VerdictExample], run_config: RunConfig
) -> None:
    """Train `model` on those of `examples` that have a `pair_target`."""
    examples = [example for example in examples if example.pair_target is not None]
    labels = torch.tensor([example.pair_target for example in examples], device=run_config.device)
    cue_targets = [[_build_cue_target(e.items[side], e.cues[side]) for e in examples] for side in (0, 1)]

    def compute_loss(batch: list[int]) -> Tensor:
        encoded_sides = (feature_encoder([examples[n].items[side] for n in batch]) for side in (0, 1))
        sides = [FeatureBatch(*(tensor.to(run_config.device) for tensor in side)) for side in encoded_sides]
        extraction = model(*sides)
        total = F.binary_cross_entropy_with_logits(extraction.logit, labels[batch]) + extraction.penalty
        for scores, side, side_targets in zip(extraction.scores, sides, cue_targets, strict=True):
            targets = pad_sequence([side_targets[n] for n in batch], batch_first=True).to(run_config.device)
            total += CUE_WEIGHT * F.cross_entropy(scores.masked_fill(~side.present, -1e4), targets)
        return total

    def make_batches() -> list[list[int]]:
        return [batch.tolist() for batch in torch.randperm(len(examples)).split(BATCH_SIZE)]

    train_with_warmup(model, make_batches, compute_loss, run_config, epochs=EPOCHS, learning_rate=LEARNING_RATE)


def _build_cue_target(item: Item, cues: frozenset[int]) -> Tensor:
    """Return a distribution over the features of `item` that are `cues`; zeros if none is."""
    cue_texts = {split_words(item)[index].text for index in cues}
    target = torch.tensor([float(feature.text in cue_texts) for feature in item.features] or [0.0])
    return target / target.sum().clamp(min=1)
