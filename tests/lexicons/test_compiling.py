import importlib
import logging
import sys

import numba
import pytest

from lexicons import compiling

CALLEE = "from lexicons.compiling import kernel\n@kernel\ndef number():\n    return {}\n"
CALLER = "from lexicons.compiling import kernel\nfrom callee import number\n"
CALLER += "@kernel\ndef twice():\n    return 2 * number()\n"


@pytest.fixture
def run(tmp_path, monkeypatch, caplog):
    """As a new process would: the kernel's result, and whether a compilation was announced."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    caplog.set_level(logging.INFO, "lexicons")
    (tmp_path / "caller.py").write_text(CALLER)

    def run(number):
        (tmp_path / "callee.py").write_text(CALLEE.format(number))
        compiling._stamp.cache_clear()
        compiling.announce.cache_clear()
        caplog.clear()
        result = importlib.import_module("caller").twice()
        del sys.modules["caller"], sys.modules["callee"]
        return result, caplog.text.count("Compiling")

    return run


def test_a_kernel_is_compiled_again_only_when_one_that_it_calls_has_changed(run):
    assert [run(1), run(1), run(2)] == [(2, 1), (2, 0), (4, 1)]


def test_a_read_only_package_keeps_its_kernels_in_the_cache_folder(run, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_PACKAGE", tmp_path / "unwritable")
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path / "cache"))
    assert [run(3), run(3)] == [(6, 1), (6, 0)]
    assert {file.parents[1] for file in tmp_path.rglob("*.nbi")} == {tmp_path / "cache/kernels"}
