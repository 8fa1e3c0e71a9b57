"""Batched and streaming text generation on an `Engine`."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tokenizers import Tokenizer

from pfe_demo.errors import InputError, PfeError
from pfe_demo.inference.batching import Engine, Tokens
from pfe_demo.inference.scheduler import Scheduler
from pfe_demo.inference.search import Constraint, SequenceState, run_beam_search
from pfe_demo.inference.speculative import DraftModel, PromptLookup, TrainedDraftModel

# Matched by message: ONNX Runtime, CUDA and cuBLAS have no out-of-memory exception class.
OUT_OF_MEMORY_MESSAGES = (
    "out of memory",
    "bad_alloc",
    "Failed to allocate",
    "can't allocate",
    "ALLOC_FAILED",
)


class Runtime:
    """Generates text from prompts. Thread-safe: concurrent calls share decoding steps."""

    def __init__(self, engine: Engine, tokenizer: Tokenizer, name: str) -> None:
        self.engine, self.precision = engine, engine.precision
        self.tokenizer, self._name = tokenizer, name
        self.causal = not engine.network.has_encoder
        self._scheduler = Scheduler(engine)
        self._draft_model: DraftModel = PromptLookup()

    def copy_with_draft_model(self, path: Path) -> "Runtime":
        """Return a runtime that shares this one's batch, and drafts tokens with the network at `path`."""
        runtime = copy.copy(self)
        runtime._draft_model = TrainedDraftModel.load_file(path, self.engine.network.end_token)
        return runtime

    def generate_texts(
        self,
        prompts: Sequence[str],
        *,
        max_tokens: int,
        beams: int = 1,
        constraints: Sequence[Constraint | None] | None = None,
    ) -> list[str]:
        if beams < 1:
            raise InputError(f"The number of beams must be 1 or more, not {beams}.")
        requests = zip(prompts, constraints or [None] * len(prompts), strict=True)
        sequences = [self._create_sequence(prompt, max_tokens, constraint) for prompt, constraint in requests]
        with translate_memory_errors(self._name):
            if beams == 1:
                for _ in self._scheduler.decode_sequences(sequences):
                    pass
            else:
                for sequence in sequences:
                    run_beam_search(self.engine, sequence, beams)
        return [self._decode_tokens(sequence.tokens) for sequence in sequences]

    def stream_text(self, prompt: str, *, max_tokens: int, constraint: Constraint | None = None) -> Iterator[str]:
        """Yield the text generated so far, at least once. The last value equals the result of `generate_texts`."""
        sequence, previous_text = self._create_sequence(prompt, max_tokens, constraint), ""
        with translate_memory_errors(self._name):
            for _, tokens in self._scheduler.decode_sequences([sequence]):
                if (current_text := self._decode_tokens(tokens)) != previous_text:
                    yield (previous_text := current_text)
        if not previous_text:
            yield previous_text

    def _encode_prompt(self, prompt: str, max_tokens: int) -> Tokens:
        network = self.engine.network
        if not 0 < max_tokens < network.max_positions:
            raise InputError(f"max_tokens must be from 1 to {network.max_positions - 1}, not {max_tokens}.")
        tokens = self.tokenizer.encode(prompt.encode(errors="replace").decode()).ids
        limit = network.max_positions - (0 if network.has_encoder else max_tokens)
        if not 0 < len(tokens) <= limit:
            raise InputError(f"{self._name} takes a prompt of 1 to {limit} tokens; this has {len(tokens)}.")
        return tokens

    def _decode_tokens(self, tokens: Tokens) -> str:
        # GPT-2's byte-level tokens can end inside a multi-byte character.
        return self.tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}").strip()

    def _create_sequence(self, prompt: str, max_tokens: int, constraint: Constraint | None) -> SequenceState:
        def is_allowed(tokens: Tokens, candidate: int) -> bool:
            is_end = candidate == self.engine.network.end_token
            return constraint is None or constraint(
                self._decode_tokens(tokens if is_end else [*tokens, candidate]), is_end
            )

        prompt_tokens = self._encode_prompt(prompt, max_tokens)
        draft = self._draft_model.make_draft_function(prompt_tokens)
        return SequenceState(prompt_tokens, max_tokens, is_allowed, draft)


@contextmanager
def translate_memory_errors(name: str) -> Iterator[None]:
    """Convert out-of-memory exceptions to a PfeError that names the model `name`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or any(message in str(error) for message in OUT_OF_MEMORY_MESSAGES):
            raise PfeError(f"{name} ran out of memory. Try a smaller generator.") from error
        raise
