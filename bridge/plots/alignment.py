"""An alignment drawn under its spectrogram."""

from matplotlib.figure import Figure

from bridge.recognition.aligner import Alignment


def plot_alignment(alignment: Alignment) -> Figure:
    utterance = alignment.utterance
    rate = min(utterance.recording.audio.sampling_rate, 16000)
    figure = Figure(figsize=(min(2 + 4 * utterance.duration, 40), 4), layout="constrained")
    sound, phones, words = figure.subplots(3, sharex=True, height_ratios=[5, 1, 1])
    samples = utterance.load(rate) + 1e-6  # the log of digital silence must be finite
    sound.specgram(
        samples, NFFT=rate // 125, noverlap=rate // 150, pad_to=512, Fs=rate, cmap="Greys", vmin=-95
    )
    sound.set(ylabel="Hz", xlim=(0, utterance.duration))
    sound.set_title(utterance.id, parse_math=False)
    for axes, name, intervals in ((phones, "phones", alignment.phones), (words, "words", alignment.words)):
        axes.set(yticks=[], ylabel=name)
        for label, start, end, _ in intervals:
            axes.axvspan(start, end, facecolor="#dbe7f3", edgecolor="#33566e")
            axes.text((start + end) / 2, 0.5, label, ha="center", va="center", fontsize=8, parse_math=False)
    words.set_xlabel("seconds")
    return figure
