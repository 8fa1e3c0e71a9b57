"""Trains the network that drafts a generator's tokens."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pfe_demo.inference.draft_network import EPSILON, PADDING, START, DraftNetwork
from train.data.generator_examples import Example
from train.models.run_config import RunConfig, train_with_warmup

VOCABULARY_SIZE, EMBEDDING_WIDTH, WIDTH = 1024, 48, 128
EPOCHS, LEARNING_RATE, WEIGHT_DECAY, BATCH_SIZE = 8, 6e-3, 0.1, 48
UNKNOWN_TOKEN_RATE = 0.05  # shop titles have many more tokens outside the vocabulary than the corpus has
UNKNOWN_TOKEN_OFFSET = 1_000_000  # above every token id


def train_draft_network(examples: Sequence[Example], run_config: RunConfig) -> dict[str, Tensor]:
    """Return the weights of a `DraftNetwork` for `examples`, in half precision."""
    torch.manual_seed(run_config.seed)
    counts = Counter(token for _, target in examples for token in target)
    vocabulary = torch.tensor(sorted([START, *(token for token, _ in counts.most_common(VOCABULARY_SIZE - 1))]))
    parameters = _create_parameters(len(vocabulary))
    network = DraftNetwork(parameters | {"vocabulary": vocabulary}, torch)
    lengths = torch.tensor([len(target) for _, target in examples])

    def make_batches() -> list[Tensor]:
        batches = (lengths + 4 * torch.rand(len(lengths))).argsort().split(BATCH_SIZE)
        return [batches[index] for index in torch.randperm(len(batches))]

    train_with_warmup(
        nn.ParameterList(parameters.values()),
        make_batches,
        lambda rows: _compute_loss(network, [examples[row] for row in rows]),
        run_config,
        epochs=EPOCHS,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
    return {name: weight.detach().half() for name, weight in parameters.items()} | {"vocabulary": vocabulary}


def _create_parameters(vocabulary_size: int) -> dict[str, Tensor]:
    encoder_width = WIDTH // 2
    grus = {
        "forward": (EMBEDDING_WIDTH, encoder_width),
        "backward": (EMBEDDING_WIDTH, encoder_width),
        "decoder": (EMBEDDING_WIDTH + 2 * WIDTH, WIDTH),
    }
    shapes = {
        "attention": (WIDTH, WIDTH),
        "output": (2 * WIDTH, WIDTH),
        "copy": (WIDTH, WIDTH),
        "successor": (WIDTH, 1),
        "generate": (WIDTH, vocabulary_size),
    }
    for name, (input_width, width) in grus.items():
        shapes |= {f"{name}.input": (input_width, 3 * width), f"{name}.recurrent": (width, 3 * width)}
    tensors = {"embeddings": torch.randn(vocabulary_size + 1, EMBEDDING_WIDTH)}
    tensors |= {f"{name}.initial": torch.zeros(1, encoder_width) for name in ("forward", "backward")}
    for name, shape in shapes.items():
        tensors |= {f"{name}.weight": torch.randn(shape) / (3 * shape[0]) ** 0.5, f"{name}.bias": torch.zeros(shape[1])}
    return {name: nn.Parameter(tensor) for name, tensor in tensors.items()}


def _compute_loss(network: DraftNetwork, batch: Sequence[Example]) -> Tensor:
    prompts, targets = (
        pad_sequence([torch.tensor(tokens) for tokens in side], batch_first=True, padding_value=PADDING)
        for side in zip(*batch, strict=True)
    )
    prompts, targets = _hide_tokens(prompts, targets)
    encoded, state = network.encode_prompts(prompts)
    candidates = torch.cat([network.vocabulary.expand(len(batch), -1), prompts], 1)
    token, losses = torch.full((len(batch),), START), []
    for target in targets.T.contiguous():
        probabilities, state = network.predict_token(encoded, state, token)
        losses.append(-((probabilities * (candidates == target[:, None])).sum(1) + EPSILON).log())
        token = target
    return torch.stack(losses, 1)[targets != PADDING].mean()


def _hide_tokens(prompts: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Move random tokens of each prompt outside the vocabulary, in its target too, so that they must be copied."""
    hidden = torch.where(torch.rand(prompts.shape) < UNKNOWN_TOKEN_RATE, prompts, PADDING)
    prompts, targets = (
        tokens + UNKNOWN_TOKEN_OFFSET * ((tokens[..., None] == hidden[:, None]).any(-1) & (tokens != PADDING))
        for tokens in (prompts, targets)
    )
    return prompts, targets
