"""Sound files for each reader, and what a user would go on to do with them."""

import io
import json
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import soundfile

import bridge
from bridge.corpus.praat_text import textgrid_lines
from bridge.features.lips import Lips
from lexicons import InputError, Lexicon, NgramModel, kneser_ney
from lexicons.lm.grammar import as_language_model
from lexicons.lm.semi_factored import SemiFactoredBigram
from lexicons.lm.texts import read_labelled
from lexicons.readings import readings
from tests.fuzzing.damage import damaged

TESTS = Path(__file__).parents[1]
READERS = {}


def reader(files):
    """A path stands for its content."""

    def register(use):
        READERS[use.__name__] = files, use
        return use

    return register


def sound(format="WAV", seconds=1.0):
    samples = np.random.default_rng(0).normal(0, 0.1, int(16000 * seconds))
    soundfile.write(file := io.BytesIO(), samples, 16000, format=format)
    return file.getvalue()


NOISE = sound()


@cache
def utterance():
    return bridge.Utterance.from_samples(soundfile.read(io.BytesIO(NOISE))[0], 16000, "call 2 fine")


def use_lexicon(lexicon, folder):
    lexicon.to_fst(disambiguate=True)
    lexicon.write(folder / "out.txt", "htk")
    lexicon.with_guesses(["tool"]).to_fst("multipath" if lexicon.language else "optional")


@reader(
    {
        "cmu.dict": ";;; title\nTO  T UW1\nTO(2)  T AH0 # weak\nTODAY  T AH0 . D EY1\n!SIL SIL\n",
        "mfa.dict": "to\t0.7\t0.1\t1.2\t0.9\tt \u02c8u\ntwo\t1.0\tt u\n",
        "htk.dict": "\\'em [them] 0.5 ah m sp\nSENT-END [] sil\ncaf\\303\\251 k ae f ey sp\n",
        "sheet.dict": 'word,pronunciation\nto,T UW1\n"two","T UW1"\n',
    }
)
def dictionaries(folder, name):
    use_lexicon(Lexicon.read(folder / name), folder)


@reader(
    {
        "lm.arpa": "\\data\\\nngram 1=4\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-99 <s> -0.1\n-0.5 a -0.2\n"
        "-0.5 b -0.3\n-0.5 </s>\n\n\\2-grams:\n-0.2 <s> a -0.1\n-0.3 a b -0.1\n-0.2 b </s>\n\n"
        "\\3-grams:\n-0.1 <s> a b\n\\end\\\n",
        "lm.gram": '$digit = one | two; /* a note */\n( dial <$digit> ["(please)"] {now} )\n',
        "lm.txt": "Call two, please.\n<s> nine own4 it[prominent=yes] </s>\n",
    }
)
def language_models(folder, name):
    (lm := as_language_model(folder / name)).to_fst()
    if isinstance(lm, NgramModel):
        lm.perplexity(["a b", "b c"])
        lm.write(folder / "out.arpa")
    elif name == "lm.txt":
        kneser_ney(read_labelled(folder / name))


@reader(
    {
        "own.toml": """name = "Own"
onsets = ["t r"]
stress = [["a$", -2]]
same_letters = ["á", "a"]
variants = [{ pattern = "(t) a", becomes = "\\\\1 o", probability = 0.5 }]
[phones]
a = { manner = "vowel", height = "low" }
o = { manner = "vowel", also = "ɔ" }
t = { manner = "stop", voiced = false }
r = { manner = "tap", otherwise = "t" }
[spelling]
"tt" = "t ="
"[aeiu]" = "a"
o = "o"
r = "r"
"[a-z]" = "t"
[writing]
num2words = { lang = "es" }
number_variants = [["(un)o$", "\\\\1a"]]
symbols = { "%" = "tanto" }
patterns = { '(\\d+)x' = "{1:cardinal:short} toro" }
inflections = { short = [["(n)o$", "\\\\1"]] }
""",
    }
)
def languages(folder, name):
    lexicon = Lexicon.from_words(["tarta", "otto", "uno", "una", "toro"], folder / name)
    lexicon.to_fst("multipath" if lexicon.language else "optional")
    for token in ("1", "1x", "21%"):
        readings(token, lexicon)


@reader({"train.toml": 'states = 3\nstages = ["mono", "tri"]\n[[streams]]\nfeatures = "plp"\nleaves = 50\n'})
def settings(folder, name):
    bridge.Settings.read(folder / name)


def use_corpus(corpus, folder):
    bridge.check(corpus, jobs=1)
    bridge.export_corpus(corpus, folder / ".kaldi")
    bridge.export_corpus(corpus, folder / ".htk", "htk")
    if any(own.prosody for own in corpus):
        for format in ("table", "textgrid", "tobi", "mlf", "lhotse"):
            bridge.write_labels(corpus, folder / f".{format}", format)


@reader(
    {
        "wav.scp": "r r.wav\ns cat r.wav |\n",
        "segments": "a r 0 0.5\nb r 0.5 -1\nc s 0 1\n",
        "text": "a call two\nb nine\n",
        "utt2spk": "a ann\nb bob\n",
        "spk2gender": "ann f\nbob m\n",
    }
)
def kaldi_directories(folder, _):
    (folder / "r.wav").write_bytes(NOISE)
    use_corpus(bridge.read_corpus(folder), folder)


def tier(*labels):
    return [bridge.Interval(label, 0.125 + n / 4, 0.375 + n / 4) for n, label in enumerate(labels)]


GRID = {"words": tier("call", "two"), "breaks": tier("0", "2"), "prominence": tier("1", "0")}
SHORT_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1\n<exists>\n2\n"IntervalTier"\n"ann"\n'
)
SHORT_GRID += '0\n1\n2\n0\n0.5\n"say ""ʃ"""\n0.5\n1\n"no"\n"TextTier"\n"tones"\n0\n1\n1\n0.5\n"H*"\n'
MLF = '#!MLF!#\n"*/f.lab"\n0 4000000 call -1.5\n4000000 8000000 two4\n8000000 8000000 BRK\n.\n'
SIDECARS = {
    "a.TextGrid": "".join(textgrid_lines(GRID, 1.0, False)),
    "b.TextGrid": SHORT_GRID,
    "c.lab": "0 1000000 sil\n1000000 4000000 call\n4000000 8000000 'two4'\n",
    "d.wrd": "signal d\n#\n0.1 76 <sil>\n0.4 76 call\n0.8 76 two\n",
    "d.brk": "#\n0.4 76 1\n0.8 76 4-\n",
    "d.ton": "#\n0.3 76 H*\n0.8 76 L-L%\n",
    "e.txt": "Call [um] two!\n",
    "utterances.tsv": 'id\tspeaker\tgender\ttext\ne\tann\tf\t\ng\tbob\tm\t"call ""two"""\n',
    "words.mlf": MLF,
}


@reader(SIDECARS)
def folders(folder, name):
    for stem in {"words.mlf": "f", "utterances.tsv": "eg"}.get(name, name[0]):
        (folder / f"{stem}.wav").write_bytes(NOISE)
    use_corpus(bridge.read_corpus(folder), folder)


@reader({"a.wav": NOISE, "a.mp3": sound("MP3")})
def audio(folder, name):
    bridge.Utterance.from_file(folder / name).load(16000)


def film(format, codec, sound_codec):
    import av

    with av.open(file := io.BytesIO(), "w", format) as container:
        seen, heard = container.add_stream(codec, 25), container.add_stream(sound_codec, 16000, layout="mono")
        seen.codec_context.height = seen.codec_context.width = 32
        for picture in np.random.default_rng(0).integers(256, size=(12, 32, 32), dtype=np.uint8):
            container.mux(seen.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 7680), np.int16), format="s16", layout="mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*seen.encode(), *heard.encode(frame), *heard.encode()])
    return file.getvalue()


def own_features():
    np.save(file := io.BytesIO(), np.random.default_rng(0).normal(size=(12, 3)))
    return file.getvalue()


@reader(
    {"a.mkv": film("matroska", "ffv1", "flac"), "a.mp4": film("mp4", "mpeg4", "aac"), "a.npy": own_features()}
)
def videos(folder, name):
    if name == "a.npy":
        Lips("3")(bridge.Utterance.from_samples(np.zeros(7680), 16000).with_video(name, rate=25), 48)
    else:
        (filmed := bridge.Utterance.from_file(name)).load(16000)
        Lips()(filmed, 48)


def lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


SOURCE = {"type": "file", "channels": [0], "source": "f.wav"}
RECORDING = {"id": "f", "sources": [SOURCE], "sampling_rate": 16000, "num_samples": 16000, "duration": 1.0}
SUPERVISION = {"id": "f", "recording_id": "f", "start": 0, "duration": 1, "channel": 0, "text": "call two"}
SUPERVISION |= {"speaker": "ann", "gender": "f", "custom": {"style": "loud"}}
SUPERVISION["alignment"] = {
    name: [[own.label, own.start, 0.25, None] for own in GRID[key]]
    for name, key in (("word", "words"), ("break", "breaks"), ("prominence", "prominence"))
}
CUT = {"id": "c", "start": 0, "duration": 1, "channel": 0, "type": "MonoCut"}
CUT |= {"recording": RECORDING, "supervisions": [SUPERVISION]}


@reader(
    {"recordings.jsonl": lines(RECORDING), "supervisions.jsonl": lines(SUPERVISION), "cuts.jsonl": lines(CUT)}
)
def manifests(folder, name):
    (folder / "f.wav").write_bytes(NOISE)
    use_corpus(bridge.read_corpus(folder / name), folder)


@reader(
    {
        "prosody.tsv": "utterance\tindex\tword\tboundary\tprominence\nf\t0\tcall\t0\t1\nf\t1\ttwo\t2\tNA\n",
        "prosody.csv": 'Title\nutterance,word,boundary\nf,"call",0\nf,two,2\n',
        "helsinki.txt": "<file>\tf.txt\ncall\t1\t0\t0.9\t0.1\ntwo\t0\t2\t0.1\t1.9\n.\tNA\tNA\tNA\tNA\n",
        "words.mlf": MLF,
        "supervisions.jsonl": lines(SUPERVISION),
    }
)
def labels(folder, name):
    bridge.score_prosody(folder / name, folder / "prosody.tsv").to_dict()
    (folder / "f.wav").write_bytes(NOISE)
    use_corpus(bridge.read_corpus(folder / "f.wav", labels=folder / name), folder)


@reader(
    {
        "text": "a Call two4 BRK\nb nine[final=yes]\n",
        "hyp.trn": "call to (a)\nnine (b -10)\n",
        "words.ctm": ";; a note\nr 1 0.1 0.3 call 0.9\nr A 0.4 0.3 two\n",
    }
)
def transcripts(folder, name):
    if name.endswith(".ctm"):
        bridge.score_boundaries(folder / name, folder / name).to_dict()
    else:
        bridge.score(folder / "text", folder / "hyp.trn").to_dict()


@reader({"a.prn": "signal a\n#\ncenter s eh+1 n * t er\nthe dh ax\n"})
def pronunciations(folder, name):
    use_lexicon(bridge.read_prn([folder / name]), folder)


@reader({"markup.txt": (TESTS / "bridge/disfluency/stored/markup.txt").read_text()})
def markup(folder, name):
    bridge.score_disfluency(folder / name)


@reader(
    {
        "a.slf": '# x1 is mine\nVERSION=1.0\nUTTERANCE="a"\nbase=10 lmscale=9 wdpenalty=-1\nN=3 L=3\n'
        "I=0 t=0\nI=1 t=0.5 W=two\nI=2 t=1\nJ=0 S=0 E=1 a=-5 l=-1 x1=2\n"
        "J=1 S=0 E=1 W=\\'em a=-6 l=-2\nJ=2 S=1 E=2 W=!NULL a=-1\n",
        "b.slf": "# PocketSphinx\nstart=0\nend=2\nN=3 L=2\nI=0 t=0 W=!SENT_START\nI=1 t=0.1 W=go v=1\n"
        "I=2 t=0.5 W=on\nJ=0 S=0 E=1 a=-3 p=1\nJ=1 S=1 E=2 a=-9 p=0.5\n",
        "c.lat": "a\n0 1 1 1.5,20,1_1_1\n0 1 2 2,21,1_1_1\n1 2 0 0,1,1\n2 0.5,0,\n\nb\n0 1 3 2 1,2\n1\n\n",
        "words.txt": "<eps> 0\none 1\ntwo 2\n",
        "d.npz": TESTS / "bridge/recognition/stored/lattice-1.npz",
    }
)
def lattices(folder, name):
    path = folder / ("c.lat" if name == "words.txt" else name)
    for format in ("slf", "pocketsphinx", "kaldi"):
        bridge.rescore(path, folder / format, format=format, jobs=1)
    for lattice in bridge.read_lattices(path):
        if isinstance(lattice, bridge.Lattice):
            lattice.nbest(3), lattice.draw()


def use_model(model, folder):
    list(bridge.Recognizer(model, NgramModel.flat(["call", "two"]), jobs=1).decode_all(utterance()))
    bridge.align(model, utterance(), folder / "aligned", jobs=1)
    bridge.Spotter(model, ["call"], jobs=1).spot(utterance())


def gaussian(mean):
    return (
        f"<DiagGMM>\n<GCONSTS> [ -1 ]\n<WEIGHTS> [ 1 ]\n<MEANS_INVVARS> [\n{mean} 0 ]\n"
        "<INV_VARS> [\n0.1 0.1 ]\n</DiagGMM>\n"
    )


@reader(
    {
        "final.mdl": "<TransitionModel>\n<Topology>\n<TopologyEntry>\n<ForPhones>\n1 2 3\n</ForPhones>\n"
        "<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State>\n<State> 1 </State>\n"
        "</TopologyEntry>\n</Topology>\n<Triples> 4\n1 0 0\n2 0 1\n3 0 0\n3 0 1\n</Triples>\n<LogProbs>\n"
        f"[ 0{' -0.3 -1.4' * 4} ]\n</LogProbs>\n</TransitionModel>\n<DIMENSION> 2 <NUMPDFS> 2\n"
        + gaussian(0)
        + gaussian(1),
        "tree": "ContextDependency 3 1 ToPdf TE 1 4 ( NULL CE 0 TE -1 1 ( CE 1 )\n"
        "SE 0 [ 1 2 ] { CE 0 CE 1 } )\nEndContextDependency\n",
        "phones.txt": "<eps> 0\nSIL 1\nK_S 2\nT_S 3\n#0 4\n",
        "final.mat": "[\n1 0 0 0 0.5\n0 0 0 1 0 ]\n",
        "splice_opts": "--left-context=1 --right-context=0\n",
        "cmvn_opts": "--norm-vars=true\n",
        "plp.conf": "--num-ceps=2 # few\n--sample-frequency=8000\n--high-freq=-200\n--frame-length=20\n",
    }
)
def kaldi_models(folder, _):
    (folder / "dict").write_text("call K\ntwo T\n")
    use_model(bridge.import_kaldi(folder, folder / "dict", folder / "plp.conf"), folder)


@reader(
    {
        "hmmdefs": '~o <STREAMINFO> 1 3 <VECSIZE> 3<NULLD><MFCC_E_D_N><DIAGC>\n~v "v" <VARIANCE> 3 9 9 9\n'
        '~t "t" <TRANSP> 3\n0 1 0\n0 0.6 0.4\n0 0 0\n~s "s" <NUMMIXES> 2\n'
        '<MIXTURE> 1 0.5 <MEAN> 3 0 0 0 ~v "v"\n'
        '<MIXTURE> 2 0.5 <MEAN> 3 1 0 0 ~v "v" <GCONST> 1\n'
        '~h "sil" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 ~s "s" ~t "t" <ENDHMM>\n'
        '~h "k+t" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 <MEAN> 3 2 1 0 ~v "v" ~t "t" <ENDHMM>\n',
        "tiedlist": "sil\nk+t\nk-t k+t\nt sil\nk sil\n",
        "config": "SOURCERATE = 625\nHPARM: NUMCEPS = 1\nLOFREQ = 100\n"
        "WINDOWSIZE = 250000.0\nDELTAWINDOW = 2\n",
    }
)
def htk_models(folder, _):
    (folder / "dict").write_text("call k t\ntwo t\n")
    model = bridge.import_htk(
        folder / "hmmdefs", folder / "dict", folder / "config", hmm_list=folder / "tiedlist"
    )
    use_model(model, folder)


@reader({"model.npz": TESTS / "bridge/recognition/stored/model-1.npz"})
def models(folder, _):
    use_model(bridge.Model.load(folder), folder)


@reader({"lang.npz": TESTS / "lexicons/stored/lang-1/lang.npz"})
def lang_directories(folder, _):
    use_lexicon(Lexicon.read(folder), folder)


@reader({"landmarks.npz": TESTS / "bridge/landmarks/stored/landmarks-1.npz"})
def landmark_banks(folder, _):
    bank = bridge.Landmarks.load(folder)
    bank.detect(utterance())
    (lattice,) = bridge.read_lattices(TESTS / "bridge/recognition/stored/lattice-1.npz")
    long = bridge.Utterance.from_samples(np.tile(utterance().load(16000), 3), 16000)
    replace(lattice, utterance=long).rescore(landmark=bridge.LandmarkScorer(bank)).best()


@reader({"prosody.npz": TESTS / "bridge/prosody/stored/prosody-1.npz"})
def prosody_labellers(folder, _):
    model = TESTS / "bridge/recognition/stored/model-1.npz"
    bridge.ProsodyAnalyzer(model, labeller=bridge.Labeller.load(folder), jobs=1).analyze(utterance())


@reader({"disfluency.npz": TESTS / "bridge/disfluency/stored/disfluency-1.npz"})
def disfluency_labellers(folder, name):
    bridge.DisfluencyLabeller.load(folder / name).label("the the uh kettle is you know broken")


@reader({"lm.npz": TESTS / "bridge/lattice/stored/semi-factored-1.npz"})
def semi_factored_models(folder, name):
    lm = SemiFactoredBigram.load(folder / name)
    lm.to_fst()
    lm.perplexity(["they own4 it[prominent=yes]"])


@cache
def stored_model():
    return bridge.Model.load(TESTS / "bridge/recognition/stored/model-1.npz")


@reader({"words.txt": 'call\n"two, five";nine\t2\n'})
def keywords(folder, name):
    bridge.Spotter(stored_model(), folder / name).spot(utterance())


@reader(
    {
        "hits.tsv": "recording\tword\tstart\tend\tscore\na\tcall\t0.1\t0.5\t1.5\na\tcall\t2.0\t2.5\t0.5\n",
        "search.json": '{"keywords": ["call", "two five"], "recordings": ["a"], "seconds": 3.5}',
        "words.ctm": "a 1 0.1 0.4 call\na 1 0.5 0.3 two\na 1 0.8 0.3 five\n",
    }
)
def hits(folder, _):
    json.dumps(bridge.score_hits(folder, folder).to_dict(), allow_nan=False)


def try_damaged(name, seed, folder):
    """Run one reader in an empty folder, with one of its files damaged; with no seed, on each sound file.

    Returns whether the input was accepted. Any exception is a fault of ours.
    """
    files, use = READERS[name]
    files = {file: own.read_bytes() if isinstance(own, Path) else own for file, own in files.items()}
    random = Random(f"{name} {seed}")
    victim = seed if isinstance(seed, str) else random.choice(sorted(files))
    if victim != seed:
        files[victim] = damaged(victim, files[victim], random)
    for file, content in files.items():
        (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        with chdir(folder):
            use(folder, victim)
    except InputError:
        if victim == seed:
            raise
        return False
    return True
