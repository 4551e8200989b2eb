"""Train, decode, align and score speech.

Names are imported when first used, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bridge.acoustic.multipath import Multipath as Multipath
    from bridge.adaptation.adapt import adapt as adapt
    from bridge.adaptation.adapt import adapt_into as adapt_into
    from bridge.adaptation.methods import AdaptationSettings as AdaptationSettings
    from bridge.analysis.census import analyze_splits as analyze_splits
    from bridge.analysis.prompts import make_prompts as make_prompts
    from bridge.analysis.repeats import analyze_repeats as analyze_repeats
    from bridge.analysis.styles import analyze_styles as analyze_styles
    from bridge.analysis.styles import compare_styles as compare_styles
    from bridge.corpus.check import check as check
    from bridge.corpus.exporting import export_corpus as export_corpus
    from bridge.corpus.labels import Interval as Interval
    from bridge.corpus.pronunciations import read_prn as read_prn
    from bridge.corpus.reading import read_corpus as read_corpus
    from bridge.corpus.utterance import Corpus as Corpus
    from bridge.corpus.utterance import Utterance as Utterance
    from bridge.corpus.writing import write_labels as write_labels
    from bridge.demo.run import run_demo as run_demo
    from bridge.disfluency.labeller import DisfluencyLabeller as DisfluencyLabeller
    from bridge.disfluency.markup import read_markup as read_markup
    from bridge.disfluency.results import label_disfluency as label_disfluency
    from bridge.disfluency.results import score_disfluency as score_disfluency
    from bridge.disfluency.results import train_disfluency_into as train_disfluency_into
    from bridge.disfluency.training import train_disfluency as train_disfluency
    from bridge.doctor import diagnose as diagnose
    from bridge.evaluation.boundaries import score_boundaries as score_boundaries
    from bridge.evaluation.errors import Score as Score
    from bridge.evaluation.errors import compare as compare
    from bridge.evaluation.errors import score as score
    from bridge.evaluation.prosody import ProsodyScore as ProsodyScore
    from bridge.evaluation.prosody import score_prosody as score_prosody
    from bridge.importing.htk import import_htk as import_htk
    from bridge.importing.kaldi import import_kaldi as import_kaldi
    from bridge.landmarks.bank import Landmarks as Landmarks
    from bridge.landmarks.detection import Landmark as Landmark
    from bridge.landmarks.detection import count_matches as count_matches
    from bridge.landmarks.results import detect_landmarks as detect_landmarks
    from bridge.landmarks.scorer import LandmarkScorer as LandmarkScorer
    from bridge.landmarks.training import train_landmarks as train_landmarks
    from bridge.landmarks.training import train_landmarks_into as train_landmarks_into
    from bridge.lattice.files import read_lattices as read_lattices
    from bridge.lattice.files import write_lattices as write_lattices
    from bridge.lattice.lattice import Lattice as Lattice
    from bridge.lattice.ngram import NgramScorer as NgramScorer
    from bridge.lattice.voting import rover as rover
    from bridge.neural.model import NeuralModel as NeuralModel
    from bridge.plots.analysis import plot_analysis as plot_analysis
    from bridge.plots.analysis import write_analysis as write_analysis
    from bridge.plots.prosody import plot_prosody as plot_prosody
    from bridge.plots.show import show as show
    from bridge.prosody.analyzer import ProsodyAnalyzer as ProsodyAnalyzer
    from bridge.prosody.fitting import train_labeller as train_labeller
    from bridge.prosody.labeller import Labeller as Labeller
    from bridge.prosody.results import label_prosody as label_prosody
    from bridge.prosody.training import train_prosody_into as train_prosody_into
    from bridge.prosody.words import Prosody as Prosody
    from bridge.recognition.aligner import Aligner as Aligner
    from bridge.recognition.alignment import Alignment as Alignment
    from bridge.recognition.model import Model as Model
    from bridge.recognition.model_lexicon import lexicon_of as lexicon_of
    from bridge.recognition.modes import mode_of as mode_of
    from bridge.recognition.modes import with_mode as with_mode
    from bridge.recognition.recognizer import Recognizer as Recognizer
    from bridge.recognition.results import align as align
    from bridge.recognition.results import decode as decode
    from bridge.rescoring.causal_lm import CausalLmScorer as CausalLmScorer
    from bridge.rescoring.durations import DurationScorer as DurationScorer
    from bridge.rescoring.hypotheses import ListScorer as ListScorer
    from bridge.rescoring.hypotheses import per_hypothesis as per_hypothesis
    from bridge.rescoring.k2_batch import K2Batch as K2Batch
    from bridge.rescoring.rescorer import Rescorer as Rescorer
    from bridge.rescoring.results import rescore as rescore
    from bridge.rescoring.tuning import Tuned as Tuned
    from bridge.rescoring.tuning import tune as tune
    from bridge.runtime.failures import Failure as Failure
    from bridge.search.space import Beams as Beams
    from bridge.training.settings import DurationSettings as DurationSettings
    from bridge.training.settings import Settings as Settings
    from bridge.training.settings import StreamSettings as StreamSettings
    from bridge.training.train import train as train
    from bridge.training.train import train_into as train_into
    from lexicons import InputError as InputError

_HOMES = {
    "Multipath": "bridge.acoustic.multipath",
    "adapt": "bridge.adaptation.adapt",
    "adapt_into": "bridge.adaptation.adapt",
    "AdaptationSettings": "bridge.adaptation.methods",
    "check": "bridge.corpus.check",
    "read_corpus": "bridge.corpus.reading",
    "export_corpus": "bridge.corpus.exporting",
    "import_htk": "bridge.importing.htk",
    "import_kaldi": "bridge.importing.kaldi",
    "Corpus": "bridge.corpus.utterance",
    "Utterance": "bridge.corpus.utterance",
    "score": "bridge.evaluation.errors",
    "score_boundaries": "bridge.evaluation.boundaries",
    "Interval": "bridge.corpus.labels",
    "Lattice": "bridge.lattice.lattice",
    "Aligner": "bridge.recognition.aligner",
    "Alignment": "bridge.recognition.alignment",
    "Model": "bridge.recognition.model",
    "lexicon_of": "bridge.recognition.model_lexicon",
    "mode_of": "bridge.recognition.modes",
    "with_mode": "bridge.recognition.modes",
    "show": "bridge.plots.show",
    "Recognizer": "bridge.recognition.recognizer",
    "align": "bridge.recognition.results",
    "decode": "bridge.recognition.results",
    "Failure": "bridge.runtime.failures",
    "Beams": "bridge.search.space",
    "Settings": "bridge.training.settings",
    "StreamSettings": "bridge.training.settings",
    "train": "bridge.training.train",
    "train_into": "bridge.training.train",
    "diagnose": "bridge.doctor",
    "run_demo": "bridge.demo.run",
    "compare": "bridge.evaluation.errors",
    "read_lattices": "bridge.lattice.files",
    "write_lattices": "bridge.lattice.files",
    "rover": "bridge.lattice.voting",
    "NeuralModel": "bridge.neural.model",
    "rescore": "bridge.rescoring.results",
    "Rescorer": "bridge.rescoring.rescorer",
    "tune": "bridge.rescoring.tuning",
    "NgramScorer": "bridge.lattice.ngram",
    "CausalLmScorer": "bridge.rescoring.causal_lm",
    "DurationScorer": "bridge.rescoring.durations",
    "ListScorer": "bridge.rescoring.hypotheses",
    "per_hypothesis": "bridge.rescoring.hypotheses",
    "K2Batch": "bridge.rescoring.k2_batch",
    "Landmarks": "bridge.landmarks.bank",
    "Landmark": "bridge.landmarks.detection",
    "count_matches": "bridge.landmarks.detection",
    "LandmarkScorer": "bridge.landmarks.scorer",
    "train_landmarks": "bridge.landmarks.training",
    "train_landmarks_into": "bridge.landmarks.training",
    "detect_landmarks": "bridge.landmarks.results",
    "Score": "bridge.evaluation.errors",
    "Tuned": "bridge.rescoring.tuning",
    "read_prn": "bridge.corpus.pronunciations",
    "write_labels": "bridge.corpus.writing",
    "ProsodyScore": "bridge.evaluation.prosody",
    "score_prosody": "bridge.evaluation.prosody",
    "DisfluencyLabeller": "bridge.disfluency.labeller",
    "read_markup": "bridge.disfluency.markup",
    "train_disfluency": "bridge.disfluency.training",
    "train_disfluency_into": "bridge.disfluency.results",
    "label_disfluency": "bridge.disfluency.results",
    "score_disfluency": "bridge.disfluency.results",
    "DurationSettings": "bridge.training.settings",
    "train_prosody_into": "bridge.prosody.training",
    "label_prosody": "bridge.prosody.results",
    "ProsodyAnalyzer": "bridge.prosody.analyzer",
    "Prosody": "bridge.prosody.words",
    "Labeller": "bridge.prosody.labeller",
    "train_labeller": "bridge.prosody.fitting",
    "plot_prosody": "bridge.plots.prosody",
    "analyze_splits": "bridge.analysis.census",
    "make_prompts": "bridge.analysis.prompts",
    "analyze_repeats": "bridge.analysis.repeats",
    "analyze_styles": "bridge.analysis.styles",
    "compare_styles": "bridge.analysis.styles",
    "plot_analysis": "bridge.plots.analysis",
    "write_analysis": "bridge.plots.analysis",
    "InputError": "lexicons",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bridge' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
