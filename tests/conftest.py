import _ctypes
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import bridge
from bridge.cli.main import main
from bridge.demo import synthesis
from lexicons import NgramModel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_runtest_setup(item):
    if item.get_closest_marker("k2") and find_spec("k2") is None:
        pytest.skip("k2 is not installed here; tools/test runs this in .venv-k2")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["PBRIDGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def unload_synthesiser():
    """espeak-ng's output depends on all that it has said, and a test's must not depend on those before it."""
    if synthesis._espeak.cache_info().currsize:
        library, _ = synthesis._espeak()
        library.espeak_Terminate()
        synthesis._espeak.cache_clear()
        _ctypes.dlclose(library._handle)


@pytest.fixture(autouse=True)
def fresh_synthesiser():
    yield
    unload_synthesiser()


@pytest.fixture(params=["native", pytest.param("k2", marks=pytest.mark.k2)])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return "cuda"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("real speech and sample files are not in ../shared/data")
    return SHARED


@pytest.fixture
def pbridge(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pbridge", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def program(name, package):
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{name} is not installed (Debian's {package})"
        )
    return shutil.which(name)


@pytest.fixture(scope="session")
def dot():
    return program("dot", "graphviz")


@pytest.fixture(scope="session")
def kaldi():
    """The folder of Kaldi's and OpenFst's programs."""
    folder = Path(__file__).parents[1] / ".bench/kaldi/bin"
    if not folder.is_dir():
        pytest.skip("Kaldi is not installed; tools/test does that where it finds conda")
    return folder


@pytest.fixture(scope="session")
def sctk():
    return program("sctk", "sctk")


@pytest.fixture(scope="session")
def spoken(tmp_path_factory):
    """A folder with synthetic `train` and `test` corpora, `lexicon.txt` and `flat.arpa`."""
    folder = tmp_path_factory.mktemp("spoken")
    unload_synthesiser()
    synthesis.write_corpus(folder / "train", ["m1", "m2", "m3", "f1", "f2", "f3"], sentences=20, seed=1)
    synthesis.write_corpus(folder / "test", ["m7", "f4"], sentences=5, seed=2)
    unload_synthesiser()
    (folder / "lexicon.txt").write_text(synthesis.DICTIONARY)
    words = [*synthesis.WORDS, "</s>"]
    unigrams = "".join(f"-1.176 {word}\n" for word in words)
    (folder / "flat.arpa").write_text(f"\\data\\\nngram 1={len(words)}\n\\1-grams:\n{unigrams}\\end\\\n")
    return folder


@pytest.fixture(scope="session")
def model(spoken):
    trained = bridge.train(spoken / "train", spoken / "lexicon.txt", jobs=2)
    trained.save(spoken / "model")
    return trained


@pytest.fixture(scope="session")
def flat_lm():
    return NgramModel.flat(synthesis.WORDS)


@pytest.fixture
def half_stages(monkeypatch):
    """For the many tests that each train a model of their own, on speech that is easy to learn."""
    from bridge.training.trainer import SCHEDULES, Schedule

    monkeypatch.setitem(SCHEDULES, "mono", Schedule(9, (1, 2, 3, 4, 6, 8)))
    monkeypatch.setitem(SCHEDULES, "tri", Schedule(5, (3,), size=0.6))
    monkeypatch.setitem(SCHEDULES, "lda", Schedule(5, (3,), (1, 2), size=0.8))
    monkeypatch.setitem(SCHEDULES, "sat", Schedule(8, (4,), (2, 5)))
