"""SigLIP's image and text encoders, implemented here because importing transformers takes seconds."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from pfe_demo.common.devices import use_all_torch_threads
from pfe_demo.common.hub import WEIGHTS_FILE, ModelSpec, fetch_model, ignore_progress

SIGLIP = ModelSpec("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")
WIDTH, HEADS, DEPTH = 768, 12, 12
IMAGE_SIZE, PATCH_SIZE = 224, 16
TEXT_LENGTH = 64  # tokens; the model was trained with unmasked padding to exactly this length
PAD_ID = 1
TEXT_BATCH_SIZE = 8


class _Encoder:
    """The transformer under `prefix`. Weights are held in fp16, which halves their memory, and computed in fp32."""

    def __init__(self, prefix: str, progress: Callable[[str], None]) -> None:
        self.model_directory = fetch_model(SIGLIP, progress)
        path = self.model_directory / WEIGHTS_FILE
        # Each tensor has its own memory mapping, so that the fp32 pages are released as loading proceeds.
        self._weights = {
            name.removeprefix(prefix): safe_open(path, "pt").get_tensor(name).half()
            for name in safe_open(path, "pt").offset_keys()
            if name.startswith(prefix)
        }

    def get_weight(self, name: str) -> Tensor:
        return self._weights[name].float()

    @use_all_torch_threads()
    def run_layers(self, x: Tensor) -> Tensor:
        """Embeddings (batch, positions, WIDTH) -> last hidden states, before the final normalisation."""
        x = x + self.get_weight("embeddings.position_embedding.weight")
        for layer in (f"encoder.layers.{index}" for index in range(DEPTH)):
            normalized = self.apply_layer_norm(x, f"{layer}.layer_norm1")
            attended = _apply_attention(*(self.apply_linear(normalized, f"{layer}.self_attn.{p}_proj") for p in "qkv"))
            x = x + self.apply_linear(attended, f"{layer}.self_attn.out_proj")
            x = x + self.apply_mlp(self.apply_layer_norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
        return x

    def apply_linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self.get_weight(f"{name}.weight"), self.get_weight(f"{name}.bias"))

    def apply_layer_norm(self, x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, (WIDTH,), self.get_weight(f"{name}.weight"), self.get_weight(f"{name}.bias"), eps=1e-6)

    def apply_mlp(self, x: Tensor, name: str) -> Tensor:
        return self.apply_linear(F.gelu(self.apply_linear(x, f"{name}.fc1"), approximate="tanh"), f"{name}.fc2")


def _apply_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    q, k, v = (x.unflatten(-1, (HEADS, -1)).transpose(1, 2) for x in (query, key, value))
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


class ImageEncoder(_Encoder):
    def __init__(self, progress: Callable[[str], None] = ignore_progress) -> None:
        super().__init__("vision_model.", progress)

    @torch.inference_mode()
    def embed_image(self, image: Image.Image) -> np.ndarray:
        """Return the unit vector, shape (WIDTH,), of the RGB `image`."""
        pixels = torch.tensor(np.array(image.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BICUBIC))) / 127.5 - 1
        kernel, bias = (self.get_weight(f"embeddings.patch_embedding.{part}") for part in ("weight", "bias"))
        patches = F.conv2d(pixels.permute(2, 0, 1)[None], kernel, bias, stride=PATCH_SIZE).flatten(2).transpose(1, 2)
        states = self.apply_layer_norm(self.run_layers(patches), "post_layernorm")
        # A learned query pools the patches.
        matrices, biases = (self.get_weight(f"head.attention.in_proj_{part}").chunk(3) for part in ("weight", "bias"))
        attended = _apply_attention(*map(F.linear, (self.get_weight("head.probe"), states, states), matrices, biases))
        pooled = self.apply_linear(attended, "head.attention.out_proj")
        pooled = pooled + self.apply_mlp(self.apply_layer_norm(pooled, "head.layernorm"), "head.mlp")
        return F.normalize(pooled[0, 0], dim=0).numpy()


class TextEncoder(_Encoder):
    def __init__(self, progress: Callable[[str], None] = ignore_progress) -> None:
        super().__init__("text_model.", progress)
        self._tokenizer = Tokenizer.from_file(str(self.model_directory / "tokenizer.json"))
        self._tokenizer.enable_truncation(TEXT_LENGTH)
        self._tokenizer.enable_padding(pad_id=PAD_ID, length=TEXT_LENGTH)

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return unnormalised vectors, shape (len(texts), WIDTH)."""
        # The tokenizer deletes hyphens, which would join "polka-dot" into an unknown word.
        encodings = self._tokenizer.encode_batch([text.replace("-", " ") for text in texts])
        vectors = []
        for ids in torch.tensor([encoding.ids for encoding in encodings]).split(TEXT_BATCH_SIZE):
            states = self.run_layers(self._weights["embeddings.token_embedding.weight"][ids].float())
            vectors.append(self.apply_linear(self.apply_layer_norm(states[:, -1], "final_layer_norm"), "head"))
        return torch.cat(vectors).numpy()
