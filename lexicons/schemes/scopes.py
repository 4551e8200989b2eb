"""How far phonetic context reaches (H7). Without either scheme it crosses every word boundary."""

from collections.abc import Callable, Iterator

from lexicons.entries import Entry, Phone
from lexicons.errors import InputError
from lexicons.lexicon import Lexicon
from lexicons.schemes.naming import recorded
from lexicons.schemes.tagging import tagged

SCOPE, END = "scope", "end"


def ends_scope(phone: Phone) -> bool:
    """Whether context stops after this phone, in both directions."""
    return phone.tag(SCOPE) == END


@recorded
def word_internal(lexicon: Lexicon, *, both: bool = False) -> Lexicon:
    """Context stops at the end of every word. With `both`, it may also cross."""
    return _closed(lexicon, lambda _: True, both)


@recorded
def prosodic_word(lexicon: Lexicon, *, both: bool = False, function_words: str = "") -> Lexicon:
    """Context crosses only from a function word into the next word. With `both`, it may cross anywhere.

    `function_words`, joined by `+`, replace the language's.
    """
    if not function_words:
        if not lexicon.language:
            raise InputError("prosodic-word needs `function_words`, or the language: give it with --language")
        function_words = lexicon.language.function_words
    leaning = set(function_words.lower().replace("+", " ").split())
    return _closed(lexicon, lambda entry: entry.word.plain.lower() not in leaning, both)


def _closed(lexicon: Lexicon, closes: Callable[[Entry], bool], both: bool) -> Lexicon:
    def entries() -> Iterator[Entry]:
        for entry in lexicon:
            if closes(entry):
                yield entry.spoken_as((*entry.phones[:-1], tagged(entry.phones[-1], SCOPE, END)))
            if both or not closes(entry):
                yield entry

    return lexicon.rewritten(entries())
