"""Train the small network that drafts a tuned generator's tokens on a CPU. It changes its speed, never its text."""

import argparse
import random
from pathlib import Path

from safetensors.torch import save_file

from pfe_demo.common.checksums import CHECKSUM_FILE, write_checksums
from pfe_demo.common.fingerprints import compute_fingerprint
from pfe_demo.common.hub import ModelSpec, fetch_model
from pfe_demo.generators.corpus import CORPUS
from pfe_demo.generators.registry import MODELS
from pfe_demo.inference.checkpoint import Checkpoint
from pfe_demo.inference.speculative import DRAFT_FILE
from train.commands.options import parse_positive_int
from train.data.generator_examples import build_training_examples, read_splits
from train.loop import TrainingCheckpoint
from train.models.draft import train_draft_network
from train.models.run_config import RunConfig


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m train draft", description=__doc__)
    parser.add_argument("model", help=f"{', '.join(MODELS)}, or a model's hub name or directory")
    parser.add_argument("adapter", type=Path, help="the directory of its adapter, to which the network is written")
    parser.add_argument("--corpus", type=Path, action="append", help="as for `generator`")
    parser.add_argument("--paper-share", type=float, default=0.5, help="as for `generator`")
    parser.add_argument("--epochs", type=parse_positive_int)
    options = parser.parse_args(argv)
    if not options.adapter.is_dir():
        parser.error(f"{options.adapter} is not a directory")

    model = MODELS.get(options.model)
    spec = ModelSpec(model.hub_id, model.revision) if model else ModelSpec(options.model)
    base_model = Checkpoint(fetch_model(spec), None, spec.name)
    tokenizer, causal = base_model.load_tokenizer(), not base_model.network.has_encoder
    rows, _ = read_splits(options.corpus or [CORPUS])
    examples = [
        (
            tokenizer.encode(prompt).ids,
            [*tokenizer.encode(" " * causal + text, add_special_tokens=False).ids, base_model.network.end_token],
        )
        for prompt, text in build_training_examples(rows, causal, 1, options.paper_share, random.Random(0))
    ]
    resume_path = options.adapter.with_name(f"{options.adapter.name}.draft.resume")
    checkpoint = TrainingCheckpoint(resume_path, compute_fingerprint(examples, options.epochs))
    weights = train_draft_network(examples, RunConfig(checkpoint, epochs=options.epochs))
    save_file(weights, options.adapter / DRAFT_FILE)
    if (options.adapter / CHECKSUM_FILE).exists():
        write_checksums(options.adapter)
    checkpoint.delete_file()
    print(f"Wrote {options.adapter / DRAFT_FILE}")
