"""Train the scorer and the trait tower with a contrastive loss and in-batch negatives, and distil the scorer."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from pfe_demo.scoring.int8 import quantize_encoders
from pfe_demo.scoring.minilm import FIRST_WORD_ID, MiniLM
from pfe_demo.scoring.scorer import ENSEMBLE_DEPTHS, Scorer
from pfe_demo.scoring.trait_tower import TraitTower, hash_facts
from train.data.labelled import ParseFunction
from train.data.pairs import Outfit
from train.models.run_config import RunConfig, train_with_warmup

EPOCHS, LEARNING_RATE = 8, 5e-3
DISTILLATION_EPOCHS, DISTILLATION_LEARNING_RATE = 3, 2e-3
OUTFITS_PER_BATCH, TITLES_PER_BATCH = 384, 128
MAX_TOKENS = 18  # covers 97% of titles
TOKEN_DROPOUT, FACT_DROPOUT = 0.1, 0.2
TRAIT_WEIGHT_DECAY = 0.1
SIZE_DISCOUNT = 0.75  # exponent that down-weights the pairs of large outfits
SOURCE_SAMPLING_RATES = {"mango": 0.2}  # its few synthetic titles would dominate


class _ProductDataset:
    """One row per product of `outfits`, batched by whole outfits."""

    def __init__(self, outfits: Sequence[Outfit], device: str) -> None:
        rows = [(n, outfit, product) for n, outfit in enumerate(outfits) for product in outfit.products]
        self.titles = [product.title for _, _, product in rows]
        self._outfit_indices = torch.tensor([n for n, _, _ in rows])
        self._slots = _encode_categories([product.slot for _, _, product in rows]).to(device)
        self._pools = _encode_categories([outfit.get_pool_key(product) for _, outfit, product in rows]).to(device)
        self._sampling_rates = torch.tensor([SOURCE_SAMPLING_RATES.get(outfit.source, 1.0) for outfit in outfits])

    def make_batches(self) -> list[Tensor]:
        order = torch.randperm(len(self._sampling_rates))
        sampled_outfits = order[torch.rand(len(order)) < self._sampling_rates[order]]
        chunks = sampled_outfits.tensor_split(max(1, len(sampled_outfits) // OUTFITS_PER_BATCH))
        return [torch.isin(self._outfit_indices, chunk).nonzero()[:, 0] for chunk in chunks]

    def compute_loss(self, scores: Tensor, batch: Tensor) -> Tensor:
        outfit_indices = self._outfit_indices[batch].to(scores.device)
        return compute_partner_loss(scores, outfit_indices, self._slots[batch], self._pools[batch])


def train_ensemble(minilm: MiniLM, outfits: Sequence[Outfit], run_config: RunConfig) -> Scorer:
    torch.manual_seed(run_config.seed)
    scorer, products = Scorer(minilm, ENSEMBLE_DEPTHS), _ProductDataset(outfits, run_config.device)
    ids = minilm.tokenize_texts(products.titles)[:, :MAX_TOKENS].to(run_config.device)

    def compute_loss(batch: Tensor) -> Tensor:
        tokens = _drop_tokens(ids[batch])
        with torch.autocast(run_config.device, torch.bfloat16, enabled=run_config.device == "cuda"):
            members, words = torch.stack(scorer.compute_tower_vectors(tokens)), scorer.shared_words(tokens)
        return products.compute_loss(members @ members.mT + words @ words.T, batch)

    train_with_warmup(
        scorer, products.make_batches, compute_loss, run_config, epochs=EPOCHS, learning_rate=LEARNING_RATE
    )
    return scorer


def distil_ensemble(ensemble: Scorer, minilm: MiniLM, outfits: Sequence[Outfit], run_config: RunConfig) -> Scorer:
    """Return a scorer with one encoder, trained to give the scores of `ensemble`, which is quantised in place."""
    torch.manual_seed(run_config.seed)
    student, device = Scorer(minilm), run_config.device
    student.towers.load_state_dict(ensemble.towers[-len(student.towers) :].state_dict())
    student.shared_words.load_state_dict(ensemble.shared_words.state_dict())
    teacher = quantize_encoders(ensemble.cpu().eval().requires_grad_(False))
    title_slots = {product.title: product.slot for outfit in outfits for product in outfit.products}
    ids, slots = minilm.tokenize_texts(list(title_slots))[:, :MAX_TOKENS], _encode_categories([*title_slots.values()])

    def compute_loss(batch: Tensor) -> Tensor:
        tokens = _drop_tokens(ids[batch])
        expected, actual = teacher(tokens).to(device), student.eval()(tokens.to(device))  # dropout would be noise
        is_partner_slot = (slots[batch, None] != slots[batch]).to(device)
        return ((actual @ actual.T - expected @ expected.T).square() * is_partner_slot).mean()

    train_with_warmup(
        student,
        lambda: torch.randperm(len(ids)).split(TITLES_PER_BATCH),
        compute_loss,
        run_config,
        epochs=DISTILLATION_EPOCHS,
        learning_rate=DISTILLATION_LEARNING_RATE,
    )
    return student


def train_trait_tower(outfits: Sequence[Outfit], parse: ParseFunction, run_config: RunConfig) -> TraitTower:
    torch.manual_seed(run_config.seed)
    tower, products = TraitTower(), _ProductDataset(outfits, run_config.device)
    ids = hash_facts([parse(title) for title in products.titles]).to(run_config.device)

    def compute_loss(batch: Tensor) -> Tensor:
        vectors = tower(ids[batch] * (torch.rand(ids[batch].shape, device=run_config.device) > FACT_DROPOUT))
        return products.compute_loss(vectors @ vectors.T, batch)

    train_with_warmup(
        tower,
        products.make_batches,
        compute_loss,
        run_config,
        epochs=EPOCHS,
        learning_rate=LEARNING_RATE,
        weight_decay=TRAIT_WEIGHT_DECAY,
    )
    return tower


def compute_partner_loss(scores: Tensor, outfit_indices: Tensor, slots: Tensor, pools: Tensor) -> Tensor:
    """Return the weighted cross-entropy of each true partner against the other outfits'
    products in that partner's pool.
    """
    same_outfit = outfit_indices[:, None] == outfit_indices
    weights = (same_outfit & (slots[:, None] != slots)) / (same_outfit.sum(1, keepdim=True) - 1) ** SIZE_DISCOUNT
    in_pool = F.one_hot(pools).float()
    negative_sums = (scores.exp() * ~same_outfit) @ in_pool @ in_pool.T
    losses = F.softplus(negative_sums.clamp(min=1e-20).log() - scores)
    return (losses * weights).sum((-1, -2)).mean() / weights.sum()


def _drop_tokens(ids: Tensor) -> Tensor:
    return ids * ((torch.rand(ids.shape, device=ids.device) > TOKEN_DROPOUT) | (ids < FIRST_WORD_ID))


def _encode_categories(values: Sequence[object]) -> Tensor:
    category_ids: dict[object, int] = {}
    return torch.tensor([category_ids.setdefault(value, len(category_ids)) for value in values])
