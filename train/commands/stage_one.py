"""Train and evaluate Stage I. Each step uses the weights of the steps before it."""

import argparse
import sys
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import get_args

import torch

from pfe_demo.common.devices import select_device
from pfe_demo.common.fingerprints import compute_fingerprint
from pfe_demo.errors import InputError
from pfe_demo.items.occasions import OCCASIONS_FINGERPRINT
from pfe_demo.items.parser import Parser
from pfe_demo.plan.wearable import get_pair_error
from pfe_demo.scoring.extractors.cross_attention import CrossAttention
from pfe_demo.scoring.extractors.features import FeatureEncoder
from pfe_demo.scoring.extractors.rationale import RationaleExtractor
from pfe_demo.scoring.loading import find_weights_directory, prepare_training_directory
from pfe_demo.scoring.minilm import MiniLM
from pfe_demo.scoring.stage_one import StageOne
from pfe_demo.scoring.weights import save_weights
from pfe_demo.settings import Settings
from train.commands.options import parse_positive_int
from train.data import verdict_sources
from train.data.labelled import (
    LABELLED,
    LabelledPair,
    ParseFunction,
    read_labelled_pairs,
    sample_real_matches,
)
from train.data.outfits import filter_usable_outfits, remove_split_overlap
from train.data.pairs import Outfit, read_outfits
from train.data.pairs.outfit import Split
from train.data.verdict_examples import VerdictExample, read_examples
from train.data.verdict_sources import collect_verdict_examples, read_cued_examples, to_examples
from train.evaluation import stage_one, verdicts
from train.loop import TrainingCheckpoint, get_distributed_state
from train.models.run_config import RunConfig
from train.models.stage_one.extractors import sample_training_pairs, train_extractor
from train.models.stage_one.ranking import distil_ensemble, train_ensemble, train_trait_tower
from train.models.stage_one.verdict import calibrate_model, train_verdict_model

CALIBRATION_PAIRS = 1000  # from real outfits
HIGHLIGHTED_PAIRS = 300


class StageOnePipeline:
    """The training and evaluation steps."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.weights_directory: Path = options.checkpoints
        all_outfits = read_outfits(options.data)
        self.outfits = remove_split_overlap(filter_usable_outfits(all_outfits))
        self.training_outfits = self._get_split_outfits("train")
        split_summary = ", ".join(f"{len(self._get_split_outfits(split)):,} {split}" for split in get_args(Split))
        summary = f"Of {len(all_outfits):,} outfits, {len(self.outfits):,} are usable ({split_summary})."
        if len(self.training_outfits) < 2:
            raise InputError(f"{summary} Training needs more, each with items of two slots.")
        get_distributed_state().print(summary, file=sys.stderr)
        self.minilm = MiniLM.load_pretrained()
        self.parser = Parser(Settings().lexicon)
        self.parse: ParseFunction = cache(self.parser.parse_item)
        self.training_checkpoints: list[TrainingCheckpoint] = []

    @cached_property
    def labelled_pairs(self) -> list[LabelledPair]:
        return read_labelled_pairs([*LABELLED, *self.options.labelled], self.parse)

    def fit_scorer(self) -> None:
        ensemble = train_ensemble(self.minilm, self.training_outfits, self._create_run_config("ensemble"))
        scorer = distil_ensemble(ensemble, self.minilm, self.training_outfits, self._create_run_config("scorer"))
        self._save_weights(scorer, "scorer")

    def fit_trait_tower(self) -> None:
        self._save_weights(
            train_trait_tower(self.training_outfits, self.parse, self._create_run_config("traits")), "traits"
        )

    def fit_verdict_model(self) -> None:
        examples = collect_verdict_examples(self.labelled_pairs, self.training_outfits, self.parse, self.options.seed)
        model = train_verdict_model(
            self.minilm, examples, self._create_run_config("verdict"), self.options.continue_from
        )
        real_pairs = sample_real_matches(self._get_split_outfits("valid"), self.parse, CALIBRATION_PAIRS, seed=0)
        hard_pairs = chain(*self._read_hard_pairs("valid").values())
        validation = [*hard_pairs, *self._get_obvious_validation_pairs(), *to_examples(real_pairs)]
        calibrate_model(model, self.minilm, validation)
        self._save_weights(model, "verdict")

    def fit_extractors(self) -> None:
        examples = sample_training_pairs(self.training_outfits, self.parse, self.options.seed)
        if not self.options.paper_recipe:
            examples += read_cued_examples(self.parse)
        torch.manual_seed(self.options.seed)
        for name, model in {"rationale": RationaleExtractor(), "cross-attention": CrossAttention()}.items():
            train_extractor(model, FeatureEncoder(self.minilm), examples, self._create_run_config(name))
            self._save_weights(model, name)

    def print_evaluation(self) -> None:
        if not get_distributed_state().is_main_process:
            return
        stage, held_out = StageOne(self.weights_directory), self._get_split_outfits(self.options.split)
        if not held_out:
            raise InputError(f"No outfit is in the {self.options.split} split, so nothing can be evaluated.")
        hard_pairs, training = self._read_hard_pairs(self.options.split), read_cued_examples(self.parse)
        labelled = hard_pairs | {"obvious pairs": self._get_obvious_validation_pairs()}
        labelled |= {
            path.name: to_examples(read_labelled_pairs([path], self.parse)) for path in self.options.test_pairs
        }
        sources = {name: [o for o in held_out if o.source == name] for name in sorted({o.source for o in held_out})}
        real_pairs = sample_real_matches(held_out, self.parse, HIGHLIGHTED_PAIRS, seed=0)

        def print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
            if columns:
                print(stage_one.format_metrics_table(title, columns), end="\n\n", flush=True)

        print_table(
            "labelled pairs",
            {name: verdicts.evaluate_verdicts(stage, rows, training) for name, rows in labelled.items() if rows},
        )
        print_table(
            "real pairs",
            {name: stage_one.evaluate_real_verdicts(stage, o, self.parse) for name, o in sources.items()},
        )
        hard_items = [e.items for e in chain(*hard_pairs.values()) if not e.occasion and not get_pair_error(e.items)]
        for kind, pairs in {"real": [row.pair for row in real_pairs], "hard": hard_items}.items():
            if pairs:
                print_table(f"highlights, {kind} pairs", verdicts.evaluate_highlights(stage, pairs))
        print_table("triplet accuracy", stage_one.evaluate_ranking(stage, held_out, self.training_outfits, self.parse))

    def _read_hard_pairs(self, split: str) -> dict[str, list[VerdictExample]]:
        """Return the rows of each labelled file of `split`, by a title for its table column."""
        paths = sorted(verdict_sources.LABELS_DIRECTORY.glob(f"{split}*.txt"))
        return {f"hard pairs, {path.stem}": read_examples([path], self.parse) for path in paths}

    def _get_obvious_validation_pairs(self) -> list[VerdictExample]:
        return to_examples(row for row in self.labelled_pairs if row.is_validation)

    def _get_split_outfits(self, split: str) -> list[Outfit]:
        return [outfit for outfit in self.outfits if outfit.split == split]

    def _create_run_config(self, name: str) -> RunConfig:
        """Return the RunConfig of step `name`, and register its checkpoint for deletion after the last step."""
        options = self.options
        labelled = [(a.text, b.text, match) for (a, b), match in self.labelled_pairs]
        label_files = [path.read_bytes() for path in sorted(verdict_sources.LABELS_DIRECTORY.rglob("*.txt"))]
        rule_fingerprints = self.parser.lexicon.fingerprint, OCCASIONS_FINGERPRINT
        config_hash = compute_fingerprint(
            options.seed,
            options.epochs,
            options.paper_recipe,
            options.continue_from,
            self.training_outfits,
            labelled,
            label_files,
            rule_fingerprints,
        )
        checkpoint = TrainingCheckpoint(options.runs / f"{name}.pt", config_hash)
        self.training_checkpoints.append(checkpoint)
        return RunConfig(checkpoint, options.device, options.seed, options.epochs)

    def _save_weights(self, model: torch.nn.Module, name: str) -> None:
        with get_distributed_state().main_process_first():  # the next step reads these weights
            if get_distributed_state().is_main_process:
                print(f"Wrote {save_weights(model, self.weights_directory, name)}")


STEPS = {
    "scorer": StageOnePipeline.fit_scorer,
    "traits": StageOnePipeline.fit_trait_tower,
    "verdict": StageOnePipeline.fit_verdict_model,
    "extractors": StageOnePipeline.fit_extractors,
    "evaluate": StageOnePipeline.print_evaluation,
}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m train stage-one", description=__doc__)
    add = parser.add_argument
    add("steps", nargs="+", choices=[*STEPS, "all"], metavar="STEP", help=f"{', '.join(STEPS)} or all")
    add("--data", type=Path, required=True, help="a folder with pairs/own, pairs/fashionvc, ...")
    add("--checkpoints", type=Path, help="where weights are read and written (default: the data directory)")
    add("--continue-from", type=Path, help="a checkpoint directory whose verdict model is trained further")
    add("--labelled", type=Path, action="append", default=[], help="more rows of item_a, item_b, verdict")
    add("--test-pairs", type=Path, action="append", default=[], help="such rows to evaluate on only")
    add("--split", choices=("valid", "test"), default="valid", help="the outfits to evaluate on")
    add("--paper-recipe", action="store_true", help="train the extractors on true and random pairs alone")
    add("--device", choices=("cpu", "cuda"), default=select_device())
    add("--seed", type=int, default=0)
    add("--epochs", type=parse_positive_int, help="in place of each model's own number")
    add("--runs", type=Path, default=Path("runs/stage-one"), help="where a stopped run keeps its place")
    options = parser.parse_args(argv)
    with get_distributed_state().main_process_first():
        locate_weights = find_weights_directory if set(options.steps) == {"evaluate"} else prepare_training_directory
        options.checkpoints = options.checkpoints or locate_weights(Settings())
    pipeline = StageOnePipeline(options)
    for step, run_step in STEPS.items():
        if {step, "all"} & set(options.steps):
            run_step(pipeline)
    for checkpoint in pipeline.training_checkpoints:  # last, so a resume skips finished steps
        checkpoint.delete_file()
