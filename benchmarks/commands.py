"""Time every command and the main Python calls at three sizes, beside a peer that does the same job.

Peers that need models of their own have their own benchmarks: see `tools/bench --help`.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.calls import CALLS
from benchmarks.measure import PBRIDGE, make_parser, measure, save
from benchmarks.sizes import SIZES, Inputs
from bridge.cli.reports import table


class Command(NamedTuple):
    """`{name}` is that attribute of `Inputs`, and `{out}` a path that is free. The peer is a shell's line."""

    line: str
    peer: str = ""
    sizes: tuple[str, ...] = tuple(SIZES)
    cached: bool = False  # whether to time a second run, which finds its graph in the cache
    makes: str = ""  # the input that its output can serve as


ONCE, UP_TO_USUAL = ("small",), ("small", "usual")
COMMANDS = {
    "help": Command("--help", sizes=ONCE),
    "doctor": Command("doctor", sizes=ONCE),
    "demo": Command("demo --out {out}", sizes=ONCE),
    "check": Command("check {test}", "wav-to-duration --read-entire-file scp:{test}/wav.scp ark,t:{out}"),
    "lang": Command("lang {lexicon_txt} {out}"),
    "lang-lm": Command(
        "lang {dictionary} {out} --lm {trigram_arpa} --no-determinize",
        "arpa2fst --disambig-symbol='#0' --read-symbol-table={lang}/words.txt {trigram_arpa} {out}.G"
        " && fstprint {out}.G {out}.txt && fsttablecompose {lang}/L_disambig.fst {out}.G {out}",
    ),
    "lm": Command("lm {text_txt} {out}.arpa", "lmplz -o 3 -S 1G -T {folder}/ --text {text_txt} --arpa {out}"),
    "train": Command("train {train} {out} --lexicon {dictionary} --config {unperturbed_toml}"),
    "adapt": Command("adapt en {test} {out}"),
    "tune-streams": Command("tune-streams {streams} {tenth} {out} --lm {bigram}", sizes=UP_TO_USUAL),
    "align": Command("align en {test} {out}"),
    "align-long": Command("align en {recording} {out}"),
    "align-lexicon": Command("align en {sentence} {out} --lexicon {lexicon_txt}"),
    "prosody": Command("prosody en {test} {out}", makes="labelled"),
    "decode": Command("decode en {test} {out} --lm {bigram}", makes="decoded"),
    "decode-long": Command("decode en {recording} {out} --lm {bigram}", makes="lattice"),
    "decode-lm": Command("decode en {sentence} {out} --lm {trigram_arpa}", cached=True),
    "decode-lexicon": Command(
        "decode en {sentence} {out} --lm {bigram} --lexicon {lexicon_txt}", cached=True
    ),
    "rescore": Command("rescore {decoded} {out} --mbr"),
    "rescore-long": Command("rescore {lattice} {out} --scorer arpa:{bigram} --mbr --nbest 100", cached=True),
    "rescore-lm": Command(
        "rescore {sentence_decoded} {out} --scorer arpa:{trigram_arpa}",
        "arpa-to-const-arpa --bos-symbol=1 --eos-symbol=2 {numbered_arpa} {out}",
    ),
    "landmarks-train": Command("landmarks train en {test} {out} --epochs 1", sizes=UP_TO_USUAL),
    "landmarks-detect": Command("landmarks detect en {test} {out}"),
    "score": Command(
        "score {test}/text {decoded}/text",
        "compute-wer-bootci --mode=present ark:{test}/text ark:{decoded}/text",
    ),
    "score-long": Command(
        "score {recording} {lattice}", "compute-wer ark:{recording_text} ark:{lattice}/text"
    ),
    "score-boundaries": Command("score {labelled}/phones.ctm {labelled}/phones.ctm"),
    "score-prosody": Command("score-prosody {labelled}/prosody.tsv {labelled}/prosody.tsv"),
    "labels": Command("labels {test} {out} --labels {labelled}/prosody.tsv"),
    "prompts": Command("prompts {test}/text {decoded}/text {out} --size 2"),
    "show": Command("show {lexicon_txt} A --out {out}.svg"),
    "show-lattice": Command("show {lattice}/lattices/long.npz --out {out}.svg", sizes=UP_TO_USUAL),
    "export": Command("export {test} {out} --format htk"),
    "vote": Command("vote {decoded} {decoded} {decoded} --out {out}"),
    "spot": Command("spot en {test} {out} --words {keywords_txt}", makes="spotted"),
    "score-hits": Command("score-hits {labelled}/words.ctm {spotted}"),
    "disfluency-train": Command("disfluency train {markup_txt} {out}"),
    "disfluency-label": Command("disfluency label {test}/text {out} --ids"),
    "disfluency-score": Command("disfluency score {markup_txt}"),
    "analyze-styles": Command("analyze styles en {test} {out} --by style"),
    "analyze-repeats": Command("analyze repeats en {repeated} {out} --by style"),
    "analyze-splits": Command("analyze splits en {out} --tag stress", sizes=ONCE),
}


def time_command(command: Command, inputs: Inputs, programs: str) -> dict:
    scratch = inputs.folder / f"scratch-{os.getpid()}"

    out = scratch / "out/x"

    def prepared(line: str) -> str:
        shutil.rmtree(out.parent, ignore_errors=True)
        out.parent.mkdir(parents=True)
        return re.sub(
            r"{(\w+)}", lambda x: shlex.quote(str(out if x[1] == "out" else getattr(inputs, x[1]))), line
        )

    def ours() -> dict:
        words, env = shlex.split(prepared(command.line)), {"PBRIDGE_CACHE": str(scratch / "cache")}
        return measure(PBRIDGE, *words, env=env, statuses=(0, 1)).figures()

    shutil.rmtree(scratch, ignore_errors=True)
    figures = {"ours": ours()} | ({"again": ours()} if command.cached else {})
    if command.makes and not (inputs.folder / command.makes).exists():
        out.rename(inputs.folder / command.makes)
    if command.peer and shutil.which(command.peer.split()[0], path=programs):
        line, env = f"({prepared(command.peer)}) 2>/dev/null", {"PATH": f"{programs}:{os.environ['PATH']}"}
        figures["peer"] = measure("sh", "-c", line, env=env).figures()
    shutil.rmtree(scratch)
    return figures


def time_call(name: str, inputs: Inputs) -> dict:
    CALLS[name].argument(inputs)  # so that making the inputs is not counted in its memory
    cost = measure(sys.executable, "-m", "benchmarks.calls", name, *inputs.arguments)
    return {"ours": {"cpu": round(float(cost.output), 3), "megabytes": cost.megabytes}}


def cell(figures: dict | None) -> str:
    if not figures:
        return ""
    text = f"{figures['ours']['cpu']:g} s, {figures['ours']['megabytes']} MB"
    return text + "".join(f"; {k} {figures[k]['cpu']:g} s" for k in ("again", "peer") if k in figures)


def main() -> None:
    parser = make_parser("commands", __doc__)
    names = [*COMMANDS, *CALLS]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--kenlm", type=Path, default=".bench/kenlm/build/bin")
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(names):
        parser.error(f"unknown name {min(unknown)}")
    record, programs = flags.out / "commands.json", f"{flags.kaldi / 'bin'}:{flags.kenlm}"
    results = {}
    for size in flags.sizes:
        inputs = Inputs(flags.shared, flags.out, size)
        for name in flags.names or names:
            if name in CALLS:
                figures = time_call(name, inputs)
            elif size in COMMANDS[name].sizes:
                if size == "small":
                    time_command(COMMANDS[name], inputs, "")  # compiles its kernels
                figures = time_command(COMMANDS[name], inputs, programs)
            else:
                continue
            results = json.loads(record.read_text()) if record.exists() else {}
            results.setdefault(name, {})[size] = figures
            print(f"{name}, {size}: {cell(figures)}", flush=True)
            save(record, results)
    rows = [(name, *(cell(results[name].get(size)) for size in SIZES)) for name in names if name in results]
    print(table([("", *SIZES), *rows]))


if __name__ == "__main__":
    main()
