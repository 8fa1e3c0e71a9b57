"""Draft models for speculative decoding. The generator verifies each draft token, so they never change a text."""

from pathlib import Path
from typing import Protocol, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from pfe_demo.errors import PfeError
from pfe_demo.inference.batching import Tokens
from pfe_demo.inference.draft_network import START, DraftNetwork, DraftState
from pfe_demo.inference.search import DraftFunction

DRAFT_FILE = "draft.safetensors"  # beside an adapter
LOOKUP_LENGTH = 2  # tokens of the text that must occur in the prompt
LOOKUP_PROBABILITY = 0.7  # that a copy from the prompt continues for another token


class DraftModel(Protocol):
    def make_draft_function(self, prompt: Tokens) -> DraftFunction: ...


class PromptLookup:
    """Continues a phrase of the prompt that the text has begun to repeat. It needs no training."""

    def make_draft_function(self, prompt: Tokens) -> DraftFunction:
        ends = {tuple(prompt[end - LOOKUP_LENGTH : end]): end for end in range(LOOKUP_LENGTH, len(prompt))}

        def draft_tokens(tokens: Tokens, max_count: int, min_probability: float) -> list[int]:
            start = ends.get(tuple(tokens[-LOOKUP_LENGTH:]), len(prompt))
            following = enumerate(prompt[start : start + max_count], 1)
            return [token for count, token in following if LOOKUP_PROBABILITY**count >= min_probability]

        return draft_tokens


class TrainedDraftModel:
    def __init__(self, network: DraftNetwork, end_token: int) -> None:
        self._network, self._end_token = network, end_token

    @classmethod
    def load_file(cls, path: Path, end_token: int) -> Self:
        try:
            stored = load_file(path)
        except (OSError, SafetensorError) as error:
            raise PfeError(f"The draft network at {path} is damaged: {error}") from error
        weights = {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in stored.items()}
        return cls(DraftNetwork(weights, np), end_token)

    def make_draft_function(self, prompt: Tokens) -> DraftFunction:
        """Return a function that drafts tokens for `prompt` while their joint probability is high enough."""
        encoded, initial_state = self._network.encode_prompts(np.array([prompt]))
        candidates, candidate_indices = np.unique([*self._network.vocabulary.tolist(), *prompt], return_inverse=True)
        history: list[tuple[int, DraftState, np.ndarray]] = []  # each token fed, and the state and output after it

        def predict_next(tokens: Tokens) -> tuple[int, float]:
            for position, token in enumerate([START, *tokens]):
                if position == len(history) or history[position][0] != token:
                    state = history[position - 1][1] if position else initial_state
                    output, state = self._network.predict_token(encoded, state, np.array([token]))
                    history[position:] = [(token, state, output[0])]
            probabilities = np.bincount(candidate_indices, history[len(tokens)][2])
            return int(candidates[probabilities.argmax()]), probabilities.max()

        def draft_tokens(tokens: Tokens, max_count: int, min_probability: float) -> list[int]:
            drafted: list[int] = []
            joint_probability = 1.0
            while len(drafted) < max_count:
                token, probability = predict_next([*tokens, *drafted])
                joint_probability *= probability
                if joint_probability < min_probability or token in (self._end_token, START):
                    break
                drafted.append(token)
            return drafted

        return draft_tokens
