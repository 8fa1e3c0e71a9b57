"""The explanation corpus: rows of two items, their plan and a text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pfe_demo.case import CaseItem, Reason, Verdict
from pfe_demo.common.tables import read_text
from pfe_demo.errors import InputError
from pfe_demo.generators.prompts import AFTER_PLAN, build_paper_prompt, build_planned_prompt, format_plan
from pfe_demo.settings import EXAMPLES

CORPUS = EXAMPLES / "explanations.jsonl"


@dataclass(frozen=True)
class Row:
    items: list[str]  # garments
    features: list[list[str]]
    verdict: Verdict = "match"
    plan: list[Reason] = field(default_factory=list)
    explanation: str = ""
    split: str = "train"
    relation: str = ""  # of a row without a plan

    def build_planned_example(self, causal: bool) -> tuple[str, str]:
        """Return (prompt, target) for the prompt that contains the plan."""
        return build_planned_prompt(self.plan, causal), self.explanation

    def build_unplanned_example(self, causal: bool) -> tuple[str, str]:
        """Return (prompt, target) for the paper's prompt.

        The target is the plan or the relation, if any, followed by the explanation.
        """
        plan = f"{self.relation}." if self.relation else format_plan(self.plan)
        plan_prefix = f"{plan}{AFTER_PLAN} " if plan else ""
        return build_paper_prompt(self.to_case_items(), causal), plan_prefix + self.explanation

    def to_case_items(self) -> list[CaseItem]:
        """Return the items with a rationale: the plan's cues, else the first feature. Without a plan, all features."""
        case_items = []
        for side, (garment, features) in enumerate(zip(self.items, self.features, strict=True)):
            cues = [word for word in features if any(word == reason.cues[side] for reason in self.plan)]
            rationale = (cues or features[:1]) if self.plan else features
            case_items.append(CaseItem(" ".join([*features, garment]), garment, None, features, rationale))
        return case_items


def read_corpus(path: Path = CORPUS, split: str | None = None) -> list[Row]:
    adapter, rows = TypeAdapter(Row), []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            rows += [adapter.validate_json(line)] if line.strip() else []
        except ValidationError as error:
            first_error = error.errors()[0]
            field_path = ".".join(map(str, first_error["loc"]))
            raise InputError(f"{path.name}, line {line_number}: {field_path} {first_error['msg']}.") from error
    return [row for row in rows if split in (None, row.split)]


@cache
def load_training_rows(path: Path) -> Sequence[Row]:
    """Return the train split of the corpus at `path`, cached and shared by all generators."""
    return read_corpus(path, "train")


def find_nearest_rows(rows: Sequence[Row], plan: Sequence[Reason], count: int) -> list[Row]:
    """Return the `count` rows whose plans are most similar to `plan`, the most similar last."""

    def compute_similarity(row: Row) -> int:
        overlap_score = sum(
            4 * (reason.relation == row_reason.relation)
            + 2 * (reason.effect == row_reason.effect)
            + (sorted(reason.traits) == sorted(row_reason.traits))
            for reason, row_reason in zip(plan, row.plan, strict=False)
        )
        return overlap_score + 5 * (len(plan) == len(row.plan))

    return sorted(rows, key=compute_similarity)[-count:]
