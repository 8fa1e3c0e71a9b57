"""The mixture of data that the verdict model trains on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pfe_demo.items.item import ItemPair
from pfe_demo.items.segments import split_words
from pfe_demo.settings import EXAMPLES
from train.data.labelled import LabelledPair, ParseFunction, filter_valid_pairs, sample_real_matches
from train.data.pairs import Outfit
from train.data.verdict_examples import (
    VerdictExample,
    read_examples,
    sample_branded_examples,
    sample_occasion_examples,
    sample_requirement_examples,
)
from train.data.wardrobes import sample_wardrobe_pairs

LABELS_DIRECTORY = EXAMPLES / "labels"
REAL_PAIRS = {"fashionvc": 14_000, "polyvore": 16_000, "mango": 1500, "bundlerec": 1000}
DEFAULT_REAL_PAIRS = 10_000  # of any other source
NAME_ONLY_STRIDE = 12
MIN_TITLE_WORDS = 5  # a shorter text is typed, and its unknown words describe it
# The probability that an epoch draws an example of each kind. The rows of labels/train are always drawn.
UNCUED_RATE = 0.5
WARDROBE_RATE = 0.15  # these pairs reuse a few hundred items
REAL_RATE = 0.25  # real outfits are all labelled as matches, with some label noise


def list_cued_files() -> list[Path]:
    return sorted((LABELS_DIRECTORY / "train").glob("*.txt"))


def read_cued_examples(parse: ParseFunction) -> list[VerdictExample]:
    return read_examples(list_cued_files(), parse)


def collect_verdict_examples(
    labelled: Sequence[LabelledPair], outfits: Sequence[Outfit], parse: ParseFunction, seed: int
) -> list[VerdictExample]:
    """Return the cued rows, the items' requirements, the training rows of `labelled`, wardrobes and `outfits`."""
    real_pairs = []
    for source in sorted({outfit.source for outfit in outfits}):
        source_outfits = [outfit for outfit in outfits if outfit.source == source]
        real_pairs += sample_real_matches(source_outfits, parse, REAL_PAIRS.get(source, DEFAULT_REAL_PAIRS), seed)
    cued_examples = read_cued_examples(parse)
    brands = _collect_brands([*(row.pair for row in real_pairs), *(example.items for example in cued_examples)])
    return [
        *cued_examples,
        *sample_branded_examples(list_cued_files(), brands, parse, seed),
        *sample_requirement_examples(LABELS_DIRECTORY / "items.txt", parse, seed),
        *sample_occasion_examples(sorted((LABELS_DIRECTORY / "occasions").glob("*.txt")), parse, seed),
        *to_examples(filter_valid_pairs(row for row in labelled if not row.is_validation), UNCUED_RATE),
        *to_examples(sample_wardrobe_pairs(parse, seed), WARDROBE_RATE),
        *map(_cue_known_words, to_examples(real_pairs, REAL_RATE)),
        *to_examples(_strip_features(real_pairs[::NAME_ONLY_STRIDE], parse), REAL_RATE),
    ]


def to_examples(rows: Iterable[LabelledPair], sampling_rate: float = 1.0) -> list[VerdictExample]:
    return [
        VerdictExample(pair, target=float(match), pair_target=float(match), sampling_rate=sampling_rate)
        for pair, match in rows
    ]


def _collect_brands(pairs: Iterable[ItemPair]) -> list[str]:
    """Return the empty string, and each unknown phrase with which a title of `pairs` starts, as brands do."""
    items = (item for pair in pairs for item in pair if len(item.text.split()) >= MIN_TITLE_WORDS)
    return sorted({"", *(name for item in items for name in item.unknown[:1] if item.text.lower().startswith(name))})


def _cue_known_words(example: VerdictExample) -> VerdictExample:
    """Make every word of the lexicon a cue, which keeps attention off the brands of an unlabelled pair."""
    a, b = (
        frozenset(index for index, word in enumerate(split_words(item)) if word.kind != "other")
        for item in example.items
    )
    return replace(example, cues=(a, b))


def _strip_features(rows: Sequence[LabelledPair], parse: ParseFunction) -> list[LabelledPair]:
    """Return `rows` as matches of garment names only ("handbag", "coat"), as users often type them."""
    names = dict.fromkeys(tuple(item.garment.name for item in row.pair if item.garment) for row in rows)
    return filter_valid_pairs(LabelledPair((parse(a), parse(b)), True) for a, b in names)
