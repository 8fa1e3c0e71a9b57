import shutil

import pytest

from pfe_demo import PfeError, Stylist
from pfe_demo.common.checksums import CHECKSUM_FILE, read_checksums, verify_checksums, write_checksums
from pfe_demo.settings import CHECKPOINTS, Settings


def flip_mantissa_bit(checkpoint_directory):
    (path,) = checkpoint_directory.glob("*model.safetensors")
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)


def copy_damaged_checkpoint(name, output_directory):
    shutil.copy(CHECKPOINTS / CHECKSUM_FILE, output_directory)
    flip_mantissa_bit(shutil.copytree(CHECKPOINTS / name, output_directory / name))
    return output_directory / name


def test_shipped_weights_match_their_checksums():
    directories = {path.parent for path in read_checksums(CHECKPOINTS)}
    assert directories >= {CHECKPOINTS / "hss", CHECKPOINTS / "flan-t5-large"}
    for directory in directories:
        verify_checksums(directory)


@pytest.mark.parametrize("name", ["gpt2", "hss"])
def test_damaged_weights_that_still_parse_are_refused(name, tmp_path):
    copy_damaged_checkpoint(name, tmp_path)
    with pytest.raises(PfeError, match=f"{name}.*safetensors are damaged"):
        Stylist(Settings(checkpoints=tmp_path, data_dir=tmp_path / "data")).load_generator(name)


def test_weights_retrained_in_place_are_checked_against_their_own_checksums(tmp_path):
    checkpoint_directory = copy_damaged_checkpoint("gpt2", tmp_path)
    write_checksums(checkpoint_directory)
    verify_checksums(checkpoint_directory)
    (checkpoint_directory / "adapter_model.safetensors").write_bytes(b"truncated")
    with pytest.raises(PfeError, match="damaged"):
        verify_checksums(checkpoint_directory)
