import gzip
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import bridge
from bridge import Failure, InputError, Lattice, read_lattices, write_lattices
from tests.lattices import assert_same_paths, contents, random_lattice

SLF = """VERSION=1.0
base=10 lmscale=5
NODES=3 LINKS=2
I=0 time=0 WORD=!NULL
I=1 time=0.5 WORD=\\'em
I=2 time=0.9 WORD="n\\303\\251"
J=0 START=0 END=1 acoustic=-1 language=-2
J=1 START=1 END=2 acoustic=-3
"""
KALDI = "one\n0 1 a 1,2,7_7\n1 2 b 1,2,8\n2\n\n"


def read(path, text, **options):
    path.write_text(text, encoding="utf-8")
    return list(read_lattices(path, **options))


@pytest.mark.parametrize("format", ["npz", "slf", "pocketsphinx", "kaldi"])
def test_every_format_keeps_paths_scores_and_times(format, tmp_path):
    lattices = [random_lattice(seed) for seed in range(8)]
    write_lattices(lattices, tmp_path, format)
    for found, lattice in zip(read_lattices(tmp_path), lattices, strict=True):
        assert found.id == lattice.id
        assert_same_paths(found, lattice)


@pytest.mark.parametrize("format", ["slf", "pocketsphinx"])
def test_slf_keeps_further_columns_and_all_weights(format, tmp_path):
    lattice = random_lattice(0).rescore(**{"my own": lambda arc: arc.end, "pronunciation": lambda _: -0.5})
    lattice = replace(lattice.with_scores("words", lattice.labels > 0).weighted(words=-3), id='a "b"\\c')
    write_lattices([lattice], tmp_path, format)
    (found,) = read_lattices(tmp_path)
    assert (found.id, found.weights) == (lattice.id, lattice.weights)
    assert_same_paths(found, lattice, columns=list(lattice.scores))


def test_htk_words_on_nodes_end_there(tmp_path):
    (lattice,) = read(tmp_path / "a.slf", SLF)
    assert [x[:3] for x in lattice.best().intervals] == [("'em", 0, 0.5), ("né", 0.5, 0.9)]
    assert lattice.best().score == pytest.approx(np.log(10) * (-4 - 5 * 2))
    (tmp_path / "b.slf.gz").write_bytes(gzip.compress(SLF.replace("\n", "\r\n\r\n").encode("utf-16")))
    assert contents(next(read_lattices(tmp_path / "b.slf.gz"))) == contents(lattice)


def test_pocketsphinx_lattices_give_its_own_word_times(shared, tmp_path):
    from pocketsphinx import Decoder

    decoder = Decoder(loglevel="FATAL")
    samples = bridge.Utterance.from_file(shared / "timit/dr1-fvmh0/sa2.flac").load(16000)
    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    decoder.get_lattice().write_htk(str(tmp_path / "sa2.lat"))
    (lattice,) = read_lattices(tmp_path)
    spans = {(arc.word.plain, round(100 * arc.start), round(100 * arc.end)) for arc in lattice}
    theirs = {
        (x.word.split("(")[0], x.start_frame, x.end_frame + 1) for x in decoder.seg() if x.word[0] not in "<["
    }
    assert len(theirs) > 5
    assert theirs <= spans
    assert lattice.oracle(decoder.hyp().hypstr).errors == 0


def test_one_sample_lattice_reads_alike_from_slf_and_from_kaldi(shared):
    slf, kaldi = (next(read_lattices(shared / f"formats/theanolm/lattice.{x}")) for x in ("slf", "lat"))
    totals = [sorted(scores for _, scores in contents(x, timed=False)) for x in (slf, kaldi)]
    assert np.array(totals[0]) == pytest.approx(np.array(totals[1]), abs=0.01)
    assert (slf.id, slf.best().text, kaldi.timed) == ("utterance 123", "it didn't elaborate", False)
    folder = shared / "formats/kaldi-lattice-word-index"
    (lattice,) = read_lattices(folder / "lattice.txt", words=folder / "syms.txt", frame_shift=0.03)
    assert [x[:3] for x in lattice.best().intervals] == [("b", 0, 0.06), ("@", 0.06, 0.15), ("b", 0.15, 0.27)]


def test_kaldis_programs_read_ours_and_we_read_theirs(kaldi, tmp_path):
    symbols = tuple(word for word in random_lattice(0).symbols if not word.tags)
    lattices = [random_lattice(seed, symbols=symbols) for seed in range(10)]
    write_lattices(lattices, tmp_path, "kaldi")

    def run(program, out, *options, more=()):
        command = [kaldi / program, *options, f"ark:{tmp_path}/lat.txt", f"ark,t:{tmp_path}/{out}", *more]
        subprocess.run(command, check=True, capture_output=True)
        return tmp_path / out

    for compact in ("true", "false"):
        copies = read_lattices(run("lattice-copy", "copy", f"--write-compact={compact}"))
        for found, lattice in zip(copies, lattices, strict=True):
            assert_same_paths(found, lattice, timed=compact == "true")
    run("lattice-mbr-decode", "mbr", "--acoustic-scale=0.5", more=[f"ark,t:{tmp_path}/risk"])
    risks = [float(line.split()[1]) for line in (tmp_path / "risk").read_text().splitlines()]
    assert [x.confusion_network().risk for x in lattices] == pytest.approx(risks, abs=1e-3)
    subprocess.run(
        [kaldi / "lattice-copy", f"ark:{tmp_path}/lat.txt", f"ark:{tmp_path}/binary"], capture_output=True
    )
    assert "lattice-copy" in next(read_lattices(tmp_path / "binary")).reason


def test_kaldis_frames_are_not_taken_for_word_times(tmp_path):
    (lattice,) = read(tmp_path / "lat.txt", KALDI)
    with pytest.raises(InputError, match="needs word times"):
        _ = lattice.best().intervals
    with pytest.raises(InputError, match="does it need word times"):
        lattice.rescore(length=lambda arc: arc.end - arc.start)
    write_lattices([lattice], tmp_path / "again", "kaldi")
    (again,) = read_lattices(tmp_path / "again")
    assert (again.timed, again.times[-1]) == (False, 0.03)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("bad\n\n", "empty"),
        ("bad\n0 1 a 0,0,\n1 0 a 0,0,\n1\n\n", "cycle"),
        ("bad\n0 1 a 0,0,\n\n", "no path"),
        ("bad\n0 1 a nan,0,\n1\n\n", "NaN"),
        ("bad\n0 x a 0,0,\n1\n\n", "lat.txt:7: expected FROM"),
        ("bad\n0 1 a 0,0,\n0 2 b 0,0,\n1\n", "cut short"),
    ],
)
def test_a_bad_lattice_in_an_archive_costs_only_itself(text, problem, tmp_path):
    good, bad = read(tmp_path / "lat.txt", KALDI + text)
    assert (good.best().text, bad.utterance) == ("a b", "bad")
    assert problem in bad.reason


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (SLF, "\n", "empty"),
        ("J=1 START=1 END=2 acoustic=-3\n", "", "cut short"),
        ("START=1 END=2", "START=1 END=0", "cycle"),
        ("END=2", "END=7", "a.slf:8: this link names"),
        ("acoustic=-3", "acoustic=x", "a.slf:8: expected a number"),
        ("time=0.9", "time=0.1", "ends before it starts"),
    ],
)
def test_a_bad_slf_file_is_a_failure_with_its_cause(old, new, problem, tmp_path):
    (found,) = read(tmp_path / "a.slf", SLF.replace(old, new))
    assert isinstance(found, Failure)
    assert problem in found.reason


@pytest.mark.k2
@pytest.mark.parametrize("seed", range(6))
def test_k2_works_on_our_lattices_and_they_come_back_whole(seed):
    import k2

    lattice = random_lattice(seed)
    fsa = lattice.to_k2()
    found = Lattice.from_k2(fsa)
    assert_same_paths(found, lattice)
    assert (found.id, found.best().score) == (lattice.id, pytest.approx(lattice.best().score))
    path = k2.shortest_path(k2.create_fsa_vec([fsa]), use_double_scores=True)
    assert float(path.lm_scores.sum()) == pytest.approx(lattice.best().scores["lm"], abs=1e-4)


@pytest.mark.k2
def test_a_lattice_of_frames_from_k2s_own_decoding_is_read():
    import k2
    import torch

    graph = k2.ctc_topo(2)
    graph.lm_scores = graph.scores = -0.3 * (graph.aux_labels > 0).float()
    emissions = torch.randn(1, 5, 3, generator=torch.Generator().manual_seed(0)).log_softmax(2)
    dense = k2.DenseFsaVec(emissions, torch.tensor([[0, 0, 5]], dtype=torch.int32))
    fsas = k2.intersect_dense_pruned(k2.create_fsa_vec([k2.arc_sort(graph)]), dense, 99, 99, 1, 999)
    plain = Lattice.from_k2(fsas[0], ["<eps>", "a", "b"])
    fsas.aux_labels = k2.RaggedTensor([[n, n] if n > 0 else [] for n in fsas.aux_labels.tolist()])
    doubled = Lattice.from_k2(fsas[0], ["<eps>", "a", "b"])
    assert (len(contents(plain, timed=False)), plain.timed, plain.times[-1]) == (3**5, False, 0.05)
    assert plain.best().score == pytest.approx(float(fsas.get_tot_scores(True, False)), abs=1e-4)
    assert plain.best().scores["lm"] == pytest.approx(-0.3 * len(plain.best().words))
    assert doubled.best().words == [word for word in plain.best().words for _ in range(2)]
