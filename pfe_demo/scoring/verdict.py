"""The probability that is shown for a pair, and the verdict derived from it.

Ranking partners and detecting clashes are different tasks: an unlikely partner is often acceptable. The verdict model
decides, and the scorer's affinity only orders the clear matches.
"""

import numpy as np

from pfe_demo.case import Verdict

UNSURE_RANGE = (0.47, 0.53)
MIN_PROBABILITY = 0.01  # the labels are too noisy to support 0
SATURATION_PROBABILITY = 0.8  # above this, affinity alone orders matches
MATCH_CEILING_RANGE = (0.75, 0.97)  # the probability of such a match, from lowest to highest affinity
POOR_AFFINITY = 1.5  # about the 1st percentile of true pairs


def adjust_probabilities(
    probabilities: np.ndarray, affinities: np.ndarray, occasion_probabilities: np.ndarray | float = 1.0
) -> np.ndarray:
    """Move each match in the verdict model's `probabilities` towards a ceiling that rises with its affinity.

    Affinity is no evidence about an occasion, so no result exceeds its entry in `occasion_probabilities`.
    """
    (low, high), threshold = MATCH_CEILING_RANGE, UNSURE_RANGE[1]
    ceilings = low + (high - low) / (1 + np.exp(POOR_AFFINITY - affinities))
    saturation = ((probabilities - threshold) / (SATURATION_PROBABILITY - threshold)).clip(max=1)
    matches = np.minimum(threshold + (ceilings - threshold) * saturation, occasion_probabilities)
    return np.where(probabilities > threshold, matches, probabilities.clip(min=MIN_PROBABILITY))


def classify_probability(probability: float) -> Verdict:
    return "clash" if probability < UNSURE_RANGE[0] else "match" if probability > UNSURE_RANGE[1] else "unsure"
