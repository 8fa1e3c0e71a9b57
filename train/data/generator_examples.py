"""The prompts and targets on which a generator's adapter and its draft network train."""

import random
from collections.abc import Sequence
from pathlib import Path

from pfe_demo.errors import InputError
from pfe_demo.generators.corpus import Row
from train.data.pfe_file import read_rows

Example = tuple[list[int], list[int]]  # (prompt token ids, target token ids)


def read_splits(corpus_paths: Sequence[Path]) -> tuple[list[Row], list[Row]]:
    """Return the usable training rows of `corpus_paths`, and their validation rows."""
    corpus = [row for path in corpus_paths for row in read_rows(path)]
    rows = [row for row in corpus if row.split == "train" and (row.plan or row.verdict == "match")]
    if not rows:
        raise InputError(f"{', '.join(map(str, corpus_paths))} has no training rows.")
    return rows, [row for row in corpus if row.split == "validation"]


def build_training_examples(
    rows: Sequence[Row], causal: bool, plan_share: float, paper_share: float, rng: random.Random
) -> list[tuple[str, str]]:
    """Return (prompt, target) pairs for both prompt formats, which share one adapter.

    The paper's format is used for matches without a plan and, with probability `paper_share`, for matches
    with one reason.
    """
    planned_rows = [row for row in rows if row.plan]
    if plan_share < 1:
        planned_rows = rng.sample(planned_rows, round(plan_share * len(planned_rows)))
    examples = [row.build_planned_example(causal) for row in planned_rows]
    for row in rows:
        if row.verdict == "match" and (not row.plan or (len(row.plan) == 1 and rng.random() < paper_share)):
            examples.append(row.build_unplanned_example(causal))
    return examples
