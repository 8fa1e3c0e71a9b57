"""Decoding state of a batch of sequences, and the index arrays for each step."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Protocol

import numpy as np

from pfe_demo.inference.architectures import TransformerConfig

Inputs = dict[str, np.ndarray]
Tokens = Sequence[int]
MASKED = np.float32(-1e9)
ENCODER_CHUNK_TOKENS = 384  # larger chunks exceed the CPU cache
GROWTH_FACTOR = 1.25  # small, because a buffer is kept between requests
CACHE_HEADROOM = 16  # positions kept when the cache shrinks, so that the next step does not grow it again


class Engine(Protocol):
    """Runs a transformer.

    `cache` and `memory` (cross-attention keys and values) are engine-native arrays of shape [2 * layers, B, H,
    cache_length, head_size], contiguous within each layer.
    """

    network: TransformerConfig
    precision: str
    runs_on_cpu: bool
    cache_length_step: int  # cache lengths are multiples of this
    batch_bytes: float  # maximum size of one batch's keys and values
    max_draft: int  # maximum draft tokens verified per step

    def allocate_zeros(self, size: int) -> Any: ...
    def run_encoder(self, inputs: Inputs, memory: Any) -> None: ...
    def bind_step(self, cache: Any, memory: Any) -> Callable[[Inputs], np.ndarray]: ...


class KeyValueBuffer:
    """An array of keys and values that is resized in place, because page faults on new memory are slow.

    Unwritten positions keep stale values, which attention masks.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._network = engine, engine.network
        self._storage = engine.allocate_zeros(0).reshape(2 * self._network.layers, 0)
        self.array = self._storage.reshape(self._get_shape(0, 0))

    @property
    def length(self) -> int:
        return self.array.shape[3]

    def resize_array(self, row_count: int, min_length: int) -> None:
        """Give `array` `row_count` rows of at least `min_length` positions, preserving the entries that remain."""
        length = min_length + -min_length % self._engine.cache_length_step
        previous, shape = self.array, self._get_shape(row_count, length)
        layer_size = prod(shape[1:])
        if must_grow := layer_size > self._storage.shape[1]:
            self._storage = self._engine.allocate_zeros(shape[0] * int(GROWTH_FACTOR * layer_size)).reshape(
                shape[0], -1
            )
        self.array = self._storage[:, :layer_size].reshape(shape)
        if must_grow or length != previous.shape[3]:
            shared = np.s_[: min(row_count, previous.shape[1]), :, : min(length, previous.shape[3])]
            for target, source in zip(self.array, previous, strict=True):
                target[shared] = source[shared] + 0  # a copy in numpy and torch alike; the two may overlap

    def keep_rows(self, rows: Sequence[int], min_length: int) -> None:
        """Keep only `rows`, in that order. A row whose index is unchanged is not moved."""
        self.resize_array(max(len(rows), self.array.shape[1]), self.length)
        if moved := [index for index, row in enumerate(rows) if index != row]:
            for layer in self.array:
                layer[moved] = layer[[rows[index] for index in moved]]
        self.resize_array(len(rows), min_length)

    def _get_shape(self, row_count: int, length: int) -> tuple[int, ...]:
        return 2 * self._network.layers, row_count, self._network.heads, length, self._network.head_size


class Batch:
    """Key/value cache for a batch, which rows can join and leave between steps.

    Each row has its own entry in `lengths`, so rows can advance and roll back independently.
    """

    def __init__(self, engine: Engine, prompts: Sequence[Tokens] = ()) -> None:
        self._engine, self._network = engine, engine.network
        self._cache, self._memory = KeyValueBuffer(engine), KeyValueBuffer(engine)
        self.lengths, self._prompt_lengths = np.zeros((2, 0), np.int64)
        self._step: Callable[[Inputs], np.ndarray] | None = None
        self.first_tokens: list[list[int]] = []  # what the first step must feed to each of the rows added last
        if prompts:
            self.add_rows(prompts)

    def add_rows(self, prompts: Sequence[Tokens]) -> None:
        self.lengths = np.append(self.lengths, [0] * len(prompts))
        self._prompt_lengths = np.append(self._prompt_lengths, [len(prompt) for prompt in prompts])
        self._cache.resize_array(len(self.lengths), self._cache.length)
        self._step = None
        if self._network.has_encoder:
            self._encode_prompts(prompts)
            self.first_tokens = [[self._network.start_token] for _ in prompts]
        else:
            self.first_tokens = [list(prompt) for prompt in prompts]

    def run_step(self, tokens: Sequence[Tokens], logit_counts: Sequence[int]) -> list[np.ndarray]:
        """Feed `tokens[row]` to each row. Return the logits of each row's last `logit_counts[row]` tokens."""
        counts = np.array([len(row) for row in tokens])
        if (required_length := int(self.lengths.max() + counts.max())) > self._cache.length:
            self._cache.resize_array(len(tokens), required_length)
            self._step = None
        inputs = _pack_tokens(tokens, int(counts.max()))
        positions = self.lengths[:, None] + np.arange(counts.max())
        distances = positions[:, :, None] - np.arange(self._cache.length)  # [B, T, S]
        inputs["starts"] = self.lengths
        inputs["mask"] = _build_attention_mask(distances[:, None] >= 0)
        ends = counts.cumsum()
        inputs["logit_indices"] = np.concatenate(
            [np.arange(end - n, end) for end, n in zip(ends, logit_counts, strict=True)]
        )
        if self._network.has_encoder:
            inputs["buckets"] = compute_decoder_buckets(self._network, distances)
            inputs["prompt_mask"] = self._build_prompt_mask()
        else:
            inputs["positions"] = positions.ravel()[inputs["real"]]
        memory = self._memory.array if self._network.has_encoder else None
        self._step = self._step or self._engine.bind_step(self._cache.array, memory)
        logits = self._step(inputs)
        self.lengths = self.lengths + counts
        return np.split(logits, np.cumsum(logit_counts)[:-1])

    def keep_rows(self, rows: Sequence[int]) -> None:
        """Keep only `rows`, in that order, and drop the positions that only other rows used."""
        self.lengths, self._prompt_lengths = self.lengths[list(rows)], self._prompt_lengths[list(rows)]
        self._cache.keep_rows(rows, min(self._cache.length, int(self.lengths.max(initial=0)) + CACHE_HEADROOM))
        if self._network.has_encoder:
            self._memory.keep_rows(rows, int(self._prompt_lengths.max(initial=0)))
        self._step = None

    def _encode_prompts(self, prompts: Sequence[Tokens]) -> None:
        """Write the memory of the last `len(prompts)` rows."""
        self._memory.resize_array(len(self.lengths), int(self._prompt_lengths.max()))
        length = self._memory.length
        buckets = compute_encoder_buckets(self._network, length)
        masks, memory = self._build_prompt_mask()[-len(prompts) :], self._memory.array[:, -len(prompts) :]
        size = max(1, ENCODER_CHUNK_TOKENS // length)
        for start in range(0, len(prompts), size):
            rows = slice(start, start + size)
            inputs = _pack_tokens(prompts[rows], length) | {"mask": masks[rows], "buckets": buckets[None]}
            self._engine.run_encoder(inputs, memory[:, rows])

    def _build_prompt_mask(self) -> np.ndarray:
        return _build_attention_mask(np.arange(self._memory.length) < self._prompt_lengths[:, None, None, None])


def _pack_tokens(rows: Sequence[Tokens], width: int) -> Inputs:
    """Concatenate `rows`. `spread` [B, T] maps padded positions to packed indices; `real` [N] is the inverse."""
    is_real = np.arange(width) < np.array([len(row) for row in rows])[:, None]
    return {
        "tokens": np.concatenate(rows, dtype=np.int64),
        "spread": is_real.cumsum().reshape(is_real.shape) - 1,
        "real": np.flatnonzero(is_real),
    }


def _build_attention_mask(visible: np.ndarray) -> np.ndarray:
    return np.where(visible, np.float32(0), MASKED)


def compute_encoder_buckets(network: TransformerConfig, length: int) -> np.ndarray:
    distances, half = np.arange(length) - np.arange(length)[:, None], network.buckets // 2
    return _compute_position_buckets(abs(distances), half, network.max_distance) + half * (distances > 0)


def compute_decoder_buckets(network: TransformerConfig, distances: np.ndarray) -> np.ndarray:
    return _compute_position_buckets(distances.clip(0), network.buckets, network.max_distance)


def _compute_position_buckets(distances: np.ndarray, count: int, max_distance: int) -> np.ndarray:
    """Return T5's relative position buckets: exact for small `distances`, logarithmic for large ones."""
    exact = count // 2
    log_fraction = np.log(distances.clip(exact).astype(np.float32) / exact) / np.float32(np.log(max_distance / exact))
    far = exact + (log_fraction * (count - exact)).astype(np.int64)
    return np.where(distances < exact, distances, far.clip(max=count - 1))
