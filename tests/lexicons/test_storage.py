import numpy as np
import pytest

from bridge.runtime import cache
from lexicons import InputError
from lexicons.archives import open_archive, save_archive
from lexicons.storage import output_folder


def test_an_output_folder_changes_only_on_success_and_only_when_allowed(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt), output_folder(out, overwrite=False) as staging:
        (staging / "text").write_text("half")
        raise KeyboardInterrupt
    assert not out.exists()
    out.mkdir()
    (out / "notes").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"), output_folder(out, overwrite=False):
        pass
    with output_folder(out, overwrite=True) as staging:
        (staging / "text").write_text("whole")
    assert {path.name: path.read_text() for path in out.iterdir()} == {"notes": "mine", "text": "whole"}


def test_pickles_are_neither_written_nor_read(tmp_path):
    import zipfile

    path, objects = tmp_path / "a.npz", np.array([{}], object)
    with pytest.raises(ValueError, match="pickle"):
        save_archive(path, "model", 1, {}, {"x": objects})
    assert not list(tmp_path.iterdir())
    save_archive(path, "model", 1, {}, {})
    with zipfile.ZipFile(path, "a") as archive, archive.open("x.npy", "w") as member:
        np.save(member, objects)
    with pytest.raises(InputError, match="damaged"), open_archive(path, "model", 1) as (_, arrays):
        arrays["x"]


def test_the_cache_recomputes_what_is_damaged_and_evicts_only_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_ENTRIES", 1)
    (tmp_path / "mine").mkdir()
    calls, key = [], cache.digest([b"a"])

    def compute():
        calls.append(1)
        return {"x": np.arange(100)}

    assert [cache.cached(key, compute)["x"].sum() for _ in range(2)] == [4950] * 2
    assert len(calls) == 1
    (tmp_path / key / "x.npy").write_bytes((tmp_path / key / "x.npy").read_bytes()[:300])
    assert (cache.cached(key, compute)["x"].sum(), len(calls)) == (4950, 2)
    cache.cached(other := cache.digest([b"b"]), compute)
    assert {path.name for path in tmp_path.iterdir()} == {"mine", other}
