"""The manual's examples, run on a few seconds of speech, and its links."""

import ast
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import click
import pytest
from click.testing import CliRunner

import bridge
from bridge.cli.main import cli
from bridge.demo.synthesis import DICTIONARY, WORDS
from lexicons import Language, Lexicon, kneser_ney, schemes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"([^\n]*)\n\n```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Of these, commands are only parsed and Python only compiled. Each has tests of its own.
NOT_RUN = re.compile(
    r"hf:|NeuralModel|to_k2|K2Batch|\bbatch\."  # a download, a network, or k2
    r"|landmarks train|train_landmarks"  # too slow
    r"|aufnahmen|pbridge import"  # German speech; other toolkits' models
)
NOT_RUN_AT_ALL = ("audiovisual", "clusters")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return out, CliRunner().invoke(cli, ["demo", "--out", str(out)], catch_exceptions=False)


def test_demo(demo):
    out, result = demo
    assert (result.exit_code, "synthetic speech" in result.output) == (0, True)
    assert bridge.score(out / "test", out / "decoded").wer < 5
    assert (out / "alignment.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def files(demo, tmp_path_factory):
    """What the examples take a reader to have."""
    made, folder = demo[0], tmp_path_factory.mktemp("reader")
    with chdir(folder):
        Path("demo").symlink_to(made)
        Path("bank").symlink_to(shutil.copytree(ROOT / "bridge/models/en", folder.with_name("bank")))
        shutil.copytree("demo/model", "model")
        write_speech()
        write_texts()
        for corpus, out in (("test", "decoded"), ("corpus/dev", "decoded/dev"), ("test", "decoded/test")):
            bridge.decode("model", corpus, out, "lm.arpa")
        bridge.label_prosody("model", "corpus", "aligned")
        for name in ("prosody.tsv", "labelled.tsv"):
            shutil.copy("aligned/prosody.tsv", name)
    return folder


def write_speech():
    labels = ["id\tspeaker\temotion\tgender"]
    for part in ("train", "dev", "test"):
        Path("corpus", part).mkdir(parents=True)
        for name, clip, label in (("a", "m7-00", "neutral\tm"), ("b", "m7-01", "anger\tf")):
            for suffix in (".wav", ".txt"):
                shutil.copy(f"demo/test/m7/{clip}{suffix}", f"corpus/{part}/{part}-{name}{suffix}")
            labels.append(f"{part}-{name}\tm7\t{label}")
    Path("corpus/utterances.tsv").write_text("\n".join(labels))
    for name in ("recordings", "her-recordings", "stressed", "train", "test"):
        shutil.copytree("corpus/test", name)
    shutil.copytree("test", "untranscribed", ignore=shutil.ignore_patterns("*.txt"))
    for suffix in (".wav", ".txt"):
        shutil.copy(shutil.copy(f"test/test-a{suffix}", f"a{suffix}"), "recordings")


def write_texts():
    for name in ("cmudict.dict", "lexicon.txt", "de.dict"):
        Path(name).write_text(DICTIONARY + "center S EH1 N T ER0\ntoday T AH0 D EY1\n")
    for name in ("text.txt", "held-out.txt", "talk.txt"):
        Path(name).write_text("\n".join(u.text for u in bridge.read_corpus("demo/test")))
    for name, order in {"2gram": 2, "bigram": 2, "lm": 2, "3gram": 3, "4gram": 4}.items():
        kneser_ney("text.txt", order=order).write(f"{name}.arpa")
    Path("marked.txt").write_text(2 * (ROOT / "tests/bridge/disfluency/stored/markup.txt").read_text())
    Path("keywords.txt").write_text("seven\n")
    Path("settings.toml").write_text('stages = ["mono"]')


def analysis():
    """A model with modes, and a recogniser's errors."""
    bridge.train("corpus", "lexicon.txt", bridge.Settings(modes="emotion", stages=("mono", "tri"))).save(
        "model"
    )
    wrong = {u.id: " ".join(["nine", *u.text.split()[1:]]) for u in bridge.read_corpus("corpus")}
    Path("decoded/text").write_text("".join(f"{id} {text}\n" for id, text in wrong.items()))


def lattices():
    """One of ours, and some of Kaldi's."""
    shutil.copy("decoded/lattices/test-a.npz", "decoded/lattices/utt1.npz")
    found = list(bridge.read_lattices("decoded/dev"))
    Path("words.txt").write_text("".join(f"{word} {n}\n" for n, word in enumerate(["<eps>", *WORDS])))
    bridge.write_lattices(found, "exp/decode", "kaldi", words="words.txt")


def variables():
    """What the shorter examples take to be at hand."""
    corpus, model = bridge.read_corpus("corpus"), bridge.Model.load("model")
    found = list(bridge.read_lattices("decoded/test", corpus=corpus))
    return {
        "__name__": "manual",
        "bridge": bridge,
        "Lexicon": Lexicon,
        "schemes": schemes,
        "model": model,
        "corpus": corpus,
        "cut": corpus.utterances[0],
        "utterance": corpus.utterances[0],
        "samples": corpus.utterances[0].load(16000),
        "sampling_rate": 16000,
        "lattices": found,
        "lattice": found[0],
    }


def parsed(arguments):
    command = cli
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command.make_context(command.name, arguments).params


def check_installable(project):
    path, _, extras = project.removesuffix("]").partition("[")
    known = tomllib.loads((ROOT / path / "pyproject.toml").read_text())["project"].get(
        "optional-dependencies"
    )
    assert all(extra in known for extra in extras.split(",") if extra)


def run_command(line, running, pbridge):
    match shlex.split(line, comments=True):
        case ["pbridge", *arguments]:
            # Some examples are alternatives, which write to one place.
            arguments += ["--overwrite"] * ("overwrite" in parsed(arguments))
            if running and not NOT_RUN.search(line):
                status, _, problem = pbridge(*arguments)
                assert status == 0, f"{line}\n{problem}"
        case ["python", "run.py", *arguments]:
            with patch.object(sys, "argv", ["run.py", *arguments]):
                runpy.run_path("run.py", run_name="__main__")
        case ["pip", "install", project] if project.startswith("."):
            check_installable(project)
        case ["python", script, *_] | [script, *_] if script.startswith(("egs/", "tools/")):
            assert (ROOT / script).is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(half_stages, page, files, pbridge, dot, tmp_path, monkeypatch):
    """Each block has a fresh copy of the files. A page's Python blocks share their variables."""
    monkeypatch.chdir(own := shutil.copytree(files, tmp_path / "page", symlinks=True))
    if prepare := {"analysis": analysis, "lattices": lattices}.get(page.stem):
        prepare()
    names, running, language_file = variables(), page.stem not in NOT_RUN_AT_ALL, ""
    for number, (before, kind, code) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8"))):
        monkeypatch.chdir(shutil.copytree(own, tmp_path / str(number), symlinks=True))
        if name := re.search(r"Save (?:this|it) as `(.+?)`", before):
            (own / name[1]).write_text(code, encoding="utf-8")
        elif kind == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_command(line, running, pbridge)
        elif kind == "python":
            for statement in map(ast.unparse, ast.parse(code).body):
                if running and not NOT_RUN.search(statement):
                    exec(statement, names)
        elif kind == "toml" and page.stem == "languages":
            Path("tok.toml").write_text(language_file := language_file + code, encoding="utf-8")
            Language.load("tok.toml")
        elif kind == "toml" and not code.startswith("[project"):
            Path("settings.toml").write_text(code, encoding="utf-8")
            bridge.Settings.read("settings.toml")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, *ROOT.glob("egs/*/README.md")]:
        for link in re.findall(
            r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub(r"\1", page.read_text(encoding="utf-8"))
        ):
            file, _, anchor = link.partition("#")
            target = page.parent / (file or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken


def test_the_table_of_methods_names_real_code():
    names = re.findall(
        r"`((?:bridge|lexicons)\.[\w.]+)`", (ROOT / "docs/methods.md").read_text(encoding="utf-8")
    )
    assert len(names) > 50
    assert [
        name for name in names if not find_spec(name) and not hasattr(bridge, name.removeprefix("bridge."))
    ] == []
