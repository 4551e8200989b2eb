"""HTK is not at hand, so these files are written here, as its book describes them."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import scipy.stats

import bridge
from bridge.acoustic.tying import PhoneTying
from bridge.features.extraction import open_front_end
from lexicons import SILENCE, InputError, Phone
from lexicons.schemes.naming import applied
from tests.oracles import mixture_scores

CONFIG = (
    "# Coding\nSOURCERATE = 625\nHPARM: TARGETRATE = 100000.\nNUMCEPS = 1\nUSEHAMMING = T\nPREEMCOEF=.97\n"
)
MACROS = '~o\n<STREAMINFO> 1 2\n<VECSIZE> 2<NULLD><MFCC_0><DIAGC>\n~v "floor"\n<Variance> 2\n 5.0e-01 2.0\n'
LOOPS = "<TRANSP> 4\n0 1 0 0\n0 {0} {1} 0\n0 0 0.5 0.5\n0 0 0 0\n"
PAUSES = """~m "shared" <MEAN> 2 1 -1 ~v "floor" <GCONST> 3.67
~s "quiet" <NUMMIXES> 3 <MIXTURE> 1 0.25 ~m "shared" <MIXTURE> 3 0.75 <MEAN> 2 0 3 <VARIANCE> 2 1 4
~h "sil" <BEGINHMM> <NUMSTATES> 4 <STATE> 2 ~s "quiet" <STATE> 3 ~s "quiet"
<TRANSP> 4 0 1 0 0  0 0.6 0.4 0  0 0.1 0.6 0.3  0 0 0 0 <ENDHMM>
~h sp <BeginHMM> <NumStates> 3 <State> 2 ~s "quiet" <TransP> 3 0 0.7 0.3  0 0.5 0.5  0 0 0 <EndHMM>
"""


def imported(folder, files, **options):
    files = {"config": CONFIG, "macros": MACROS, "dict": "ab a b sp\nc c sp\n"} | files
    for name, text in files.items():
        (folder / name).write_text(text)
    definitions = [folder / "macros", folder / "hmmdefs"]
    return bridge.import_htk(definitions, folder / "dict", folder / "config", **options)


@pytest.mark.parametrize("within_words", [False, True])
def test_every_name_in_the_list_gets_its_own_states_and_transitions(tmp_path, within_words):
    random, edge = np.random.default_rng(1), "" if within_words else "sil"
    states = "".join(f'~s "s{n}" <MEAN> 2 {n} 0 ~v "floor"\n' for n in range(6))
    lines, truth, physical = ["sil", "sp"], {}, {}
    for left, centre, right in product([edge, *"abc"], "abc", [edge, *"abc"]):
        if random.random() < 0.9:
            name = f"{left}-{centre}+{right}".strip("-+")
            own = (*random.integers(6, size=2).tolist(), random.choice([0.25, 0.75]).item())
            truth[left or "sil", centre, right or "sil"] = own
            lines.append(f"{name} {physical[own]}" if own in physical else physical.setdefault(own, name))
    hmms = "".join(
        f'~h "{name}" <BEGINHMM> <NUMSTATES> 4 <STATE> 2 ~s "s{first}" <STATE> 3 ~s "s{second}"\n'
        f"{LOOPS.format(stay, 1 - stay)}<ENDHMM>\n"
        for (first, second, stay), name in physical.items()
    )
    files = {"hmmdefs": states + PAUSES + hmms, "tiedlist": "\n".join(lines)}
    model = imported(tmp_path, files, hmm_list=tmp_path / "tiedlist")
    assert applied(model.lexicon) == ["word-internal"] * within_words

    names, acoustic = ["sil", *"abc"], model.acoustic
    tied, gmm = PhoneTying(model.tying, [SILENCE, *map(Phone, "abc")]), acoustic.streams[0].gmm
    for window, (*means, stay) in truth.items():
        leaves = tied.leaves(np.array([list(map(names.index, window))] * 2), np.arange(2))
        assert gmm.means[gmm.bounds[leaves[:, 0]], 0].tolist() == means
        assert np.exp(acoustic.transitions[leaves[0, 1], :2]) == pytest.approx([stay, 1 - stay])
    frame, ((quiet, _),) = np.array([0.5, 1.0]), tied.leaves(np.array([[1, 0, 2]]), np.array([1]))
    parts = [(0.25, [1, -1], [0.5, 2]), (0.75, [0, 3], [1, 4])]
    expected = sum(w * scipy.stats.multivariate_normal.pdf(frame, mean, own) for w, mean, own in parts)
    assert mixture_scores(gmm, frame[None])[0, quiet] == pytest.approx(np.log(expected))


def test_monophones_fitted_to_exported_labels_decode_and_align(model, spoken, tmp_path, pbridge):
    some = bridge.Corpus(bridge.read_corpus(spoken / "train").utterances[::3])
    bridge.align(model, some, tmp_path / "aligned", strict=True, refine=False)
    arguments = ("--format", "htk", "--alignments", tmp_path / "aligned")
    assert pbridge("export", spoken / "train", tmp_path / "htk", *arguments)[0] == 1  # the others
    corpus = {utterance.id: utterance for utterance in bridge.read_corpus(tmp_path / "htk")}
    assert {id: u.text for id, u in corpus.items()} == some.transcripts

    seen, front_end = defaultdict(list), open_front_end("htk:MFCC_E_Z,numchans=24")
    for block in (tmp_path / "htk/phones.mlf").read_text().split('"*/')[1:]:
        name, *rows, _ = block.splitlines()
        static = front_end(corpus[name.removesuffix('.lab"')].load(16000), 16000)
        slopes = np.pad(static, ((1, 1), (0, 0)), mode="edge")
        frames = np.hstack([static[:, :-1], (slopes[2:] - slopes[:-2]) / 2])
        for start, end, phone in map(str.split, rows):
            for state, part in enumerate(np.array_split(frames[int(start) // 10**5 : int(end) // 10**5], 2)):
                seen[phone.strip("012"), state] += list(part)

    def state(phone, n):
        mean, variance = (" ".join(map(str, f(seen[phone, n], axis=0))) for f in (np.mean, np.var))
        return f"<STATE> {n + 2}\n<MEAN> 25\n{mean}\n<VARIANCE> 25\n{variance}\n"

    (tmp_path / "hmmdefs").write_text(
        "~o <VECSIZE> 25 <MFCC_E_D_N_Z>\n"
        + "".join(
            f'~h "{p}" <BEGINHMM> <NUMSTATES> 4\n{state(p, 0)}{state(p, 1)}{LOOPS.format(0.8, 0.2)}<ENDHMM>\n'
            for p in {phone for phone, _ in seen}
        )
    )
    (tmp_path / "config").write_text("TARGETKIND = MFCC_E\nNUMCHANS = 24\nDELTAWINDOW = 1\n")
    arguments = ("--lexicon", spoken / "lexicon.txt", "--config", tmp_path / "config")
    command = ("import", "htk", tmp_path / "hmmdefs", tmp_path / "model", *arguments)
    assert "--sampling-rate" in pbridge(*command)[2]
    assert pbridge(*command, "--sampling-rate", 16000)[0] == 0
    bridge.decode(tmp_path / "model", spoken / "test", tmp_path / "decoded", spoken / "flat.arpa")
    assert bridge.score(spoken / "test", tmp_path / "decoded").to_dict()["wer"] < 15
    for name, own in (("ours", model), ("theirs", tmp_path / "model")):
        bridge.align(own, spoken / "test", tmp_path / name)
    errors = bridge.score_boundaries(tmp_path / "ours/words.ctm", tmp_path / "theirs/words.ctm")
    assert errors.to_dict()["mean_ms"] < 30


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"macros": MACROS.replace("1 2\n", "2 1 1\n", 1)}, r"macros:2: .*several streams"),
        ({"macros": MACROS.replace("<DIAGC>", "<FULLC>")}, "macros:3: expected one of the macros"),
        ({"macros": MACROS.replace("MFCC_0", "USER")}, "only MFCC and PLP"),
        ({"macros": ""}, r'hmmdefs:1: ~v "floor" is not defined above'),
        ({"macros": MACROS.replace(" 2.0", "")}, "macros:6: expected 2 numbers, not 1"),
        ({"macros": "~o\n:\x03\x00\x01"}, "this is binary"),
        ({"config": CONFIG + "NUMCHAN = 26"}, "config:7: .*did you mean numchans"),
        ({"config": CONFIG + "NUMCEPS = 12"}, "leads to 13 dimensions, but the models have 2"),
        ({"config": CONFIG + "TARGETRATE = 50000"}, "config:7: only a model whose targetrate"),
        ({}, "no phone 'a', which 'ab' needs"),
    ],
)
def test_what_cannot_be_imported_faithfully_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, {"hmmdefs": PAUSES} | files)
