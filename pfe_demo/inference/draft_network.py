"""A small recurrent network that predicts a tuned generator's next token, by copying from the prompt or from a list.

It is written once over an array module: torch trains it, and numpy, whose small operations are faster, runs it.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

PADDING, START = -1, -2  # in place of a token id
MASKED_LOGIT = -1e4
EPSILON = 1e-6

Array = Any  # of numpy or torch; the first dimension is the batch


class EncodedPrompts(NamedTuple):
    tokens: Array  # [B, P]
    states: Array  # [B, P, width]


class DraftState(NamedTuple):
    hidden: Array
    context: Array
    copy_probabilities: Array  # [B, P]


class DraftNetwork:
    """`weights["vocabulary"]` lists the tokens that have an embedding, and can be predicted without being copied."""

    def __init__(self, weights: Mapping[str, Array], array_module: ModuleType) -> None:
        self._weights, self._xp = weights, array_module
        self.vocabulary = weights["vocabulary"]  # sorted; starts with START

    def encode_prompts(self, tokens: Array) -> tuple[EncodedPrompts, DraftState]:
        """Return the encoding of `tokens`, which end in any PADDING, and the state before the first token."""
        embeddings, positions = self._embed_tokens(tokens), range(tokens.shape[1])
        directions = []
        for name, order in ("forward", positions), ("backward", reversed(positions)):
            hidden, states = self._weights[f"{name}.initial"], {}
            for position in order:
                updated = self._apply_gru(name, embeddings[:, position], hidden)
                hidden = states[position] = self._xp.where(tokens[:, position, None] == PADDING, hidden, updated)
            directions.append(self._xp.stack([states[position] for position in positions], 1))
        encoded = EncodedPrompts(tokens, self._xp.concatenate(directions, -1))
        return encoded, DraftState(encoded.states[:, 0], encoded.states[:, 0], self._xp.zeros_like(embeddings[..., 0]))

    def predict_token(self, prompts: EncodedPrompts, state: DraftState, token: Array) -> tuple[Array, DraftState]:
        """Return the probabilities of `vocabulary` and then of each prompt position after `token`, and the state."""
        xp, states = self._xp, prompts.states
        mask = (prompts.tokens == PADDING) * xp.full_like(state.copy_probabilities, MASKED_LOGIT)

        def score_positions(name: str, x: Array) -> Array:
            return (states @ self._apply_linear(name, x)[..., None])[..., 0] + mask

        # The positions from which `token` was copied tell the network about a token that has no embedding.
        sources = (prompts.tokens == token[:, None]) * (state.copy_probabilities + 1e-3)
        sources = sources / (sources.sum(-1)[:, None] + EPSILON)
        inputs = xp.concatenate([self._embed_tokens(token), (sources[:, None] @ states)[:, 0], state.context], -1)
        hidden = self._apply_gru("decoder", inputs, state.hidden)
        context = (self._apply_softmax(score_positions("attention", hidden))[:, None] @ states)[:, 0]
        output = xp.tanh(self._apply_linear("output", xp.concatenate([hidden, context], -1)))
        successors = xp.concatenate([0 * sources[:, :1], sources[:, :-1]], -1)
        copy_logits = score_positions("copy", output) + successors * self._apply_linear("successor", output)
        probabilities = self._apply_softmax(xp.concatenate([self._apply_linear("generate", output), copy_logits], -1))
        return probabilities, DraftState(hidden, context, probabilities[:, len(self.vocabulary) :])

    def _embed_tokens(self, tokens: Array) -> Array:
        """Embed `tokens`. Those outside `vocabulary` share the last row."""
        rows = self._xp.searchsorted(self.vocabulary[:-1], tokens)
        return self._weights["embeddings"][self._xp.where(self.vocabulary[rows] == tokens, rows, -1)]

    def _apply_linear(self, name: str, x: Array) -> Array:
        return x @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def _apply_gru(self, name: str, x: Array, hidden: Array) -> Array:
        x, recurrent = self._apply_linear(f"{name}.input", x), self._apply_linear(f"{name}.recurrent", hidden)
        width = hidden.shape[-1]
        gates = 0.5 + 0.5 * self._xp.tanh(x[:, width:] + recurrent[:, width:])
        candidate = self._xp.tanh(x[:, :width] + gates[:, :width] * recurrent[:, :width])
        return candidate + gates[:, width:] * (hidden - candidate)

    def _apply_softmax(self, logits: Array) -> Array:
        exponentials = self._xp.exp(logits - self._xp.amax(logits, -1)[:, None])
        return exponentials / exponentials.sum(-1)[:, None]
