import os
import shutil
import subprocess
import sys
from pathlib import Path

import bridge


def test_the_example_adds_a_scheme_and_a_scorer_once_installed(pbridge, tmp_path):
    source = shutil.copytree(Path(__file__).parents[1] / "examples/plugin", tmp_path / "source")
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        subprocess.run(
            [Path(sys.executable).with_name("pbridge"), *arguments], check=True, env=environment, cwd=tmp_path
        )

    (tmp_path / "words.dict").write_text("bat B AE1 T\nbad B AE1 D\n")
    assert pbridge("lang", tmp_path / "words.dict", tmp_path / "none", "--scheme", "clipping")[0] == 2
    run("lang", "words.dict", "lang", "--scheme", "clipping")
    lines = set((tmp_path / "lang/lexicon.txt").read_text().splitlines())
    assert {"bat B AE1[clipped=yes] T", "bad B AE1 D"} <= lines

    (tmp_path / "a.slf").write_text(
        "UTTERANCE=a\nN=2 L=2\nI=0 t=0\nI=1 t=1\nJ=0 S=0 E=1 W=bat a=-10\nJ=1 S=0 E=1 W=bad a=-70\n"
    )
    run("rescore", "a.slf", "rescored", "--scorer", "boost:bad+bed,bonus=61")
    assert (tmp_path / "rescored/text").read_text() == "a bad\n"
    assert bridge.Lattice.load(tmp_path / "rescored/lattices/a.npz").best(boost=0.9).text == "bat"
