"""A little of what `python -m tests.fuzzing` does at length."""

import pytest

from tests.fuzzing.readers import READERS, try_damaged

# These go on to search, or to write many files.
FEW = {"folders", "kaldi_directories", "kaldi_models", "htk_models", "landmark_banks", "models", "manifests"}
FEW |= {"labels", "lattices", "prosody_labellers"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reader", READERS)
def test_sound_files_are_read_and_damaged_ones_raise_only_our_errors(reader, tmp_path):
    accepted = []
    for seed in [*READERS[reader][0], *range(10 if reader in FEW else 30)]:
        (folder := tmp_path / str(seed)).mkdir()
        accepted.append(try_damaged(reader, seed, folder))
    assert any(accepted)
