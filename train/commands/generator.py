"""Train a generator's LoRA adapter on the explanation corpus, or on a table in the paper's PFE format."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import AutoTokenizer

from pfe_demo.common.checksums import write_checksums
from pfe_demo.common.fingerprints import compute_fingerprint
from pfe_demo.common.hub import ModelSpec, fetch_model
from pfe_demo.generators.constraints import DRESS_VERBS, VOCABULARY_FILE, split_words
from pfe_demo.generators.corpus import CORPUS, Row
from pfe_demo.generators.language_model import BaseModelConfig
from pfe_demo.generators.prompts import AFTER_PLAN, format_plan
from pfe_demo.generators.registry import MODELS, get_trained_adapter_directory
from pfe_demo.items.parser import Parser
from pfe_demo.settings import Settings
from train.commands.options import parse_positive_int
from train.data.generator_examples import Example, build_training_examples, read_splits
from train.loop import TrainingCheckpoint, get_distributed_state, train_language_model
from train.models.base_model import load_base_model

IGNORE_INDEX = -100
SAVE_INTERVAL = 20
BATCHES_PER_BUCKET = 24  # each bucket is sorted by length to minimise padding


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m train generator", description=__doc__)
    parser.add_argument("model", help=f"{', '.join(MODELS)}, or a model's hub name or folder")
    parser.add_argument("--corpus", type=Path, action="append", help="a .jsonl corpus or a PFE table; repeatable")
    parser.add_argument("--continue-from", type=Path, help="an adapter to train further")
    parser.add_argument("--output", type=Path, help="default: the data folder, where the app looks first")
    parser.add_argument("--epochs", type=parse_positive_int, default=1)
    parser.add_argument("--batch-size", type=parse_positive_int, default=8)
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--rank", type=parse_positive_int, default=8)
    parser.add_argument("--paper-share", type=float, default=0.5, help="of rows that also teach `:paper`")
    parser.add_argument("--plan-share", type=float, default=1.0, help="of rows with a plan that are trained on")
    parser.add_argument("--four-bit", action="store_true", help="QLoRA; always so for flan-t5-xl")
    parser.add_argument("--bf16", action="store_true", help="on a CPU that has it, about twice as fast")
    parser.add_argument("--seed", type=int, default=0)
    train_adapter(parser.parse_args(argv))


def train_adapter(options: argparse.Namespace) -> None:
    """Train and save a LoRA adapter as the command-line `options` specify, then print its validation loss."""
    source = str(Path(options.model).resolve()) if Path(options.model).is_dir() else options.model
    model_info = MODELS.get(options.model) or BaseModelConfig(Path(source).name.lower(), source, source)
    rows, validation = read_splits(options.corpus or [CORPUS])
    has_plans = any(row.plan for row in rows)
    # An adapter trained without plans must not shadow the shipped one, which supports plans.
    output_directory = options.output or get_trained_adapter_directory(
        Settings(), model_info.name if has_plans else f"{model_info.name}-pfe"
    )
    spec = ModelSpec(model_info.hub_id, model_info.revision, four_bit=model_info.four_bit or options.four_bit)
    device = get_distributed_state().device
    torch.manual_seed(options.seed)
    model = _create_lora_model(spec, options, device.type)
    causal = not model.config.is_encoder_decoder
    tokenizer = AutoTokenizer.from_pretrained(fetch_model(spec))

    def tokenize_examples(texts: list[tuple[str, str]]) -> list[Example]:
        prefix = " " if causal else ""
        return [
            (
                tokenizer.encode(prompt),
                [*tokenizer.encode(prefix + text, add_special_tokens=False), eos_token_id],
            )
            for prompt, text in texts
            for eos_token_id in [tokenizer.eos_token_id]
        ]

    def compute_loss(batch: list[Example]) -> torch.Tensor:
        inputs = {name: tensor.to(device) for name, tensor in _collate_batch(batch, causal).items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=model.dtype == torch.bfloat16):
            return model(**inputs, use_cache=False).loss

    rng = random.Random(options.seed)
    batches = [
        batch
        for _ in range(options.epochs)
        for batch in _make_batches(
            tokenize_examples(build_training_examples(rows, causal, options.plan_share, options.paper_share, rng)),
            options.batch_size,
            rng,
        )
    ]
    config_hash = compute_fingerprint(spec.hub_id, spec.four_bit, options.rank, options.learning_rate, batches)
    checkpoint = TrainingCheckpoint(
        output_directory.with_name(output_directory.name + ".resume"), config_hash, SAVE_INTERVAL
    )
    train_language_model(model, batches, compute_loss, options.learning_rate, checkpoint)
    if get_distributed_state().is_main_process:
        _save_adapter(model, spec, rows, output_directory)
        checkpoint.delete_file()
        print(f"Saved {output_directory}")
        validation_examples = tokenize_examples(
            [
                row.build_planned_example(causal) if row.plan else row.build_unplanned_example(causal)
                for row in validation
            ]
        )
        with torch.no_grad():
            losses = [compute_loss(batch).item() for batch in _make_batches(validation_examples, 16, rng)]
        if losses:
            print(f"Validation loss: {sum(losses) / len(losses):.3f}")


def build_general_vocabulary(rows: Sequence[Row], parser: Parser) -> list[str]:
    """Return the sorted words of the plans and explanations in `rows`, excluding those that
    name a colour, material, pattern or garment.
    """
    words: set[str] = set()
    for row in rows:
        item_words = split_words(" ".join([*row.items, *(word for features in row.features for word in features)]))
        words |= set(split_words(f"{format_plan(row.plan)} {row.explanation}")) - set(item_words)
    generic = {"plain", "colourful", *DRESS_VERBS, *split_words(AFTER_PLAN)}
    return sorted({word for word in words if not parser.find_mentions(word)} | generic)


def _create_lora_model(spec: ModelSpec, options: argparse.Namespace, device: str) -> Any:
    base = load_base_model(spec, device)
    if options.bf16 and not spec.four_bit:
        base = base.to(torch.bfloat16)
    if device == "cpu":
        base.set_attn_implementation("eager")  # faster than the fused kernel for texts this short
    if options.continue_from:
        return PeftModel.from_pretrained(base, options.continue_from, is_trainable=True).eval()
    causal = not base.config.is_encoder_decoder
    config = LoraConfig(
        r=options.rank,
        lora_alpha=2 * options.rank,
        target_modules="all-linear",
        fan_in_fan_out=causal,
        task_type="CAUSAL_LM" if causal else "SEQ_2_SEQ_LM",
    )
    # No dropout: an epoch or two of a small adapter does not overfit, and steps are a fifth faster.
    return get_peft_model(base, config).eval()


def _make_batches(examples: list[Example], batch_size: int, rng: random.Random) -> list[list[Example]]:
    """Shuffle `examples` in place and group them into shuffled batches of similar length."""
    rng.shuffle(examples)
    batches = []
    for start in range(0, len(examples), batch_size * BATCHES_PER_BUCKET):
        bucket = sorted(examples[start : start + batch_size * BATCHES_PER_BUCKET], key=lambda e: len(e[0]) + len(e[1]))
        batches += [bucket[first : first + batch_size] for first in range(0, len(bucket), batch_size)]
    rng.shuffle(batches)
    return batches


def _collate_batch(batch: list[Example], causal: bool) -> dict[str, torch.Tensor]:
    def pad_rows(rows: list[list[int]], padding_value: int) -> torch.Tensor:
        width = -(-max(map(len, rows)) // 4) * 4  # multiple of 4: the CPU builds a kernel per shape
        return torch.tensor([row + [padding_value] * (width - len(row)) for row in rows])

    inputs = [prompt + text if causal else prompt for prompt, text in batch]
    labels = [[IGNORE_INDEX] * len(prompt) + text if causal else text for prompt, text in batch]
    return {
        "input_ids": pad_rows(inputs, 0),
        "attention_mask": pad_rows([[1] * len(row) for row in inputs], 0),
        "labels": pad_rows(labels, IGNORE_INDEX),
    }


def _save_adapter(model: Any, spec: ModelSpec, rows: Sequence[Row], output_directory: Path) -> None:
    """Write the adapter's config and float16 weights, and its vocabulary if `rows` have plans."""
    output_directory.mkdir(parents=True, exist_ok=True)
    config = model.peft_config["default"]
    config.base_model_name_or_path, config.revision = spec.hub_id, spec.revision
    config.target_modules = sorted({name.rpartition(".")[2] for name in config.target_modules})
    config.save_pretrained(output_directory)
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    float16_weights = {name: weight.to("cpu", torch.float16).contiguous() for name, weight in weights.items()}
    save_file(float16_weights, output_directory / "adapter_model.safetensors", {"format": "pt"})
    write_checksums(output_directory)
    if any(row.plan for row in rows):
        words = build_general_vocabulary(rows, Parser())
        (output_directory / VOCABULARY_FILE).write_text("\n".join(words) + "\n", encoding="utf-8")
    else:
        (output_directory / VOCABULARY_FILE).unlink(missing_ok=True)
