"""Schemes that replace phones with other units: words and syllables (H14), demisyllables (M2), subwords."""

import io
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from lexicons.entries import SILENCE, Entry, Phone
from lexicons.errors import InputError
from lexicons.languages.syllables import Syllable
from lexicons.lexicon import Lexicon
from lexicons.schemes.naming import applied, recorded
from lexicons.schemes.position import SYLLABLE_POSITION, WORD_POSITION, placed_in_word
from lexicons.schemes.scopes import SCOPE
from lexicons.schemes.tagging import Phones, language_of

Count = Annotated[int, Meta(ge=0)]
FEWEST_EXAMPLES = 20  # of a unit in the text; a rarer one is better modelled by its phones
_PHONES_PER_LETTER = 0.7  # on the low side, so that no unit is too long for fast speech
_WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"
_NOISE = re.compile(r"[\[<+!].*")


@recorded
def syllable_units(
    lexicon: Lexicon, *, words: Count = 200, syllables: Count = 632, fewest: Count = FEWEST_EXAMPLES
) -> Lexicon:
    """The commonest one-syllable words become units (`{K_AE1_T}`), then the commonest syllables (`K_AE1_T`).

    The rest back off to phones.
    """
    language_of(lexicon, "syllable-units")
    divided = [(entry, lexicon.syllables(entry)) for entry in lexicon]

    def choices(entry: Entry, syllable: Syllable) -> list[Phone]:
        phones = entry.phones[syllable.start : syllable.stop]
        whole = [_unit(phones, "{%s}")] if len(phones) == len(entry.phones) else []
        return [] if SILENCE in phones else whole + [_unit(phones, "%s")] * (len(phones) > 1)

    units = lexicon.background.units
    if units is None:
        units, weights = {}, _weights(lexicon)
        for whole, most in ((True, words), (False, syllables)):
            counts, lengths = Counter[str](), {}
            for (entry, own), weight in zip(divided, weights, strict=True):
                for syllable in own if weight else ():
                    names = [unit.base for unit in choices(entry, syllable)]
                    wanted = [name for name in names if name.startswith("{") == whole]
                    if wanted and not any(name in units for name in names):
                        counts[wanted[0]] += weight
                        lengths[wanted[0]] = float(syllable.stop - syllable.start)
            least = fewest if lexicon.counts else 0
            units |= {name: lengths[name] for name, count in counts.most_common(most) if count >= least}

    def cut(entry: Entry, syllable: Syllable) -> Phones:
        return tuple(unit for unit in choices(entry, syllable) if unit.base in units)[:1]

    return lexicon.rewritten(_cut(lexicon, divided, cut), units=units)


@recorded
def demisyllable(lexicon: Lexicon, *, fewest: Count = FEWEST_EXAMPLES) -> Lexicon:
    """Cut each syllable in its vowel: `t_ɾ_e/` and `/e1_i_n`. Only the final half keeps the stress.

    Given a text, a syllable backs off to phones if it has fewer examples of either half.
    """
    language_of(lexicon, "demisyllable")
    divided = [(entry, lexicon.syllables(entry)) for entry in lexicon]

    def halves(entry: Entry, syllable: Syllable) -> Phones:
        start, nucleus, stop, degree = syllable
        phones = entry.phones
        if SILENCE in phones[start:stop]:
            return ()
        return _halves(phones[start : nucleus + 1], phones[nucleus:stop], degree != "0")

    units = lexicon.background.units
    if units is None:
        counts, lengths = Counter[str](), {}
        for (entry, own), weight in zip(divided, _weights(lexicon), strict=True):
            for syllable in own if weight else ():
                sizes = syllable.nucleus - syllable.start + 0.5, syllable.stop - syllable.nucleus - 0.5
                for half, size in zip(halves(entry, syllable), sizes, strict=False):
                    counts[half.base] += weight
                    lengths[half.base] = size
        units = {name: size for name, size in lengths.items() if counts[name] >= fewest or not lexicon.counts}

    def cut(entry: Entry, syllable: Syllable) -> Phones:
        both = halves(entry, syllable)
        return both if both and both[0].base in units and both[1].base in units else ()

    return lexicon.rewritten(_cut(lexicon, divided, cut), units=units)


def phones_of_unit(base: str) -> list[str]:
    """The spellings of a unit's phones. The vowel that two demisyllables share goes with the first."""
    return base.strip("{}/").split("_")[base.startswith("/") :]


@recorded
def bpe(lexicon: Lexicon, *, size: Annotated[int, Meta(ge=2)] = 500) -> Lexicon:
    """Spell each word, in lower case, with up to `size` pieces that sentencepiece learns."""
    import sentencepiece

    if earlier := applied(lexicon):
        raise InputError(f"bpe replaces the phones, so it must come before {earlier[0]}")
    spoken = [not (entry.is_silent or _NOISE.fullmatch(entry.word.plain)) for entry in lexicon]
    model = lexicon.background.bpe_model
    if not model:
        counts = Counter[str]()
        for entry, weight, is_word in zip(lexicon, _weights(lexicon), spoken, strict=True):
            if is_word:
                counts[entry.word.plain.lower()] += weight
        model = _train_pieces(sentencepiece, counts, size)
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
    spelled = pieces.encode([entry.word.plain.lower() for entry in lexicon], out_type=str)
    phone = cache(Phone)
    entries = (
        entry._replace(phones=tuple(map(phone, own)), syllables=()) if is_word and own else entry
        for entry, own, is_word in zip(lexicon, spelled, spoken, strict=True)
    )
    names = map(pieces.id_to_piece, range(1, len(pieces)))
    units = {name: _PHONES_PER_LETTER * len(name.strip(_WORD_START + "'-.")) for name in names}
    return lexicon.rewritten(entries, units=units, bpe_model=model)


def _train_pieces(sentencepiece: Any, counts: Counter[str], size: int) -> bytes:
    model, letters = io.BytesIO(), "".join(sorted(set("".join(counts))))
    if size < len(letters) + 2:
        raise InputError(f"bpe needs a size of at least {len(letters) + 2}, for the words' letters")
    if not counts.total():
        raise InputError("bpe has no words to learn from: the text has none of the lexicon's")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "counts.tsv")
        table.write_text(
            "".join(f"{w}\t{round(n + 0.5)}\n" for w, n in counts.items() if n), encoding="utf-8"
        )
        sentencepiece.SentencePieceTrainer.train(
            input=[str(table)],
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
    return model.getvalue()


def _weights(lexicon: Lexicon) -> list[Any]:
    """How often the text has each entry. With no text, each has been seen once."""
    weights = [0.0 if lexicon.counts else 1.0] * len(lexicon)
    for token, count in lexicon.counts.items():
        found = lexicon.find(token)
        for number in found:
            weights[number] += count / len(found)
    return weights


@cache
def _unit(phones: Phones, shape: str) -> Phone:
    """It has every tag of its phones that does not describe a single one."""
    tags = {k: v for phone in phones for k, v in phone.tags if k not in ("stress", SYLLABLE_POSITION)}
    return Phone(shape % "_".join(phone.spelling for phone in phones)).tagged(**tags)


@cache
def _halves(initial: Phones, final: Phones, stressed: bool) -> Phones:
    vowel = final[0]._replace(tags=tuple(tag for tag in final[0].tags if tag[0] not in ("stress", SCOPE)))
    nucleus = final[0]._replace(tags=tuple(tag for tag in final[0].tags if tag[0] != "stress"))
    nucleus = nucleus.tagged(stress="1") if stressed else nucleus
    return _unit((*initial[:-1], vowel), "%s/"), _unit((nucleus, *final[1:]), "/%s")


def _cut(
    lexicon: Lexicon, divided: list[tuple[Entry, list[Syllable]]], cut: Callable[[Entry, Syllable], Phones]
) -> Iterator[Entry]:
    """`cut` gives a syllable's units, or nothing to keep its phones."""
    placed = any(phone.tag(WORD_POSITION) for phone in lexicon.phones)
    for entry, syllables in divided:
        units, starts = list[Phone](), []
        for syllable in syllables:
            starts.append(len(units))
            units += cut(entry, syllable) or entry.phones[syllable.start : syllable.stop]
        phones = placed_in_word(tuple(units)) if placed and units else tuple(units)
        yield Entry(entry.word, phones or entry.phones, entry.probability, tuple(starts), *entry[4:])
