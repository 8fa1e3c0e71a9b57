"""Runs models other than Flan-T5 and GPT-2 with transformers. Slower than `Runtime`."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, batched, islice
from typing import Any

from pfe_demo.common.devices import select_compute_dtype, select_device, use_all_torch_threads
from pfe_demo.common.hub import ModelSpec, fetch_model
from pfe_demo.errors import PfeError
from pfe_demo.inference.runtime import translate_memory_errors
from pfe_demo.inference.search import MAX_CANDIDATES, Constraint

BATCH_SIZE = 16  # decoding one prompt is memory-bound, so a batch costs little more


def get_four_bit_options(device: str) -> dict[str, Any]:
    """Return the `from_pretrained` arguments that load a model onto `device` in NF4."""
    from transformers import BitsAndBytesConfig

    config = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=select_compute_dtype(device)
    )
    return {"quantization_config": config, "device_map": {"": device}}


class TransformersRuntime:
    def __init__(self, spec: ModelSpec, device: str | None) -> None:
        try:
            import peft
            import transformers
        except ImportError as error:
            raise PfeError(f"{spec.name} needs transformers: install pfe-demo[train].") from error
        device = select_device(device)
        model_directory, dtype = fetch_model(spec), select_compute_dtype(device)
        load_options = {"trust_remote_code": False}
        try:
            has_encoder = transformers.AutoConfig.from_pretrained(model_directory, **load_options).is_encoder_decoder
            model_class = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
            model, loading_info = model_class.from_pretrained(
                model_directory,
                dtype=dtype,
                use_safetensors=True,
                output_loading_info=True,
                **(get_four_bit_options(device) if spec.four_bit else {}),
                **load_options,
            )
            if loading_info["missing_keys"] or not any(
                name.endswith(("CausalLM", "LMHeadModel", "Generation")) for name in model.config.architectures
            ):
                raise PfeError(f"{spec.name} is not a model that writes text.")
            if spec.adapter:
                if not (spec.adapter / "adapter_model.safetensors").exists():  # peft would unpickle a .bin
                    raise PfeError(f"{spec.adapter.name} has no adapter_model.safetensors.")
                model = peft.PeftModel.from_pretrained(model, spec.adapter).merge_and_unload()
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(model_directory, **load_options)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise PfeError(f"{spec.name} cannot be loaded: {str(error).strip().splitlines()[0]}") from error
        self._model, self._name, self._lock = model.to(device).eval(), spec.name, threading.Lock()
        self._uses_chat_template = bool(self._tokenizer.chat_template) and not spec.adapter
        self.causal = not has_encoder and not self._uses_chat_template
        self.precision = "nf4" if spec.four_bit else str(dtype)

    def generate_texts(
        self,
        prompts: Sequence[str],
        *,
        max_tokens: int,
        beams: int = 1,
        constraints: Sequence[Constraint | None],
    ) -> list[str]:
        if beams == 1 and not any(constraints) and not self._model.config.is_encoder_decoder:
            return [text for batch in batched(prompts, BATCH_SIZE) for text in self._generate_batch(batch, max_tokens)]
        requests = zip(prompts, constraints, strict=True)
        return [self._generate_text(prompt, max_tokens, constraint, beams) for prompt, constraint in requests]

    def stream_text(self, prompt: str, *, max_tokens: int, constraint: Constraint | None) -> Iterator[str]:
        """Yield the text so far; the last is complete. Closing the iterator stops the generation."""
        from transformers import TextIteratorStreamer

        streamer = TextIteratorStreamer(self._tokenizer, skip_prompt=True, skip_special_tokens=True)
        is_closed = threading.Event()
        options = {"streamer": streamer, "stopping_criteria": [lambda *_, **__: is_closed.is_set()]}
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(self._generate_text, prompt, max_tokens, constraint, 1, **options)
            result.add_done_callback(lambda _: streamer.end())  # ends the iteration after an exception too
            try:
                yield from map(str.strip, accumulate(filter(None, streamer)))
            finally:
                is_closed.set()
        yield result.result()

    def _generate_text(
        self, prompt: str, max_tokens: int, constraint: Constraint | None, beams: int, **options: Any
    ) -> str:
        with self._lock, use_all_torch_threads(), translate_memory_errors(self._name):
            inputs = self._encode_prompt(prompt).to(self._model.device)
            start = 1 if self._model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
            output_ids = self._model.generate(
                input_ids=inputs["input_ids"],
                attention_mask=inputs["attention_mask"],
                max_new_tokens=max_tokens,
                do_sample=False,
                num_beams=beams,
                pad_token_id=self._tokenizer.eos_token_id,
                logits_processor=[
                    lambda ids, scores: self._mask_disallowed_tokens(ids[:, start:], scores, constraint, beams)
                ],
                **options,
            )
            return self._decode_tokens(output_ids[0, start:])

    def _generate_batch(self, prompts: Sequence[str], max_tokens: int) -> list[str]:
        """Decode `prompts` greedily and without constraints, on a decoder-only model."""
        from torch import ones_like
        from torch.nn.utils.rnn import pad_sequence

        with self._lock, use_all_torch_threads(), translate_memory_errors(self._name):
            rows = [self._encode_prompt(prompt)["input_ids"][0].to(self._model.device) for prompt in prompts]
            input_ids = pad_sequence(rows, True, self._tokenizer.eos_token_id, "left")
            output_ids = self._model.generate(
                input_ids=input_ids,
                attention_mask=pad_sequence(list(map(ones_like, rows)), True, 0, "left"),
                max_new_tokens=max_tokens,
                do_sample=False,
                pad_token_id=self._tokenizer.eos_token_id,
            )
            return [self._decode_tokens(row) for row in output_ids[:, input_ids.shape[1] :]]

    def _encode_prompt(self, prompt: str) -> Any:
        if not self._uses_chat_template:
            return self._tokenizer(prompt, return_tensors="pt")
        return self._tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            enable_thinking=False,
            return_tensors="pt",
        )

    def _mask_disallowed_tokens(
        self, generated_ids: Any, scores: Any, constraint: Constraint | None, beams: int
    ) -> Any:
        """Set `scores` to -inf except for each row's `beams` best tokens that `constraint`
        allows, or end-of-sequence if it allows none.
        """
        if constraint is None:
            return scores
        eos_token, masked_scores = self._tokenizer.eos_token_id, scores.new_full(scores.shape, -float("inf"))
        for row, tokens in enumerate(generated_ids.tolist()):
            top_tokens = scores[row].argsort(descending=True)[:MAX_CANDIDATES].tolist()
            allowed = (
                token for token in top_tokens if constraint(self._decode_tokens([*tokens, token]), token == eos_token)
            )
            best = list(islice(allowed, beams)) or [eos_token]
            masked_scores[row, best] = scores[row, best]
        return masked_scores

    def _decode_tokens(self, tokens: Any) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
