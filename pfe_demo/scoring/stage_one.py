"""The pipeline's interface to Stage I: the verdict, its evidence and the rationale."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pfe_demo.case import EXTRACTORS, Attention, Verdict
from pfe_demo.common.fingerprints import compute_fingerprint
from pfe_demo.items.item import Item, ItemPair
from pfe_demo.items.occasions import Occasion
from pfe_demo.scoring.affinity import AffinityModel
from pfe_demo.scoring.evidence import Failure, Selection, VerdictEvidence, extract_evidence
from pfe_demo.scoring.extractors import leave_one_out
from pfe_demo.scoring.extractors.cross_attention import CrossAttention
from pfe_demo.scoring.extractors.features import FeatureEncoder, select_top_features
from pfe_demo.scoring.extractors.rationale import RationaleExtractor
from pfe_demo.scoring.int8 import Float64Linear, quantize_encoders
from pfe_demo.scoring.minilm import MiniLM
from pfe_demo.scoring.verdict import adjust_probabilities, classify_probability
from pfe_demo.scoring.verdict_model import VerdictModel
from pfe_demo.scoring.verdict_predictor import VerdictOutput, VerdictPredictor
from pfe_demo.scoring.weights import WEIGHT_FILES, load_weights
from pfe_demo.settings import CHECKPOINTS

DIGITS = 4

Occasions = Sequence[Occasion | None]


@dataclass(frozen=True)
class PairPrediction:
    probability: float
    affinity: float
    verdict: Verdict
    rationale: Selection  # features only
    highlights: Selection
    attention: Attention
    relation: str
    items_match: bool  # the occasion apart
    failures: list[Failure]


class StageOne:
    def __init__(self, checkpoints: Path) -> None:
        minilm = MiniLM.load_pretrained()
        self.affinity_model = AffinityModel(minilm, checkpoints)
        # The verdict model needs no outfits, so a directory of a shop's own weights need not have one.
        directories = dict.fromkeys(WEIGHT_FILES, checkpoints)
        if not (checkpoints / WEIGHT_FILES["verdict"]).exists():
            directories["verdict"] = CHECKPOINTS
        verdict_model = load_weights(VerdictModel(minilm), directories["verdict"], "verdict")
        verdict_model.set_submodule("colour_projection", Float64Linear(verdict_model.colour_projection))
        self.verdict_predictor = VerdictPredictor(quantize_encoders(verdict_model), minilm.tokenizer)
        self.feature_encoder = FeatureEncoder(minilm)
        self.extractors: dict[str, RationaleExtractor | CrossAttention] = {
            "rationale": load_weights(RationaleExtractor(), checkpoints, "rationale"),
            "cross-attention": load_weights(CrossAttention(), checkpoints, "cross-attention"),
        }
        files = (directories[name] / file for name, file in WEIGHT_FILES.items())
        self.fingerprint = compute_fingerprint(*(file.read_bytes() for file in files if file.exists()))

    def predict_pairs(
        self, pairs: Sequence[ItemPair], extractor: str, occasions: Occasions = ()
    ) -> list[PairPrediction]:
        """Judge each of `pairs` for the occasion at its index in `occasions`, and select words with `extractor`."""
        occasions = occasions or [None] * len(pairs)
        ordered = list(map(_order_pair, pairs))
        outputs = self.verdict_predictor.predict_outputs(ordered, occasions)
        affinities = self.affinity_model.compute_affinities(ordered).numpy()
        probabilities = _compute_probabilities(outputs, affinities)
        predictions = []
        for index, pair in enumerate(ordered):
            verdict = classify_probability(probabilities[index])
            evidence = extract_evidence(pair, outputs[index], verdict)
            rationale = self._select_features(pair, occasions[index], extractor, evidence, verdict)
            if extractor != EXTRACTORS[0]:
                evidence = evidence._replace(highlights=rationale)
            if pair != pairs[index]:
                evidence, rationale = evidence.swap_items(), (rationale[1], rationale[0])
            affinity = round(float(affinities[index]), DIGITS)
            predictions.append(PairPrediction(probabilities[index], affinity, verdict, rationale, **evidence._asdict()))
        return predictions

    def predict_probabilities(
        self, pairs: Sequence[ItemPair], affinities: np.ndarray | None = None, occasions: Occasions = ()
    ) -> list[float]:
        """Return the probability that a stylist would accept each of `pairs`.

        Pass `affinities`, shape `(len(pairs),)`, to skip the scorer's forward pass.
        """
        ordered = list(map(_order_pair, pairs))
        outputs = self.verdict_predictor.predict_outputs(ordered, occasions or [None] * len(pairs))
        if affinities is None:
            affinities = self.affinity_model.compute_affinities(ordered).numpy()
        return _compute_probabilities(outputs, affinities)

    def is_match(self, pair: ItemPair, occasion: Occasion | None) -> bool:
        """Return whether `pair` is a match even at the lowest affinity, which skips the scorer's forward pass."""
        (probability,) = self.predict_probabilities([pair], np.array([-np.inf]), [occasion])
        return classify_probability(probability) == "match"

    def embed_items(self, items: Sequence[Item]) -> np.ndarray:
        """Return one embedding row per item. Within a slot, a higher dot product means a more likely partner."""
        return self.affinity_model.embed_items(items).numpy()

    def _select_features(
        self, pair: ItemPair, occasion: Occasion | None, extractor: str, evidence: VerdictEvidence, verdict: Verdict
    ) -> Selection:
        a, b = ([feature.text for feature in item.features] for item in pair)
        if extractor == "none":
            return a, b
        if extractor == "evidence":
            return evidence.select_features(a, 0), evidence.select_features(b, 1)
        if extractor == "leave-one-out":
            scores = leave_one_out.score_by_ablation(self.verdict_predictor, pair, occasion, verdict)
        else:
            scores = self.extractors[extractor].score_features(*(self.feature_encoder([item]) for item in pair))
        return _select_top_texts(a, scores[0]), _select_top_texts(b, scores[1])


def _order_pair(pair: ItemPair) -> ItemPair:
    """Return `pair` in its canonical order: the models are symmetric only up to floating-point rounding."""
    first, second = sorted(pair, key=lambda item: (item.text, item.garment.name if item.garment else ""))
    return first, second


def _compute_probabilities(outputs: Sequence[VerdictOutput], affinities: np.ndarray) -> list[float]:
    probabilities = np.array([output.probability for output in outputs])
    occasion_probabilities = np.array([output.occasion_probability for output in outputs])
    return adjust_probabilities(probabilities, affinities.astype(float), occasion_probabilities).round(DIGITS).tolist()


def _select_top_texts(texts: list[str], scores: Tensor) -> list[str]:
    scores = scores.flatten()[: len(texts)]  # drop the padding position of an item without features
    mask = select_top_features(scores, torch.ones_like(scores, dtype=torch.bool))
    return [texts[index] for index in mask.nonzero()[:, 0].tolist()]
