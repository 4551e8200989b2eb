"""Lang directories, as `pbridge lang` writes them and as other tools load them."""

import math
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lexicons import InputError, Lexicon, NgramModel, kneser_ney, make_lang, schemes

DICTIONARY = """\
<s> SIL
!SIL SIL
<unk> SPN
+BREATH+ SPN
to 0.7 T UW1
to 0.2 0.1 1.3 0.9 T AH0
two T UW1
today T AH0 D EY1
day D EY1
"""
TEXT = ["to day", "two today", "today", "two !SIL +BREATH+ day"]
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "words.dict").write_text(DICTIONARY)
    kneser_ney([line.split() for line in TEXT], 2).write(tmp_path / "lm.arpa")
    return tmp_path / "words.dict", tmp_path / "lang", "--lm", tmp_path / "lm.arpa"


def table(path):
    return {symbol: int(label) for symbol, label in map(str.split, path.read_text().splitlines())}


def test_the_tables_follow_icefalls_conventions(pbridge, inputs):
    assert pbridge("lang", *inputs, "--format", "sphinx")[0] == 0
    lang = inputs[1]
    words, tokens = list(table(lang / "words.txt")), list(table(lang / "tokens.txt"))
    assert words == ["<eps>", "!SIL", "+BREATH+", "<unk>", "day", "to", "today", "two", "#0", "<s>", "</s>"]
    assert tokens == ["<eps>", "SIL", "AH0", "D", "EY1", "SPN", "T", "UW1", "#0", "#1", "#2", "#3"]
    assert (lang / "disambig.int").read_text().split() == ["8", "9", "10", "11"]
    assert "to T UW1\nto T AH0\n" in (lang / "lexicon.txt").read_text()
    assert (
        "to T UW1 #1\nto T AH0 #1\ntwo T UW1 #2\ntoday T AH0 D EY1\n"
        in (lang / "lexicon_disambig.txt").read_text()
    )
    assert "to(2) T AH0" in (lang / "sphinx.dict").read_text()
    assert Lexicon.read(lang).entries == Lexicon.read(inputs[0]).entries[1:]


@pytest.mark.parametrize("silence", ["none", "optional", "learned", "multipath"])
def test_kaldi_and_openfst_compose_and_determinise_it(pbridge, inputs, kaldi, silence):
    assert pbridge("lang", *inputs, "--silence", silence, "--scheme", "final-rhyme")[0] == 0

    def run(command):
        shell = ["bash", "-o", "pipefail", "-c", f'PATH="{kaldi}:$PATH"; {command}']
        return subprocess.run(
            shell, cwd=inputs[1], check=True, capture_output=True, text=True, timeout=60
        ).stdout

    run("fsttablecompose L_disambig.fst G.fst | fstdeterminizestar --use-log | fstminimizeencoded >kaldi.fst")
    run("fstcompose L_disambig.fst G.fst | fstrmepsilon | fstdeterminize >openfst.fst")
    run("fstcomposecontext --read-disambig-syms=disambig.int ilabels LG.fst >CLG.fst")
    run("fstcompile G.fst.txt | fstarcsort | fstisomorphic - G.fst")
    tokens, words = table(inputs[1] / "tokens.txt"), table(inputs[1] / "words.txt")
    phones = ["T", "UW1", "T", "AH0", *["SIL"] * (silence == "multipath"), "D", "EY14"]
    lines = [f"{n} {n + 1} {tokens[phone]} {tokens[phone]}\n" for n, phone in enumerate(phones)]
    (inputs[1] / "said.txt").write_text("".join(lines) + f"{len(phones)}\n")
    run("fstcompile said.txt >said.fst")
    costs = []
    for graph in ("LG.fst", "kaldi.fst", "openfst.fst"):
        path = run(
            f"fstrmsymbols disambig.int {graph} | fstarcsort | fstcompose said.fst - "
            "| fstshortestpath | fsttopsort | fstprint"
        )
        rows = [line.split() for line in path.splitlines()]
        assert [int(row[3]) for row in rows if len(row) > 3 and row[3] != "0"] == [
            words["two"],
            words["today4"],
        ]
        costs.append(sum(float(row[-1]) for row in rows if len(row) in (2, 5)))
    assert costs == pytest.approx([costs[0]] * 3, abs=0.02)


@pytest.mark.k2
def test_k2_compiles_it_as_icefall_does(pbridge, inputs):
    import k2
    import torch

    assert pbridge("lang", *inputs)[0] == 0
    lang = inputs[1]
    tokens, words = (k2.SymbolTable.from_file(lang / name) for name in ("tokens.txt", "words.txt"))
    lexicon = k2.arc_sort(k2.Fsa.from_dict(torch.load(lang / "L_disambig.pt")))
    grammar = k2.arc_sort(k2.Fsa.from_openfst((lang / "G.fst.txt").read_text(), acceptor=False))
    both = k2.connect(k2.determinize(k2.connect(k2.compose(lexicon, grammar))))
    labels = both.labels.clone()
    labels[labels >= tokens["#0"]] = 0
    both.labels = labels
    both = k2.arc_sort(k2.connect(k2.remove_epsilon(both)))
    said = k2.linear_fsa([tokens[phone] for phone in ["T", "UW1", "SIL", "T", "AH0", "D", "EY1"]])
    best = k2.shortest_path(k2.create_fsa_vec([k2.top_sort(k2.connect(k2.intersect(both, said)))]), True)
    assert [words[label] for label in best.aux_labels.values.tolist() if label > 0] == ["two", "today"]
    probability = NgramModel.read(inputs[3]).perplexity(["two today"]).perplexity ** -3
    assert best.scores.sum().item() == pytest.approx(math.log(probability * 0.5**3), abs=1e-3)

    stored, direct = k2.Fsa.from_dict(torch.load(lang / "L.pt")), Lexicon.read(inputs[0]).to_fst().to_k2()
    assert k2.to_str(stored) == k2.to_str(direct)
    assert direct.properties & k2.fsa_properties.ARC_SORTED


def test_l_pt_needs_no_k2_and_holds_only_tensors(inputs):
    import torch

    make_lang(inputs[0], inputs[1], silence="none")
    stored = torch.load(inputs[1] / "L.pt", weights_only=True)
    arcs, costs = stored["arcs"], -stored["arcs"][:, 3].contiguous().view(torch.float32)
    assert (arcs.dtype, arcs[arcs[:, 2] == -1, 1].tolist()) == (torch.int32, [arcs[:, :2].max()])
    assert costs[stored["aux_labels"] == 5].tolist() == pytest.approx([-math.log(0.7), -math.log(0.2)])


@pytest.mark.parametrize("sort", [None, "ilabel", "olabel"])
def test_openfst_reads_our_file_as_the_machine_that_it_would_build(sort, inputs, tmp_path):
    import kaldifst

    fst = Lexicon.read(inputs[0]).to_fst("multipath", disambiguate=True)
    fst.write(tmp_path / "L.fst", sort)
    read, built = kaldifst.StdVectorFst.read(str(tmp_path / "L.fst")), fst.to_openfst(sort)
    assert read.start == 0 and sorted(str(read).splitlines()) == sorted(str(built).splitlines())
    arcs = type(fst).from_openfst(read, [], []).arcs[["src", sort or "src"][: 1 + bool(sort)]].tolist()
    assert arcs == sorted(arcs)


def test_guesses_units_and_a_second_run(pbridge, inputs, tmp_path):
    (tmp_path / "text").write_text("Today, two dudes\n" * 30)
    options = ["--text", tmp_path / "text", "--guess", "--scheme", "syllable-units:words=1"]
    status, _, error = pbridge("lang", *inputs, *options)
    assert (status, (inputs[1] / "guessed.txt").exists()) == (0, False), error  # the dictionary has no Z
    (tmp_path / "text").write_text("Today, two dude\n" * 30)
    assert pbridge("lang", *inputs, *options)[0] == 2
    assert pbridge("lang", *inputs, *options, "--overwrite")[0] == 0
    assert (inputs[1] / "guessed.txt").read_text() == "dude D UW1 D\n"
    assert "two {T_UW1}\ntoday T_AH0 D_EY1\n" in (inputs[1] / "lexicon.txt").read_text()
    assert pbridge("lang", *inputs[:2], "--overwrite")[0] == 0
    assert not {"G.fst", "LG.fst", "guessed.txt"} & {path.name for path in inputs[1].iterdir()}


def test_a_model_in_another_language_stops_with_the_likely_cause(pbridge, inputs):
    kneser_ney(["uno dos tres"]).write(inputs[3])
    status, _, error = pbridge("lang", *inputs)
    assert (status, "same language and script? It lacks dos, tres, uno" in error) == (2, True)
    assert not inputs[1].exists()


def test_determinisation_has_a_budget_and_names_the_words(inputs, capfd, monkeypatch):
    monkeypatch.setattr("lexicons.determinization.SPARE_SECONDS", 1)
    # `day` and `Day` are one word of the lexicon, and repeat at different costs for ever.
    lm = kneser_ney([["day"] * 9, ["Day"] * 3, ["Day", "two"], ["day", "to"]], 2)
    with pytest.raises(InputError, match=r"did not finish within .* for day; --no-determinize"):
        make_lang(inputs[0], inputs[1], lm=lm)
    assert capfd.readouterr().err == ""
    assert make_lang(inputs[0], inputs[1], lm=lm, determinize=False).sizes["LG"] > 0


def test_format_1_still_opens():
    """Never regenerate this file: a new format gets a new one beside it."""
    lexicon = Lexicon.read(STORED / "lang-1")
    assert (lexicon.language.name, lexicon.background.schemes) == ("en", ("final-rhyme", "demisyllable"))
    assert [(lexicon.spell(e), e.syllables) for e in lexicon["today4"]] == [
        ("T_AH/ /AH D_EY/4 /EY14", (0, 2))
    ]
    assert (lexicon["to"][2].probability, lexicon["to"][2].pauses) == (0.2, (0.1, 1.3, 0.9))


def test_lm_writes_each_kind_and_its_perplexity(pbridge, tmp_path):
    text, out = tmp_path / "text", tmp_path / "lm.arpa"
    text.write_text("The cat4[prominent=yes] sat4.\nThe dog[prominent=yes] sat4\n")
    for kind in ("ngram", "class", "prosodic", "semi-factored"):
        status, printed, _ = pbridge("lm", text, out, "--kind", kind, "--test", text, "--overwrite")
        assert (status, "on 8 words, of which 0 unknown" in printed) == (0, True)
        assert "the" in NgramModel.read(out).vocabulary
    assert "--overwrite" in pbridge("lm", text, text)[2]
    assert "belongs to the kind `class`" in pbridge("lm", text, tmp_path / "new", "--classes", "5")[2]
    (tmp_path / "words").write_text("THE DH AH0\nTHE(2) DH IY0\n")
    assert pbridge("lm", text, out, "--vocabulary", tmp_path / "words", "--overwrite")[0] == 0
    assert NgramModel.read(out).vocabulary[3:] == ["the"]


def test_text_commands_import_no_torch_and_numba_only_to_read_arpa(inputs, tmp_path):
    script = (
        "import sys, bridge.cli.main, lexicons; lexicons.make_lm(['a b'], sys.argv[2])\n"
        "lexicons.make_lang(sys.argv[1], sys.argv[2] + '.lang')\n"
        "print(sorted({'torch', 'numba'} & set(sys.modules)))\n"
        "lexicons.make_lang(sys.argv[1], sys.argv[2] + '.lg', lm=sys.argv[3]); print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, inputs[0], tmp_path / "new.arpa", inputs[3]]
    assert subprocess.check_output(command, text=True) == "[]\nFalse\n"


def labels_of(svg):
    return {text.text for text in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")}


def test_show_draws_paths_trees_networks_grammars_and_fsts(pbridge, inputs, dot, tmp_path):
    def show(*arguments):
        status, _, error = pbridge("show", *arguments, "-o", tmp_path / "picture.svg", "--overwrite")
        assert status == 0, error
        return labels_of(tmp_path / "picture.svg")

    assert {"T:today4", "EY14/0.69", "AH0/2.30"} <= show(
        inputs[0], "today", "--scheme", "final-rhyme", "--silence", "multipath"
    )
    assert "UW1 → to, two" in show(inputs[0], "--view", "tree")
    assert show(inputs[0], "day", "today", "--view", "network") == {"T", "AH0", "D", "EY1"}
    pbridge("lang", *inputs)
    assert {"D:day", "#0"} <= show(inputs[1] / "L_disambig.fst")
    assert "D:day" in show(inputs[1], "day")
    (tmp_path / "g.gram").write_text("yes | no")
    assert "yes/0.69" in show(tmp_path / "g.gram")


def test_a_users_words_stay_text_in_a_picture(pbridge, dot, tmp_path):
    words = ["<b>x</b>", 'a"];b', "\\N", "&lt;"]
    (tmp_path / "odd.dict").write_text("".join(f"{word} {word}\n" for word in words))
    assert pbridge("show", tmp_path / "odd.dict", "--view", "network", "-o", tmp_path / "odd.svg")[0] == 0
    assert labels_of(tmp_path / "odd.svg") == set(words)


def test_a_picture_too_large_is_refused():
    with pytest.raises(InputError, match="too many to draw"):
        schemes.word_position(Lexicon.from_words(f"word{n}" for n in range(999))).to_fst().draw()
