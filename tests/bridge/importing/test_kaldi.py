"""Kaldi itself trains the models here, on a data directory that we export, and is the judge of each part."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import bridge
from bridge.acoustic.tying import PhoneTying
from bridge.features.extraction import extract, open_front_end
from bridge.runtime.executors import Workers
from lexicons import SILENCE, InputError, Phone
from tests.oracles import mixture_scores

kaldiio = pytest.importorskip("kaldiio")

POSITIONS = {"_B": "initial", "_E": "final", "_I": "medial", "_S": "single"}
RECIPE = """
for part in train test; do
    extract-segments scp:$part/wav.scp $part/segments ark:- |
        compute-mfcc-feats --config=mfcc.conf ark:- ark,scp:$part/raw.ark,$part/feats.scp
    compute-cmvn-stats --spk2utt=ark:$part/spk2utt scp:$part/feats.scp ark:$part/cmvn
    apply-cmvn --norm-vars=true --utt2spk=ark:$part/utt2spk ark:$part/cmvn scp:$part/feats.scp ark:$part/x
    add-deltas --delta-order=1 --delta-window=3 ark:$part/x ark:mono/$part
done
align() {
    compile-train-graphs $1/tree $1/final.mdl L.fst ark:$2/text.int ark:- |
        gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=20 --retry-beam=200 \
            $1/final.mdl ark:- ark:$1/$2 ark:$1/$2.ali
}
update() {
    gmm-acc-stats-ali $1/final.mdl ark:$1/train ark:$1/train.ali - |
        gmm-est --mix-up=$2 $1/final.mdl - $1/final.mdl
}
fstcompile L.txt | fstarcsort --sort_type=olabel > L.fst
gmm-init-mono --shared-phones=sets --train-feats=ark:mono/train topo 26 mono/final.mdl mono/tree
compile-train-graphs mono/tree mono/final.mdl L.fst ark:train/text.int ark:- |
    align-equal-compiled ark:- ark:mono/train ark:mono/train.ali
for pass in 1 2 3 4; do update mono 0; align mono train; done

splice() { splice-feats $(cat lda/splice_opts) ark:$1/x ark:-; }
ali-to-post ark:mono/train.ali ark:post
splice train | acc-lda mono/final.mdl ark:- ark:post lda/acc
est-lda --dim=20 --remove-offset=true lda/final.mat lda/acc
for part in train test; do splice $part | transform-feats lda/final.mat ark:- ark:lda/$part; done
acc-tree-stats --ci-phones=1 mono/final.mdl ark:lda/train ark:mono/train.ali stats
cluster-phones stats sets - | cat - extra | compile-questions topo - questions
sed 's/^/shared split /' sets > roots
build-tree --max-leaves=150 --thresh=20 --cluster-thresh=100 stats roots questions topo lda/tree
gmm-init-model lda/tree stats topo lda/final.mdl
convert-ali mono/final.mdl lda/final.mdl lda/tree ark:mono/train.ali ark:lda/train.ali
update lda 250; update lda 0
for stage in mono lda; do align $stage test; done
"""


@pytest.fixture(scope="module")
def shell(kaldi, tmp_path_factory):
    def run(script):
        environment = os.environ | {"PATH": f"{kaldi}:{os.environ['PATH']}", "OPENBLAS_NUM_THREADS": "1"}
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=run.folder, env=environment, capture_output=True, text=True)
        assert not done.returncode, done.stderr[-800:]
        return done.stdout

    run.folder = tmp_path_factory.mktemp("kaldi")
    return run


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def topology_entry(phones, states):
    yield ["<TopologyEntry> <ForPhones>", *phones, "</ForPhones>"]
    for state, targets in enumerate(states):
        moves = (f"<Transition> {target} {1 / len(targets)}" for target in targets)
        yield [f"<State> {state} <PdfClass> {state}", *moves, "</State>"]
    yield [f"<State> {len(states)} </State> </TopologyEntry>"]


@pytest.fixture(scope="module")
def trained(shell, spoken):
    """With phones by stress and position, as `prepare_lang.sh` makes them."""
    folder = shell.folder
    entries = [line.split() for line in (spoken / "lexicon.txt").read_text().splitlines()]
    sounds = sorted({phone for _, *phones in entries for phone in phones})
    names = ["<eps>", "SIL", *(sound + place for sound in sounds for place in POSITIONS)]
    words = ["<eps>", *sorted({word for word, *_ in entries})]

    def numbers(test):
        return [n for n, name in enumerate(names) if n and test(name)]

    write(folder / "phones.txt", ((name, n) for n, name in enumerate(names)))
    bases = sorted({name.strip("012") for name in sounds})
    write(folder / "sets", [[1], *(numbers(lambda x, b=b: x.split("_")[0].strip("012") == b) for b in bases)])
    write(folder / "extra", (numbers(lambda x, part=part: part in x) for part in [*POSITIONS, "0", "1"]))
    silence = topology_entry([1], [(0, 1, 2), (1, 2), (2, 1, 3)])
    speech = topology_entry(range(2, len(names)), [(0, 1), (1, 2), (2, 3)])
    write(folder / "topo", [["<Topology>"], *silence, *speech, ["</Topology>"]])
    arcs = [(0, 1, 0, 0), (0, 1, 1, 0), (0,), (1,)]
    for n, (word, *phones) in enumerate(entries):
        places = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
        path = [1, *range(2 + 10 * n, 1 + 10 * n + len(phones)), 0]
        for at, (phone, place) in enumerate(zip(phones, places, strict=True)):
            arcs.append((*path[at : at + 2], names.index(phone + place), 0 if at else words.index(word)))
    write(folder / "L.txt", arcs)
    for part in ("train", "test"):
        corpus = bridge.Corpus(bridge.read_corpus(spoken / part).utterances[:: 2 if part == "train" else 1])
        assert not bridge.export_corpus(corpus, folder / part).failures
        rows = map(str.split, (folder / part / "text").read_text().splitlines())
        write(folder / part / "text.int", ([id, *map(words.index, text)] for id, *text in rows))
    write(folder / "mfcc.conf", [["--use-energy=false  # as most recipes"], ["--dither=0.0"]])
    write(folder / "mono/delta_opts", [["--delta-order=1 --delta-window=3"]])
    write(folder / "lda/splice_opts", [["--left-context=3 --right-context=2"]])
    for stage in ("mono", "lda"):
        write(folder / stage / "cmvn_opts", [["--norm-vars=true"]])
        shutil.copy(folder / "phones.txt", folder / stage)
    shell(RECIPE)
    return folder


def imported(trained, spoken, stage):
    return bridge.import_kaldi(trained / stage, spoken / "lexicon.txt", trained / "mfcc.conf")


def tables(text):
    return {id: list(map(int, values)) for id, *values in map(str.split, text.splitlines())}


@pytest.mark.parametrize("stage", ["mono", "lda"])
def test_from_audio_every_state_on_kaldis_paths_has_kaldis_likelihood_and_transitions(
    shell, trained, spoken, stage
):
    acoustic = imported(trained, spoken, stage).acoustic
    (stream,), tying = acoustic.streams, acoustic.tying
    names = (trained / "phones.txt").read_text().split()[::2]
    phones = [
        SILENCE,
        SILENCE,
        *(Phone.parse(x[:-2]).tagged(word_position=POSITIONS[x[-2:]]) for x in names[2:]),
    ]
    # For each transition id: its phone, state, pdf, target and probability.
    moves = [None]
    for fields in map(str.split, shell(f"show-transitions phones.txt {stage}/final.mdl").splitlines()):
        if fields[0] == "Transition-state":
            head = (names.index(fields[4]), int(fields[7]), int(fields[10]))
        else:
            target = head[1] if fields[-1] == "[self-loop]" else int(fields[-1][:-1])
            moves.append((*head, target, float(fields[5])))
    shell(f"gmm-compute-likes {stage}/final.mdl ark:{stage}/test ark:likes")
    likes = dict(kaldiio.load_ark(str(trained / "likes")))
    paths = tables(shell(f"copy-int-vector ark:{stage}/test.ali ark,t:-"))
    lengths = tables(
        shell(f"ali-to-phones --write-lengths {stage}/final.mdl ark:{stage}/test.ali ark,t:-").replace(
            ";", ""
        )
    )
    speakers = list(bridge.read_corpus(trained / "test").speaker_groups())
    speeches, _ = extract(speakers, [stream.source], acoustic.sampling_rate, Workers())
    compared = 0
    for speech in (own.projected([stream.projection]) for own in speeches):
        for utterance, frames in zip(speech.utterances, speech.split(speech.streams[0]), strict=True):
            said, counts = np.reshape(lengths[utterance.id], (-1, 2)).T
            padded = np.pad(said, (tying.left, tying.right))
            windows = np.lib.stride_tricks.sliding_window_view(padded, tying.left + 1 + tying.right)
            windows = windows.repeat(counts, axis=0)
            _, states, pdfs, targets, probabilities = np.array([moves[n] for n in paths[utterance.id]]).T
            states, pdfs = states.astype(int), pdfs.astype(int)
            leaves, durations = PhoneTying(tying, phones).leaves(windows, states).T
            # Past the ends of an utterance Kaldi has a phone of its own, where we have silence.
            kept = windows.all(axis=1) | (windows[:, tying.left] == 1)
            at = np.flatnonzero(kept)
            ours = mixture_scores(stream.gmm, frames)[at, leaves[at]]
            np.testing.assert_allclose(ours, likes[utterance.id][at, pdfs[at]], atol=2e-3)
            roots = tying.durations.leaf_roots[durations]
            taken = (tying.moves[0][roots] == np.where(targets == 3, -1, targets)[:, None]).argmax(axis=1)
            ours = np.exp(acoustic.transitions[durations, taken])
            np.testing.assert_allclose(ours[at], probabilities[at], rtol=1e-4)
            compared += len(at)
    assert compared > 0.8 * sum(map(len, paths.values())) > 1000


def test_an_imported_model_aligns_as_kaldi_does_and_decodes(shell, trained, spoken, tmp_path, pbridge):
    options = ("--lexicon", spoken / "lexicon.txt", "--config", trained / "mfcc.conf")
    assert pbridge("import", "kaldi", trained / "lda", tmp_path / "model", *options)[0] == 0
    assert pbridge("import", "kaldi", trained / "lda", tmp_path / "model", *options)[0] == 2
    bridge.align(tmp_path / "model", trained / "test", tmp_path / "aligned", strict=True, refine=False)
    theirs = shell("ali-to-phones --ctm-output lda/final.mdl ark:lda/test.ali -").splitlines()
    starts = {
        (id, round(float(start), 2)) for id, _, start, _, phone in map(str.split, theirs) if phone != "1"
    }
    ours = map(str.split, (tmp_path / "aligned/phones.ctm").read_text().splitlines())
    assert len(starts & {(row[0], round(float(row[2]), 2)) for row in ours}) > 0.95 * len(starts)
    bridge.decode(tmp_path / "model", trained / "test", tmp_path / "decoded", spoken / "flat.arpa")
    assert bridge.score(trained / "test", tmp_path / "decoded").to_dict()["wer"] < 15


def test_text_and_binary_files_give_one_model(shell, trained, spoken):
    shell(
        """mkdir -p text; cp lda/{*_opts,phones.txt} text
        gmm-copy --binary=false lda/final.mdl text/final.mdl
        copy-tree --binary=false lda/tree text/tree; copy-matrix --binary=false lda/final.mat text/final.mat
        sed 's/$/\\r/' text/final.mdl > text/final.alimdl"""
    )
    binary, text = (imported(trained, spoken, stage).acoustic for stage in ("lda", "text"))
    assert text.is_adaptive and not binary.is_adaptive
    assert np.array_equal(binary.tying.streams[0].splits, text.tying.streams[0].splits)
    np.testing.assert_allclose(binary.transitions, text.transitions, atol=1e-5)
    np.testing.assert_allclose(binary.densities.terms, text.unadapted_densities.terms, atol=1e-4)
    np.testing.assert_allclose(*(x.streams[0].projection.matrix for x in (binary, text)), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mfcc.conf", "--use-enrgy=false", r"mfcc.conf:1: .*did you mean use_energy"),
        ("mfcc.conf", "\n--frame-shift=30", r"mfcc.conf:2: only a model whose frame_shift is 10"),
        ("mfcc.conf", "--num-ceps=20", "do not fit 6 frames of 20 coefficients"),
        ("mfcc.conf", "--high-freq=9000", "no band from 20 to 9000 Hz"),
        ("lexicon.txt", "boy B OY1", "no phone 'B', which 'boy' needs"),
        ("phones.txt", "<eps> 0\nSIL 1", "does not name the model's phone 2"),
        ("tree", "ContextDependency 1 0 ToPdf CE 0 EndContextDependency", "not the one that final.mdl"),
        ("tree", "ContextDependency 3 1 ToPdf\nSE 1 [ 1 ]\n{ CE 0", r"tree:3: expected CE.*the file ends"),
    ],
)
def test_what_cannot_be_imported_faithfully_is_refused(trained, spoken, tmp_path, name, content, message):
    shutil.copytree(trained / "lda", tmp_path, dirs_exist_ok=True)
    for source in (trained / "mfcc.conf", spoken / "lexicon.txt"):
        shutil.copy(source, tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        bridge.import_kaldi(tmp_path, tmp_path / "lexicon.txt", tmp_path / "mfcc.conf")


AS_HTK = "--htk-compat --window-type=hamming --remove-dc-offset=false --low-freq=0 --frame-length=25.6"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("kaldi:mfcc", ""),
        (
            "kaldi:mfcc",
            "--snip-edges=false --num-mel-bins=40 --num-ceps=40 --high-freq=-400 --raw-energy=false",
        ),
        (
            "kaldi:mfcc",
            "--use-energy=false --htk-compat=true --round-to-power-of-two=false --subtract-mean=true",
        ),
        ("kaldi:mfcc", "--window-type=blackman --cepstral-lifter=0 --energy-floor=1e6 --frame-length=20"),
        ("kaldi:plp", ""),
        ("kaldi:plp", "--use-energy=false --lpc-order=14 --cepstral-scale=10 --window-type=sine"),
        # Kaldi's own tests hold these settings to HTK's output.
        ("htk:MFCC_0,usepower=true", f"{AS_HTK} --num-mel-bins=20 --use-energy=false"),
        ("htk:MFCC_E,usepower=true,enormalise=false,numchans=23", AS_HTK),
        ("htk:PLP_0,usepower=true,numchans=23", f"{AS_HTK} --use-energy=false --compress-factor=0.33"),
    ],
)
def test_front_ends_equal_kaldis(shell, spoken, ours, theirs):
    samples, rate = soundfile.read(min((spoken / "test").rglob("*.wav")), dtype="int16")
    samples = samples // 2 + np.random.default_rng(0).integers(-30, 60, len(samples), np.int16)
    soundfile.write(shell.folder / "one.wav", samples, rate)
    kind = "plp" if "plp" in ours.lower() else "mfcc"
    shell(f"echo one one.wav | compute-{kind}-feats --dither=0 {theirs} scp:- ark:one.ark")
    ((_, expected),) = kaldiio.load_ark(str(shell.folder / "one.ark"))
    if ours.startswith("kaldi"):
        ours = ",".join(
            [
                ours,
                "dither=0",
                *(x[2:].replace("-", "_", x[2:].split("=")[0].count("-")) for x in theirs.split()),
            ]
        )
    np.testing.assert_allclose(open_front_end(ours)(samples / 32768, rate), expected, atol=5e-3, rtol=1e-4)
