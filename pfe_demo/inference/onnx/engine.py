"""The CPU engine: the exported int8 graphs, run by ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from pfe_demo.common.devices import get_thread_count
from pfe_demo.inference.batching import Inputs
from pfe_demo.inference.checkpoint import Checkpoint
from pfe_demo.inference.onnx.export_cache import open_export
from pfe_demo.inference.onnx.session import create_session
from pfe_demo.inference.onnx.token_table import TokenTable


class OnnxEngine:
    precision = "int8"
    runs_on_cpu = True
    cache_length_step = 16  # one SIMD register, so padding never changes summation order
    batch_bytes = 2e8  # six rows of Flan-T5-large, whose steps are then compute-bound
    max_draft = 31

    def __init__(self, checkpoint: Checkpoint, cache_dir: Path, progress: Callable[[str], None]) -> None:
        self.network = checkpoint.network
        with open_export(checkpoint, cache_dir, progress) as export_directory:
            progress(f"Loading {checkpoint.name}")
            self._tokens = TokenTable(export_directory, self.network.vocabulary)
            self._step = create_session(export_directory / "step.onnx", get_thread_count())
            if self.network.has_encoder:
                self._encoder = create_session(export_directory / "encoder.onnx", get_thread_count())

    def allocate_zeros(self, size: int) -> np.ndarray:
        return np.zeros(size, np.float32)

    def run_encoder(self, inputs: Inputs, memory: np.ndarray) -> None:
        session = self._encoder
        binding = session.io_binding()
        for output, array in zip(session.get_outputs(), memory, strict=True):
            binding.bind_output(output.name, *_get_binding_arguments(array))
        self._run_session(session, binding, inputs)

    def bind_step(self, cache: np.ndarray, memory: np.ndarray | None) -> Callable[[Inputs], np.ndarray]:
        session = self._step
        logits_name, *stored_names = (output.name for output in session.get_outputs())
        binding = session.io_binding()
        for index, name in enumerate(stored_names):
            binding.bind_input(f"cache{index}", *_get_binding_arguments(cache[index]))
            binding.bind_output(name, *_get_binding_arguments(cache[index]))
            if memory is not None:
                binding.bind_input(f"memory{index}", *_get_binding_arguments(memory[index]))

        def run_step(inputs: Inputs) -> np.ndarray:
            logits = np.empty((len(inputs["logit_indices"]), self.network.vocabulary), np.float32)
            binding.bind_output(logits_name, *_get_binding_arguments(logits))
            self._run_session(session, binding, inputs)
            return logits

        return run_step

    def _run_session(
        self, session: onnxruntime.InferenceSession, binding: onnxruntime.IOBinding, inputs: Inputs
    ) -> None:
        inputs = inputs | {"tokens": self._tokens.read_vectors(inputs["tokens"])}
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        session.run_with_iobinding(binding)


def _get_binding_arguments(array: np.ndarray) -> tuple[Any, ...]:
    """Return the `IOBinding` arguments that bind `array` without a copy."""
    return "cpu", 0, np.float32, array.shape, array.ctypes.data
