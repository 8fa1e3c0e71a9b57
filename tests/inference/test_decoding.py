from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pfe_demo.errors import InputError, PfeError
from pfe_demo.inference.batching import Batch
from pfe_demo.inference.search import MAX_CANDIDATES
from tests.support.decoding import reject_end_token


def test_logits_are_independent_of_batch_and_chunk_size(tiny, int8):
    prompts, tokens = [tiny.tokenizer.encode(prompt).ids for prompt in tiny.prompts], list(range(5, 25))
    single_batch = Batch(int8.engine, prompts[:1])
    step_tokens = [single_batch.first_tokens[0], *([token] for token in tokens)]
    stepwise_logits = np.concatenate([single_batch.run_step([step], [1])[0] for step in step_tokens])
    full_batch = Batch(int8.engine, prompts)
    rows = [first + tokens[row:] for row, first in enumerate(full_batch.first_tokens)]
    batched_logits = full_batch.run_step(rows, [len(tokens) + 1 - row for row in range(len(rows))])[0]
    np.testing.assert_array_equal(batched_logits, stepwise_logits)


def test_batched_generation_matches_unbatched_in_order(tiny, int8):
    prompts = [f"w{first} w{first + 1} " * (1 + first % 9) for first in range(3, 78)]
    expected = [int8.generate_texts([prompt], max_tokens=20)[0] for prompt in prompts]
    assert len({len(text.split()) for text in expected}) > 1
    assert int8.generate_texts(prompts, max_tokens=20) == expected
    assert int8.generate_texts([], max_tokens=20) == []


def test_stream_yields_prefixes_of_generated_text(tiny, int8):
    steps = list(int8.stream_text(tiny.prompts[1], max_tokens=40, constraint=reject_end_token))
    assert len(steps) > 1
    assert all(later.startswith(earlier) for earlier, later in zip(steps, steps[1:], strict=False))
    assert steps[-1:] == int8.generate_texts(tiny.prompts[1:2], max_tokens=40, constraints=[reject_end_token])


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_streams_run_concurrently_and_can_be_abandoned(tiny, int8, fp32, precision):
    runtime = {"int8": int8, "fp32": fp32}[precision]

    def get_final_streamed_text(prompt):
        return list(runtime.stream_text(prompt, max_tokens=12))[-1]

    expected = [get_final_streamed_text(prompt) for prompt in tiny.prompts]
    abandoned = runtime.stream_text(tiny.prompts[0], max_tokens=12, constraint=reject_end_token)
    next(abandoned)
    with ThreadPoolExecutor(7) as pool:
        assert list(pool.map(get_final_streamed_text, tiny.prompts)) == expected


def test_guard_matches_transformers_suppress_tokens(tiny, fp32):
    prompt = tiny.prompts[1]
    banned = fp32.generate_texts([prompt], max_tokens=1, constraints=[reject_end_token])[0]
    guards = [lambda text, is_end: not is_end and banned not in text.split(), None]
    guarded, unguarded = fp32.generate_texts([prompt, prompt], max_tokens=15, constraints=guards)
    assert guarded == tiny.generate_reference_text(prompt, max_new_tokens=15, suppress_tokens=[1, int(banned[1:])])
    assert unguarded == tiny.generate_reference_text(prompt, max_new_tokens=15)


@pytest.mark.parametrize("beams", [1, 3])
def test_generation_stops_when_guard_rejects_all_tokens(tiny, int8, beams):
    guard_calls = []

    def reject_all(text, is_end):
        guard_calls.append(text)
        return False

    assert int8.generate_texts(tiny.prompts[:1], max_tokens=9, beams=beams, constraints=[reject_all]) == [""]
    assert len(guard_calls) == MAX_CANDIDATES
    assert list(int8.stream_text(tiny.prompts[0], max_tokens=9, constraint=reject_all)) == [""]


def test_beam_search_applies_guard(tiny, int8):
    def allow_odd_tokens(text, is_end):
        return not is_end and all(int(word[1:]) % 2 for word in text.split())

    (text,) = int8.generate_texts(tiny.prompts[:1], max_tokens=20, beams=3, constraints=[allow_odd_tokens])
    assert text and allow_odd_tokens(text, False)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("w5 " * 2000, {"max_tokens": 5}, "this has 2000"),
        ("", {"max_tokens": 5}, "this has 0"),
        ("w5", {"max_tokens": 0}, "max_tokens"),
        ("w5", {"max_tokens": 5, "beams": 0}, "beams"),
    ],
    ids=["long", "empty", "no tokens", "no beams"],
)
def test_invalid_request_raises_input_error(int8, prompt, options, message):
    with pytest.raises(InputError, match=message):
        int8.generate_texts([prompt], **options)


def test_lone_surrogate_in_prompt_is_replaced(int8):
    assert int8.generate_texts(["w5 \ud83d"], max_tokens=5) == int8.generate_texts(["w5 ?"], max_tokens=5)


def test_out_of_memory_raises_and_runtime_recovers(tiny, int8, monkeypatch):
    expected = int8.generate_texts(tiny.prompts, max_tokens=5)
    with monkeypatch.context() as patch:
        patch.setattr(int8.engine, "bind_step", lambda cache, memory: np.zeros(2**60, np.uint8))
        with pytest.raises(PfeError, match="out of memory"):
            int8.generate_texts(tiny.prompts, max_tokens=5)
    assert int8.generate_texts(tiny.prompts, max_tokens=5) == expected
