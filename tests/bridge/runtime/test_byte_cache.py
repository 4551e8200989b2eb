import os

import pytest

from bridge.runtime.cache import ByteCache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path))
    return tmp_path / "bytes"


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: bytes(4), lambda b: b[:-1], lambda b: b[:-1] + b"?"]
)
def test_a_damaged_entry_is_computed_again(folder, damage):
    cache = ByteCache(folder.name, 1000)
    assert cache.get("a", lambda: b"first") == cache.get("a", lambda: b"second") == b"first"
    (folder / "a").write_bytes(damage((folder / "a").read_bytes()))
    assert cache.get("a", lambda: b"third") == cache.get("a", lambda: b"fourth") == b"third"


def test_the_least_recently_used_go_first(folder):
    cache = ByteCache(folder.name, 350)
    for time, key in enumerate("abc"):
        cache.get(key, lambda: bytes(100))
        os.utime(folder / key, (time, time))
    for key in "ad":
        cache.get(key, lambda: bytes(100))
    assert sorted(path.name for path in folder.iterdir()) == ["a", "c", "d"]


def test_a_cache_that_cannot_be_written_warns_once(folder, caplog):
    folder.write_text("not a folder")
    cache = ByteCache(folder.name, 1000)
    assert [cache.get(key, key.encode) for key in "ab"] == [b"a", b"b"]
    assert caplog.text.count("Cannot write to the cache") == 1
