import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from pfe_demo.case import EXTRACTORS
from pfe_demo.errors import PfeError
from pfe_demo.items.segments import MAX_WORDS
from pfe_demo.scoring.extractors.features import select_top_features
from pfe_demo.scoring.extractors.leave_one_out import remove_words
from pfe_demo.scoring.stage_one import StageOne
from pfe_demo.scoring.verdict import UNSURE_RANGE, adjust_probabilities, classify_probability
from pfe_demo.scoring.weights import WEIGHT_FILES
from pfe_demo.settings import EXAMPLES, Settings
from train.data.labelled import filter_valid_pairs, read_labelled_pairs
from train.data.verdict_examples import read_examples

CHECKPOINTS = Settings().checkpoints


@pytest.fixture(scope="module")
def stage(stylist):
    return stylist.stage_one


@pytest.fixture(scope="module")
def read(stage, parser):
    return lambda a, b, extractor=EXTRACTORS[0]: stage.predict_pairs(
        [(parser.parse_item(a), parser.parse_item(b))], extractor
    )[0]


@pytest.fixture(scope="module")
def validation(parser):
    return filter_valid_pairs(
        row for row in read_labelled_pairs([EXAMPLES / "verdicts.csv"], parser.parse_item) if row.is_validation
    )


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("white t-shirt", "blue jeans"),
        ("shirt", "jeans"),
        ("handbag", "coat"),
        ("navy wool blazer", "white linen trousers"),
        ("grey wool blazer", "white linen trousers"),
        ("leopard print skirt", "black turtleneck"),
        ("bikini", "flip-flops"),
        ("tuxedo", "patent leather oxfords"),
        ("Acme Women's Slim Fit Stretch Cotton Crew Neck Tee, Size M", "Zenith High Rise Skinny Jeans 28W"),
    ],
)
def test_ordinary_pair_has_high_probability(read, a, b):
    assert read(a, b).probability > 0.85


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("tuxedo", "flip-flops"),
        ("ski jacket", "swim shorts"),
        ("leopard print shirt", "tartan trousers"),
        ("Acme Women's Elegant Long Formal Evening Gown, Size 8", "Zenith Waterproof Hiking Boots for Women"),
    ],
)
def test_obvious_clash_has_low_probability(read, a, b):
    assert read(a, b).probability < 0.2


def test_obvious_validation_verdicts_are_accurate(stage, validation):
    verdicts = map(classify_probability, stage.predict_probabilities([row.pair for row in validation]))
    expected = ["match" if row.match else "clash" for row in validation]
    assert np.mean(np.equal(list(verdicts), expected)) > 0.9


def test_hard_validation_verdicts_beat_the_commonest_answer(stage, parser):
    examples = read_examples([EXAMPLES / "labels" / "valid.txt"], parser.parse_item)[::3]
    probabilities = stage.predict_probabilities([e.items for e in examples], None, [e.occasion for e in examples])
    assert np.mean((np.array(probabilities) > 0.5) == [e.target for e in examples]) > 0.75


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_prediction_is_symmetric_in_item_order(stage, validation, extractor):
    pairs = [row.pair for row in validation[:40]]
    swapped = stage.predict_pairs([pair[::-1] for pair in pairs], extractor)
    for prediction, swapped_prediction in zip(stage.predict_pairs(pairs, extractor), swapped, strict=True):
        assert (prediction.probability, prediction.rationale) == (
            swapped_prediction.probability,
            swapped_prediction.rationale[::-1],
        )
        assert np.array_equal(prediction.attention.weights, np.transpose(swapped_prediction.attention.weights))


@pytest.mark.parametrize("extractor", EXTRACTORS[:2])
def test_prediction_is_independent_of_batch(stage, validation, extractor):
    pairs = [row.pair for row in validation[:12]]
    for pair, batched in zip(pairs, stage.predict_pairs(pairs, extractor), strict=True):
        (unbatched,) = stage.predict_pairs([pair], extractor)
        assert unbatched.probability == pytest.approx(batched.probability, abs=2e-4)
        assert unbatched.rationale == batched.rationale
        assert np.allclose(unbatched.attention.effects, batched.attention.effects, atol=1e-3)


@pytest.mark.parametrize("extractor", EXTRACTORS[1:-1])
def test_extractors_select_complete_features_and_exclude_brands(read, extractor):
    first, second = read(
        "Gucci chunky cream cable-knit wool oversized sweater", "Prada satin skirt", extractor
    ).rationale
    assert len(first) == 2
    assert set(first) < {"chunky", "cream", "cable-knit", "wool", "oversized"}
    assert second == ["satin"]


def test_extractor_none_selects_every_feature(read):
    assert read("navy wool blazer", "white trousers", "none").rationale == (["navy", "wool"], ["white"])


def test_rationale_selects_clashing_features(read):
    prediction = read("cotton leopard print shirt", "tartan wool trousers")
    assert prediction.rationale == (["leopard-print"], ["tartan"])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Acme black cotton running shorts", "navy wool double-breasted suit jacket"),
        ("cream oversized cashmere sweater", "brown leather pleated skirt"),
        ("blue ripped skinny jeans", "white graphic cotton tee"),
    ],
)
def test_leave_one_out_selects_feature_with_largest_effect(stage, parser, a, b):
    first, second = parser.parse_item(a), parser.parse_item(b)
    (prediction,) = stage.predict_pairs([(first, second)], "leave-one-out")
    variants = [(remove_words(first, [feature.text]), second) for feature in first.features]
    probabilities = [o.probability for o in stage.verdict_predictor.predict_outputs(variants, [None] * len(variants))]
    select_index = np.argmin if prediction.verdict == "match" else np.argmax
    assert first.features[select_index(probabilities)].text in prediction.rationale[0]


def test_affinity_orders_clear_matches_and_changes_no_verdict():
    affinities = np.array([-9.0, 2.0, 6.0])
    low, middle, high = adjust_probabilities(np.full(3, 0.999), affinities)
    assert UNSURE_RANGE[1] < low < middle < high < 1
    assert adjust_probabilities(np.full(3, 0.2), affinities).tolist() == [0.2] * 3


def test_doubt_about_the_occasion_caps_a_match():
    probabilities = adjust_probabilities(np.array([0.84, 0.55]), np.full(2, 6.0), np.array([0.85, 0.56]))
    assert probabilities.tolist() == [0.85, 0.56]


def test_heatmap_effects_add_up_to_the_log_odds_and_highlights_are_its_strongest_cell(read):
    prediction = read("black tuxedo", "brown derby shoes")
    attention = prediction.attention
    assert 1 / (1 + np.exp(-np.sum(attention.effects))) == pytest.approx(prediction.probability, abs=0.011)
    row, column = np.unravel_index(np.argmax(attention.weights), np.shape(attention.weights))
    assert attention.effects[row][column] < 0
    assert attention.rows[row] in prediction.highlights[0] and attention.columns[column] in prediction.highlights[1]


def test_stage_one_predicts_without_trait_tower_and_verdict_checkpoints(tmp_path, parser):
    for file in set(WEIGHT_FILES.values()) - {WEIGHT_FILES["traits"], WEIGHT_FILES["verdict"]}:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKPOINTS / file, tmp_path / file)
    pairs = [(parser.parse_item("tuxedo"), parser.parse_item(shoes)) for shoes in ("black oxfords", "flip-flops")]
    assert [prediction.verdict for prediction in StageOne(tmp_path).predict_pairs(pairs, EXTRACTORS[0])] == [
        "match",
        "clash",
    ]


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_heatmap_has_garments_and_unknown_words(read, extractor):
    prediction = read("shirt", "Zenith black jeans", extractor)
    assert prediction.rationale == ([], ["black"])
    assert (prediction.attention.rows, prediction.attention.columns) == (["shirt"], ["zenith", "black", "jeans"])


def test_attention_shape_matches_labels_for_long_item(read):
    attention = read(" ".join(f"word{n}" for n in range(90)) + " red silk blouse", "navy wool skirt").attention
    assert (len(attention.rows), attention.rows[-3:]) == (MAX_WORDS, ["red", "silk", "blouse"])
    assert np.shape(attention.weights) == np.shape(attention.effects) == (MAX_WORDS, 3)
    assert np.sum(attention.weights) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("feature_count", "expected_count"), [(0, 0), (1, 1), (4, 1), (5, 2), (10, 3)])
def test_selection_keeps_30_percent_and_at_least_one_feature(feature_count, expected_count):
    mask = select_top_features(torch.arange(12.0)[None], torch.arange(12)[None] < feature_count)
    assert mask[0].nonzero()[:, 0].tolist() == list(range(feature_count - expected_count, feature_count))


def test_embeddings_rank_compatible_items_higher(stage, parser):
    texts = ["running top", "sequin evening gown", "running shoes", "crystal stiletto sandals"]
    top, gown, trainers, stilettos = stage.embed_items([parser.parse_item(text) for text in texts])
    assert top @ trainers > top @ stilettos
    assert gown @ stilettos > gown @ trainers


def test_empty_input_returns_no_predictions(stage):
    assert stage.predict_pairs([], "rationale") == []
    assert stage.embed_items([]).shape[0] == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"version https://git-lfs.github.com/spec/v1",
        lambda data: data[:-1000],
        lambda data: data[:-1000] + bytes(1000),
        lambda data: data[:-1000] + b"\xff" * 1000,
    ],
)
def test_corrupt_weights_raise_error_with_model_name(tmp_path, damage):
    for file in WEIGHT_FILES.values():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKPOINTS / file, tmp_path / file)
    damaged = tmp_path / WEIGHT_FILES["rationale"]
    damaged.write_bytes(damage(damaged.read_bytes()))
    with pytest.raises(PfeError, match="rationale weights.*damaged"):
        StageOne(tmp_path)


def test_weights_without_a_checksum_still_load(tmp_path, stage, parser):
    for file in WEIGHT_FILES.values():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        save_file(load_file(CHECKPOINTS / file), tmp_path / file)
    pair = [(parser.parse_item("navy blazer"), parser.parse_item("white jeans"))]
    assert StageOne(tmp_path).predict_probabilities(pair) == stage.predict_probabilities(pair)


def test_weight_files_are_within_size_limits():
    megabytes = {name: (CHECKPOINTS / file).stat().st_size / 1e6 for name, file in WEIGHT_FILES.items()}
    assert megabytes["scorer"] + megabytes["traits"] < 8
    assert megabytes["verdict"] < 25
    assert megabytes["rationale"] + megabytes["cross-attention"] < 8


def test_cached_load_needs_no_network_or_transformers(stage):
    script = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("the network was touched")
sys.addaudithook(refuse)
from pfe_demo.scoring.stage_one import StageOne
from pfe_demo.settings import Settings
StageOne(Settings().checkpoints)
assert not {"transformers", "peft"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
