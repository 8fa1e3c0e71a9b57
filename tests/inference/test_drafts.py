"""Speculative decoding: drafts save steps, and never change a text."""

import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from safetensors.torch import save_file

from pfe_demo.errors import PfeError
from pfe_demo.inference.batching import Batch
from pfe_demo.inference.speculative import DRAFT_FILE, PromptLookup, TrainedDraftModel
from tests.support.decoding import reject_end_token
from train.commands import draft
from train.loop import TrainingCheckpoint
from train.models.draft import train_draft_network
from train.models.run_config import RunConfig

END_TOKEN = 1


def train_draft_file(examples, directory, epochs):
    weights = train_draft_network(examples, RunConfig(TrainingCheckpoint(directory / "resume.pt", ""), epochs=epochs))
    save_file(weights, directory / DRAFT_FILE)
    return directory / DRAFT_FILE


def test_trained_drafts_reduce_steps_without_changing_text(tiny, int8, tmp_path):
    prompts = [tiny.prompts[0], tiny.prompts[5]]
    options = {"max_tokens": 12, "constraints": [reject_end_token] * len(prompts)}
    with patch.object(int8.engine, "max_draft", 0):
        expected = int8.generate_texts(prompts, **options)
    examples = [[tiny.tokenizer.encode(text).ids for text in pair] for pair in zip(prompts, expected, strict=True)]
    runtime = int8.copy_with_draft_model(train_draft_file(examples, tmp_path, epochs=50))
    with patch.object(Batch, "run_step", autospec=True, side_effect=Batch.run_step) as run_step:
        assert runtime.generate_texts(prompts, **options) == expected
    assert run_step.call_count <= 8  # 12 without drafts
    # On other prompts the drafts are wrong.
    assert runtime.generate_texts(tiny.prompts, max_tokens=20) == int8.generate_texts(tiny.prompts, max_tokens=20)


def test_draft_network_copies_unseen_tokens_and_recovers_from_rejection(tmp_path):
    pairs = np.random.default_rng(0).integers(10, 40, (480, 2)).tolist()
    examples = [([a, 5, b], [6, b, 7, a, END_TOKEN]) for a, b in pairs]
    model = TrainedDraftModel.load_file(train_draft_file(examples, tmp_path, epochs=10), END_TOKEN)
    draft_tokens = model.make_draft_function([5000, 5, 6000])
    assert draft_tokens([], 10, 0.3) == [6, 6000, 7, 5000]
    draft_tokens([6, 7], 10, 0.3)  # the generator chose another token
    assert draft_tokens([6, 6000], 1, 0.3) == [7]


def test_prompt_lookup_continues_a_repeated_phrase():
    draft_tokens = PromptLookup().make_draft_function([20, 21, 22, 23, 24, 25])
    assert draft_tokens([9, 20, 21], 5, 0.35) == [22, 23]
    assert draft_tokens([9, 21], 5, 0.35) == draft_tokens([], 5, 0.35) == []


def test_damaged_draft_file_raises_with_its_path(tmp_path):
    (tmp_path / DRAFT_FILE).write_bytes(b"damaged")
    with pytest.raises(PfeError, match="draft.safetensors is damaged"):
        TrainedDraftModel.load_file(tmp_path / DRAFT_FILE, END_TOKEN)


def test_draft_command_writes_a_loadable_network(tiny, int8, tmp_path):
    adapter = shutil.copytree(tiny.spec.adapter, tmp_path / "adapter")
    row = {"items": ["w3", "w4"], "features": [["w5"], ["w6"]], "explanation": "w5 w3 w7 w6 w4"}
    (tmp_path / "corpus.jsonl").write_text(json.dumps(row))
    draft.main([tiny.spec.hub_id, str(adapter), "--corpus", str(tmp_path / "corpus.jsonl"), "--epochs", "1"])
    runtime = int8.copy_with_draft_model(adapter / DRAFT_FILE)
    assert runtime.generate_texts(tiny.prompts, max_tokens=9) == int8.generate_texts(tiny.prompts, max_tokens=9)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["adapter", "corpus.jsonl"]
