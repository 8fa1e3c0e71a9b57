"""Greedy and beam search over any engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import merge
from itertools import islice

import numpy as np

from pfe_demo.inference.batching import Batch, Engine, Tokens

# (text including the candidate token, whether the candidate is end-of-sequence) -> whether it is allowed
Constraint = Callable[[str, bool], bool]
DraftFunction = Callable[[Tokens, int, float], list[int]]  # (tokens, max count, min probability) -> draft tokens
MAX_CANDIDATES = 64  # rejected candidates at one position before decoding ends
# Minimum acceptance probability of a draft token. At batch size 1 decoding is memory-bound, so drafts are
# almost free; larger batches are compute-bound, so a rejected draft costs as much as a real token.
MIN_DRAFT_PROBABILITY_SINGLE, MIN_DRAFT_PROBABILITY_BATCHED = 0.35, 0.7


@dataclass(eq=False)
class SequenceState:
    """Decoding state of one sequence."""

    prompt: Tokens
    max_tokens: int
    is_allowed: Callable[[Tokens, int], bool]  # (tokens so far, candidate)
    draft: DraftFunction
    tokens: list[int] = field(default_factory=list)
    is_finished: bool = False


class GreedySearch:
    """Greedy decoding of a set of sequences that may change between steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._batch = engine, Batch(engine)
        self._rows: list[SequenceState] = []

    def run_step(self, sequences: Sequence[SequenceState]) -> None:
        """Extend each of the unfinished `sequences` in place. A sequence that a step omits cannot return.

        The step also feeds draft tokens, and accepts the prefix that matches the model's own choices.
        """
        pending = self._update_rows(sequences)
        min_probability = MIN_DRAFT_PROBABILITY_SINGLE if len(sequences) == 1 else MIN_DRAFT_PROBABILITY_BATCHED
        drafts = [
            row.draft(row.tokens, min(self._engine.max_draft, row.max_tokens - len(row.tokens) - 1), min_probability)
            for row in self._rows
        ]
        input_tokens = [tokens + draft for tokens, draft in zip(pending, drafts, strict=True)]
        logits = self._batch.run_step(input_tokens, [1 + len(draft) for draft in drafts])
        end_token = self._engine.network.end_token
        for row, (sequence, draft) in enumerate(zip(self._rows, drafts, strict=True)):
            for position, scores in enumerate(logits[row]):
                token = next(_iter_allowed_tokens(sequence, sequence.tokens, scores), end_token)
                if token != end_token:
                    sequence.tokens.append(token)
                if token == end_token or draft[position : position + 1] != [token]:
                    break
            self._batch.lengths[row] -= len(draft) - position
            sequence.is_finished = token == end_token or len(sequence.tokens) == sequence.max_tokens

    def _update_rows(self, sequences: Sequence[SequenceState]) -> list[list[int]]:
        """Make the batch's rows `sequences`, in any order. Return the tokens that each row has not been fed."""
        kept_rows = _compact_rows([row for row, sequence in enumerate(self._rows) if sequence in sequences])
        if len(kept_rows) < len(self._rows):
            self._batch.keep_rows(kept_rows)
            self._rows = [self._rows[row] for row in kept_rows]
        pending = [sequence.tokens[-1:] for sequence in self._rows]
        if joining := [sequence for sequence in sequences if sequence not in self._rows]:
            self._batch.add_rows([sequence.prompt for sequence in joining])
            self._rows += joining
            pending += self._batch.first_tokens
        return pending


def run_beam_search(engine: Engine, sequence: SequenceState, width: int) -> None:
    """Set `sequence.tokens` to the beam with the best mean log-probability, following the rules of transformers."""
    end_token, max_tokens = engine.network.end_token, sequence.max_tokens
    batch = Batch(engine, [sequence.prompt])
    pending = batch.first_tokens
    beams: list[tuple[float, list[int]]] = [(0.0, [])]
    finished: list[tuple[float, list[int]]] = []

    def iter_continuations(row: int, scores: np.ndarray) -> Iterator[tuple[float, int, int]]:
        total, tokens = beams[row]
        scores = scores - scores.max()
        scores -= np.log(np.exp(scores).sum())
        allowed = _iter_allowed_tokens(sequence, tokens, scores)
        first = next(allowed, end_token)
        yield total + scores[first], row, first
        yield from ((total + scores[token], row, token) for token in allowed)

    for length in range(1, max_tokens + 1):
        logits = batch.run_step(pending, [1] * len(beams))
        candidates = merge(*(iter_continuations(row, scores[0]) for row, scores in enumerate(logits)), reverse=True)
        rows, next_beams = [], []
        for rank, (total, row, token) in enumerate(candidates):
            if token != end_token:
                rows.append(row)
                next_beams.append((total, [*beams[row][1], token]))
            if rank < width and (token == end_token or length == max_tokens):
                finished.append((total / length, beams[row][1] if token == end_token else next_beams[-1][1]))
            if len(next_beams) == width:
                break
        beams, finished = next_beams, sorted(finished, reverse=True)[:width]
        if not beams or (len(finished) == width and beams[0][0] / length <= finished[-1][0]):
            break
        batch.keep_rows(rows)
        pending = [tokens[-1:] for _, tokens in beams]
    sequence.tokens = finished[0][1]


def _iter_allowed_tokens(sequence: SequenceState, tokens: Tokens, scores: np.ndarray) -> Iterator[int]:
    return (
        token for token in islice(_iter_tokens_by_score(scores), MAX_CANDIDATES) if sequence.is_allowed(tokens, token)
    )


def _iter_tokens_by_score(scores: np.ndarray) -> Iterator[int]:
    scores = scores.copy()
    for _ in range(len(scores)):
        token = int(scores.argmax())
        yield token
        scores[token] = -np.inf


def _compact_rows(rows: list[int]) -> list[int]:
    """Reorder `rows` so that as many as possible keep their index."""
    row_set, from_end = set(rows), reversed(rows)
    return [index if index in row_set else next(from_end) for index in range(len(rows))]
