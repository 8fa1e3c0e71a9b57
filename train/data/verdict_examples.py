"""Training examples of the verdict model, from the model-labelled files in examples/labels. See docs/verdict.md."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pfe_demo.items.item import Item
from pfe_demo.items.occasions import FAILURE_KINDS, REQUIREMENTS, Occasion, load_entries, parse_occasion
from pfe_demo.items.segments import split_words
from pfe_demo.plan.relations import RELATIONS

TARGETS = {"m": 1.0, "c": 0.0, "u": 0.5}
SUITS = "suits"  # in place of a failure kind
OCCASIONS_PER_ITEM, OCCASIONS_PER_BLOCK_ITEM = 4, 2
REQUIREMENT_SAMPLING_RATE = 0.25  # these labels are derived by rule, and miss an occasion's finer points
BRANDED_SHARE, BRANDED_SAMPLING_RATE = 0.4, 0.5

_CUE = re.compile(r"\[([^\[\]]*)\]")


@dataclass(frozen=True)
class VerdictExample:
    """A label that is None, or an empty set of cues, is unknown."""

    items: tuple[Item, Item]
    occasion: Occasion | None = None
    target: float | None = None  # probability of a match, occasion included
    pair_target: float | None = None  # the same for the items alone
    cues: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())  # indices into `split_words`
    relation: str | None = None
    failures: tuple[str | None, str | None] = (None, None)  # SUITS or one of FAILURE_KINDS
    missed_requirements: tuple[frozenset[str], frozenset[str]] | None = None
    sampling_rate: float = 1.0  # probability of being drawn in an epoch
    group: str = ""  # for reporting


def read_examples(paths: Iterable[Path], parse: Callable[[str], Item]) -> list[VerdictExample]:
    """Read lines of `verdict|item|item|occasion|relation`. A held-out file has its kind in the last field."""
    return [_parse_example(line, parse) for line in _iter_lines(paths)]


def sample_branded_examples(
    paths: Iterable[Path], brands: Sequence[str], parse: Callable[[str], Item], seed: int
) -> Iterator[VerdictExample]:
    """Yield random rows of `paths` with one of `brands` before each item, so that a brand is no evidence."""
    rng = random.Random(seed)
    lines = list(_iter_lines(paths))
    for line in rng.sample(lines, round(BRANDED_SHARE * len(lines))):
        verdict, *texts, rest = line.split("|", 3)
        a, b = (f"{rng.choice(brands)} {text}".strip() for text in texts)
        example = _parse_example(f"{verdict}|{a}|{b}|{rest}", parse)
        yield replace(example, sampling_rate=BRANDED_SAMPLING_RATE)


def _iter_lines(paths: Iterable[Path]) -> Iterator[str]:
    return (line for path in paths for line in path.read_text("utf-8").splitlines())


def _parse_example(line: str, parse: Callable[[str], Item]) -> VerdictExample:
    verdict, text_a, text_b, occasion_text, label = line.split("|")
    (a, cues_a), (b, cues_b) = _parse_cued_item(text_a, parse), _parse_cued_item(text_b, parse)
    occasion, target = parse_occasion(_CUE.sub(r"\1", occasion_text)), TARGETS[verdict]
    kind, relation = label.removeprefix("occasion-"), label if label in RELATIONS else None
    failures: tuple[str | None, str | None] = (None, None)
    pair_target: float | None = target
    if occasion and (relation or verdict == "m"):
        failures = (SUITS, SUITS)
    elif occasion:
        pair_target = None
        if kind in FAILURE_KINDS and verdict == "c":
            failures = (kind if cues_a else SUITS, kind if cues_b else SUITS)
    return VerdictExample((a, b), occasion, target, pair_target, (cues_a, cues_b), relation, failures, group=label)


def _parse_cued_item(text: str, parse: Callable[[str], Item]) -> tuple[Item, frozenset[int]]:
    """Parse `text` without its brackets. Return the item and the indices of the words that a bracket touches."""
    spans = [(cue.start() - 2 * n, cue.end() - 2 * n - 2) for n, cue in enumerate(_CUE.finditer(text))]
    item = parse(_CUE.sub(r"\1", text))
    return item, frozenset(
        index
        for index, word in enumerate(split_words(item))
        if word.span and any(start < word.span[1] and word.span[0] < end for start, end in spans)
    )


def sample_requirement_examples(path: Path, parse: Callable[[str], Item], seed: int) -> Iterator[VerdictExample]:
    """Check each item of `path`, whose lines are `item|formality range|failed conditions`, against random occasions."""
    rng = random.Random(seed)
    labelled = [_parse_item_labels(line, parse) for line in path.read_text("utf-8").splitlines()]
    labelled = [(item, missed) for item, missed in labelled if item.garment]
    entries = list(load_entries().values())
    for _ in range(OCCASIONS_PER_ITEM):
        for a, missed_a in labelled:
            b, missed_b = rng.choice(labelled)
            occasion = parse_occasion(rng.choice(rng.choice(entries)["phrases"]))
            assert occasion
            failures = _choose_failure(missed_a, occasion, rng), _choose_failure(missed_b, occasion, rng)
            yield VerdictExample(
                (a, b),
                occasion,
                failures=failures,
                missed_requirements=(missed_a, missed_b),
                sampling_rate=REQUIREMENT_SAMPLING_RATE,
            )


def sample_occasion_examples(
    paths: Iterable[Path], parse: Callable[[str], Item], seed: int
) -> Iterator[VerdictExample]:
    """Combine the occasions and items of each block of `paths`, whose lines are `key: value | value`.

    The key is `occasions`, SUITS, or one of FAILURE_KINDS. Only each item's fit to the occasion is labelled.
    """
    rng = random.Random(seed)
    for block in (block for path in paths for block in path.read_text("utf-8").split("\n\n")):
        lists = {key: values.split(" | ") for key, values in (line.split(": ", 1) for line in block.splitlines())}
        occasions = lists.pop("occasions")
        labelled = [(*_parse_cued_item(text, parse), key) for key, texts in lists.items() for text in texts]
        for _ in range(OCCASIONS_PER_BLOCK_ITEM):
            for a, cues_a, failure_a in labelled:
                b, cues_b, failure_b = rng.choice(labelled)
                yield VerdictExample(
                    (a, b),
                    parse_occasion(rng.choice(occasions)),
                    cues=(cues_a, cues_b),
                    failures=(failure_a, failure_b),
                    sampling_rate=1 / OCCASIONS_PER_BLOCK_ITEM,
                )


def _parse_item_labels(line: str, parse: Callable[[str], Item]) -> tuple[Item, frozenset[str]]:
    text, formality, conditions = line.split("|")
    low, high = map(int, formality)
    too_casual = (f"formality>={level}" for level in range(high + 1, 6))
    too_dressy = (f"formality<={level}" for level in range(low))
    return parse(text), frozenset([*too_casual, *too_dressy, *conditions.split()])


def _choose_failure(missed: frozenset[str], occasion: Occasion, rng: random.Random) -> str:
    kinds: Sequence[str] = sorted(REQUIREMENTS[name] for name in missed & occasion.requirements)
    return rng.choice(kinds) if kinds else SUITS
