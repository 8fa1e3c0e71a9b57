import json
from collections import Counter
from itertools import product

import pytest

from pfe_demo.errors import InputError
from pfe_demo.items.segments import split_words
from pfe_demo.scoring.extractors.leave_one_out import remove_words
from pfe_demo.scoring.minilm import MiniLM
from pfe_demo.scoring.stage_one import StageOne
from pfe_demo.scoring.verdict_model import VerdictModel
from pfe_demo.scoring.weights import WEIGHT_FILES, load_weights
from pfe_demo.settings import CHECKPOINTS
from tests.support.experiment import shrink_stage_one_models, write_custom_outfits, write_labels, write_verdicts
from train.commands import stage_one
from train.data.labelled import LabelledPair, read_labelled_pairs
from train.data.outfits import remove_split_overlap
from train.data.pairs import Outfit, Product, read_outfits
from train.data.triplets import sample_triplets
from train.data.verdict_examples import read_examples
from train.data.verdict_sources import to_examples
from train.evaluation.stage_one import format_ratio_interval
from train.loop import TrainingCheckpoint
from train.models.stage_one.verdict import LEARNT_RATE_SCALE, ExampleTensors

COLOURS = ["red", "navy", "white", "black"]


def make_outfit(source, split, top, bottom, ids=(None, None)):
    return Outfit(source, split, (Product(top, "top", ids[0]), Product(bottom, "bottom", ids[1])))


@pytest.fixture
def data(tmp_path):
    """A tiny Polyvore, and a FashionVC of three pairs."""
    polyvore, fashionvc = tmp_path / "pairs/polyvore", tmp_path / "pairs/fashionvc"
    polyvore.mkdir(parents=True)
    fashionvc.mkdir()
    with (polyvore / "outfits.jsonl").open("w") as file:
        for number, (one, other) in enumerate(product(COLOURS, repeat=2)):
            titles = {"upper": f"{one} silk shirt", "bottom": f"{other} wool skirt", None: "table lamp"}
            items = [{"title": t, "slot": s, "item_id": None, "category": None} for s, t in titles.items()]
            print(json.dumps({"split": "valid", "set_id": str(number), "items": items}), file=file)
    files = {
        "top_id": "1.0\n2.0\n",
        "top_text": "new women fashion tee women fashion tops\nwool coat men fashion men outerwear\n",
        "bottom_id": "3.0\n4.0\n",
        "bottom_text": "slim jeans women fashion jeans\nday dress\n",
        "item_category": "1\tt-shirts\n2\tcoats\n3\tjeans\n4\tday dresses\n",
        "train_ijk_shuffled_811": "1.0\t3.0\t4.0\n1.0\t3.0\t3.0\n",
        "valid_ijk_shuffled_811": "2.0\t4.0\t3.0\n",
        "test_ijk_shuffled_811": "2.0\t3.0\t4.0\n",
    }
    for name, text in files.items():
        (fashionvc / f"{name}.txt").write_text(text)
    return tmp_path


def test_fashionvc_reader_strips_category_path_and_deduplicates_pairs(data):
    train, valid, _ = (outfit for outfit in read_outfits(data) if outfit.source == "fashionvc")
    assert train.products == (Product("new women fashion tee", "top", 1), Product("slim jeans", "bottom", 3))
    assert valid.products == (Product("wool coat", "outerwear", 2), Product("day dress", "dress", 4))


def test_missing_data_raises_error_with_name(data):
    with pytest.raises(InputError, match="fashionvc, polyvore"):
        read_outfits(data / "elsewhere")
    (data / "pairs/fashionvc/top_id.txt").unlink()
    with pytest.raises(InputError, match="top_id.txt"):
        read_outfits(data)


def test_real_datasets_have_expected_outfit_counts(shared_data):
    counts = Counter(outfit.source for outfit in read_outfits(shared_data))
    assert counts == {"fashionvc": 20_712, "polyvore": 5452, "bundlerec": 1910, "mango": 7842}


def test_training_outfits_overlapping_held_out_are_removed():
    held_out = make_outfit("fashionvc", "test", "acme striped linen boatneck tee", "black jeans", (1, 2))
    non_overlapping = [
        make_outfit("polyvore", "train", "red blouse", "black jeans"),
        make_outfit("fashionvc", "train", "tee", "kilt", (1, 9)),
    ]
    leaks = [
        make_outfit("polyvore", "train", "worded otherwise", "green skirt", (1, 7)),
        make_outfit("polyvore", "train", "Acme linen striped boatneck tee women", "grey skirt"),
        make_outfit("fashionvc", "train", "acme striped linen boatneck tee", "Black Jeans", (5, 6)),
    ]
    assert remove_split_overlap([held_out, *non_overlapping, *leaks]) == [*non_overlapping, held_out]


def test_triplet_negatives_are_positives_of_other_outfits():
    outfits = [make_outfit("fashionvc", "test", f"top {n}", f"bottom {n}") for n in range(10)]
    triplets = sample_triplets(outfits, negatives_per_pair=20, seed=0)
    assert {t.negative for t in triplets} == {outfit.products[1] for outfit in outfits}
    assert all(t.negative != t.partner and (t.item, t.partner) == outfits[t.outfit_index].products for t in triplets)


def test_interval_widens_for_clustered_values():
    values = [0] * 200 + [1] * 200
    assert format_ratio_interval(values, digits=2) == "0.50 (0.45 to 0.55)"
    assert format_ratio_interval(values, groups=[n // 200 for n in range(400)], digits=2) == "0.50 (0.00 to 1.00)"


def test_removing_feature_removes_its_words_from_text(parser):
    item = remove_words(parser.parse_item("Acme Light Blue wool blazer"), ["light blue"])
    assert [(word.text, item.text[slice(*word.span)]) for word in split_words(item)] == [
        ("acme", "Acme"),
        ("wool", "wool"),
        ("blazer", "blazer"),
    ]


def test_labelled_row_gives_cues_and_the_item_that_fails_the_occasion(tmp_path, parser):
    (tmp_path / "rows.txt").write_text("c|Acme [light blue] wool [blazer]|black shoes|a [funeral]|occasion-colour\n")
    (example,) = read_examples([tmp_path / "rows.txt"], parser.parse_item)
    assert example.cues == ({1, 3}, set())
    assert (example.target, example.pair_target, example.failures) == (0, None, ("colour", "suits"))


def test_invalid_labelled_row_raises_with_row_number(tmp_path, parser):
    path = tmp_path / "mine.csv"
    path.write_text("item_a,item_b,verdict\nshirt,jeans,Match\nshirt,skirt,maybe\n")
    with pytest.raises(InputError, match="mine.csv, row 3.*maybe"):
        read_labelled_pairs([path], parser.parse_item)


@pytest.fixture
def small_run(data, monkeypatch):
    """Command-line options for a short run on a few labelled pairs."""
    shrink_stage_one_models(monkeypatch)
    monkeypatch.setattr(stage_one, "LABELLED", [write_verdicts(data / "labelled.csv")])
    monkeypatch.setattr("train.data.verdict_sources.LABELS_DIRECTORY", write_labels(data / "labels"))
    monkeypatch.setattr("train.data.wardrobes.BASE_SAMPLE_SIZE", 1)
    directory_options = [
        "--data",
        str(data),
        "--checkpoints",
        str(data / "weights"),
        "--runs",
        str(data / "runs"),
    ]
    return ["--epochs", "2", "--device", "cpu", *directory_options]


def test_interrupted_training_resumes_to_identical_weights(data, small_run, monkeypatch):
    command, epochs, original_write = (
        ["scorer", "traits", "verdict", "extractors", *small_run],
        [],
        TrainingCheckpoint.save_state,
    )
    stage_one.main([*command, "--checkpoints", str(data / "whole")])

    def save_and_interrupt_first_epoch(checkpoint, state):
        original_write(checkpoint, state)
        epochs.append(checkpoint.path.stem)
        if epochs.count(checkpoint.path.stem) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(TrainingCheckpoint, "save_state", save_and_interrupt_first_epoch)
    run_names = ["ensemble", *WEIGHT_FILES]
    for _ in run_names:
        with pytest.raises(KeyboardInterrupt):
            stage_one.main(command)
    with pytest.raises(InputError, match="other data or settings"):
        stage_one.main([*command, "--seed", "1"])
    stage_one.main(command)
    assert [epochs.count(name) for name in run_names] == [2] * len(run_names)  # no epoch was trained twice
    for file in WEIGHT_FILES.values():
        assert (data / "weights" / file).read_bytes() == (data / "whole" / file).read_bytes()
    assert not list((data / "runs").iterdir())


def test_continued_training_samples_unlearnt_rows_more_often(parser):
    minilm = MiniLM.load_pretrained()
    pair = parser.parse_item("white shirt"), parser.parse_item("blue jeans")
    tensors = ExampleTensors(to_examples([LabelledPair(pair, True), LabelledPair(pair, False)], 0.5), minilm, "cpu")
    tensors.focus_sampling(load_weights(VerdictModel(minilm), CHECKPOINTS, "verdict"))
    assert tensors.sampling_rates.tolist() == pytest.approx([0.5 * LEARNT_RATE_SCALE, 1])


def test_all_steps_train_on_custom_outfits_only(data, small_run, capsys):
    command = ["all", *small_run, "--epochs", "1", "--data", str(write_custom_outfits(data / "shop"))]
    stage_one.main(command)
    output = capsys.readouterr()
    assert "Of 50 outfits, 50 are usable" in output.err and "| real pairs | own |" in output.out
    (data / "shop/pairs/own/outfits.csv").write_text("item_a,item_b\nshirt,teapot\nshirt,blouse")
    with pytest.raises(InputError, match="Of 2 outfits, 0 are usable"):
        stage_one.main(command)


def test_all_command_produces_loadable_weights(data, small_run, parser, capsys):
    stage_one.main(["all", *small_run])
    assert "| partner only" in capsys.readouterr().out
    (prediction,) = StageOne(data / "weights").predict_pairs(
        [(parser.parse_item("red shirt"), parser.parse_item("jeans"))], "rationale"
    )
    assert 0 < prediction.probability < 1
    assert prediction.rationale == (["red"], [])
