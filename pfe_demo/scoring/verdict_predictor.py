"""Runs the verdict model on pairs and occasions, encoding each distinct item once."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from pfe_demo.items.item import Item, ItemPair
from pfe_demo.items.occasions import REQUIREMENTS, Occasion, is_exempt
from pfe_demo.items.segments import split_words
from pfe_demo.scoring.item_cache import ItemCache
from pfe_demo.scoring.verdict_inputs import build_item_batch, build_occasion_batch
from pfe_demo.scoring.verdict_model import UNREQUIRED_LOGIT, EncodedItems, OccasionOutput, PairOutput, VerdictModel

ITEM_BATCH_SIZE = 64
PAIR_BATCH_SIZE = 8  # small, since the heads also compute the padding cells


class VerdictOutput(NamedTuple):
    """The model's output for one pair, without batch dimension or padding."""

    pair: PairOutput
    occasion_checks: tuple[OccasionOutput, ...]  # one for each item; none without an understood occasion

    @property
    def occasion_probability(self) -> float:
        """The probability that both items suit the occasion."""
        return math.exp(sum(float(check.log_probabilities[0]) for check in self.occasion_checks))

    @property
    def probability(self) -> float:
        """The probability that the items go together and both suit the occasion."""
        return float(self.pair.log_odds.sigmoid()) * self.occasion_probability


class VerdictPredictor:
    def __init__(self, model: VerdictModel, tokenizer: Tokenizer) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._cache: ItemCache[EncodedItems] = ItemCache()

    @torch.no_grad()
    def predict_outputs(self, pairs: Sequence[ItemPair], occasions: Sequence[Occasion | None]) -> list[VerdictOutput]:
        """Return an output for each of `pairs`, for the occasion at the same index."""
        encoded = self._cache.get_values([item for pair in pairs for item in pair], self._encode_items)
        shapes = [(len(split_words(a)), len(split_words(b))) for a, b in pairs]
        outputs = {}
        for indices in batched(sorted(range(len(pairs)), key=shapes.__getitem__), PAIR_BATCH_SIZE):
            sides = [_stack_items([encoded[pairs[index][side]] for index in indices]) for side in (0, 1)]
            compared = self._model.compare_items(*sides)
            checks = self._check_occasions(sides, [occasions[index] for index in indices])
            for row, index in enumerate(indices):
                height, width = shapes[index]
                log_odds, log_attention, values, relation_logits = (tensor[row] for tensor in compared)
                pair = PairOutput(log_odds, log_attention[:height, :width], values[:height, :width], relation_logits)
                outputs[index] = VerdictOutput(pair, checks.get(row, ()))
        return [outputs[index] for index in range(len(pairs))]

    def _encode_items(self, items: Sequence[Item]) -> Iterator[EncodedItems]:
        for batch in batched(items, ITEM_BATCH_SIZE):
            *per_word, requirement_logits = self._model.encode_items(build_item_batch(batch, self._tokenizer))
            for row, item in enumerate(batch):
                # Cloned, so that a cache entry does not keep its whole batch alive.
                words, hashes, colours = (tensor[row, : len(split_words(item))].clone() for tensor in per_word)
                exempt = torch.tensor([is_exempt(item, requirement) for requirement in REQUIREMENTS])
                yield EncodedItems(
                    words, hashes, colours, requirement_logits[row].masked_fill(exempt, UNREQUIRED_LOGIT)
                )

    def _check_occasions(
        self, sides: Sequence[EncodedItems], occasions: Sequence[Occasion | None]
    ) -> dict[int, tuple[OccasionOutput, ...]]:
        """Return row -> the check of each side, for the rows that have an understood occasion."""
        understood = {row: occasion for row, occasion in enumerate(occasions) if occasion and occasion.is_understood}
        if not understood:
            return {}
        rows, distinct = list(understood), list(dict.fromkeys(understood.values()))
        batch = build_occasion_batch(distinct, self._tokenizer)
        indices = [distinct.index(occasion) for occasion in understood.values()]
        vectors, requirements = self._model.encode_occasions(batch)[indices], batch.requirements[indices]
        checks = [
            self._model.check_occasion(EncodedItems(*(tensor[rows] for tensor in side)), vectors, requirements)
            for side in sides
        ]
        return {
            row: tuple(OccasionOutput(*(tensor[position] for tensor in check)) for check in checks)
            for position, row in enumerate(rows)
        }


def _stack_items(items: Sequence[EncodedItems]) -> EncodedItems:
    return EncodedItems(*(pad_sequence(list(tensors), batch_first=True) for tensors in zip(*items, strict=True)))
