import itertools
import math
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from lexicons import Grammar, InputError, Lexicon
from lexicons.lm.grammar import as_language_model
from tests.oracles import fst_paths

EXAMPLES = Path(__file__).parents[2] / "egs/grammars"
SHAPES = [("(%s %s)", "(?:%s%s)"), ("(%s | %s)", "(?:%s|%s)"), ("[%s] %s", "(?:%s)?%s")]
SHAPES += [("%s {%s}", "%s(?:%s)*"), ("<%s %s>", "(?:%s%s)+"), ("{[%s]} %s", "(?:%s)*%s")]
# The same language in the notation and as a regular expression.
expressions = st.recursive(
    st.sampled_from([("a", "a"), ("b", "b")]),
    lambda inner: st.builds(
        lambda shape, x, y: tuple(shape[n] % (x[n], y[n]) for n in (0, 1)),
        st.sampled_from(SHAPES),
        inner,
        inner,
    ),
    max_leaves=6,
)


def sentences(grammar, most):
    return {" ".join(words): math.exp(-cost) for words, _, cost in fst_paths(grammar.to_fst(), most)}


@given(expressions)
def test_the_notation_accepts_what_a_regular_expression_does(pair):
    strings = (letters for length in range(6) for letters in itertools.product("ab", repeat=length))
    expected = {" ".join(letters) for letters in strings if re.fullmatch(pair[1], "".join(letters))}
    assert sentences(Grammar.parse(f"$x = {pair[0]}; /* | */ $x # |"), 5).keys() == expected


def test_the_spanish_numbers_are_those_from_0_to_1000():
    grammar = as_language_model(EXAMPLES / "spanish_numbers.gram")
    found = sentences(grammar, 9)
    assert found.keys() == {num2words(number, lang="es") for number in range(1001)}
    assert sum(found.values()) == pytest.approx(1, abs=1e-4)
    assert not any(entry.guessed for entry in Lexicon.from_words(grammar.vocabulary, "es"))


def test_telephone_numbers_have_seven_or_nine_digits():
    fst = as_language_model(EXAMPLES / "spanish_telephone.gram").to_fst()
    following = {(src, fst.input_symbols[label]): dst for src, dst, label, _, _ in fst.arcs.tolist()}

    def accepts(*numbers):
        state = 0
        for word in " ".join(num2words(number, lang="es") for number in numbers).split():
            state = following.get((state, word))
        return state is not None and math.isfinite(fst.final[state])

    assert [accepts(*[4] * length) for length in range(6, 11)] == [False, True, False, True, False]
    assert [accepts(93, 4, 17, 0, 5, 28), accepts(4, 17, 28)] == [True, False]


def test_lists_of_words_and_sentences(tmp_path):
    assert sentences(Grammar.from_words(["a", "b", "a"]), 3) == pytest.approx({"a": 0.5, "b": 0.5})
    assert sentences(Grammar.from_words(["a"], repeat=True), 2) == pytest.approx({"a": 0.5, "a a": 0.25})
    (tmp_path / "list.txt").write_text("Call home.\n\ncall\ncall home\nhang up\n")
    expected = dict.fromkeys(["call home", "call", "hang up"], 1 / 3)
    assert sentences(as_language_model(tmp_path / "list.txt"), 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("$a = x;\n$b = $b y;\n$b", r"g.gram:2: \$b is not defined"),
        ("$a = x\n$b = y;\n$b", r"g.gram:2: expected ;, not \$b"),
        ("$a = x;\n$a = y;", r"g.gram:2: \$a is defined twice"),
        ("(a | b]", r"g.gram:1: expected \), not \]"),
        ("a |\n", "g.gram:1: expected a word, not the end"),
        ("a /* b", r"g.gram:1: expected a word, not /\*"),
        ("(" * 500, "nest more than"),
        ("$0 = a a;" + "".join(f"${n + 1} = ${n} ${n};" for n in range(60)), "expands to more than"),
        ("{a | b} a" + " (a | b)" * 25, "g.gram: determinisation did not finish"),
    ],
)
def test_a_faulty_grammar_is_refused_with_its_line(tmp_path, capfd, text, message):
    (tmp_path / "g.gram").write_text(text)
    with pytest.raises(InputError, match=message):
        as_language_model(tmp_path / "g.gram")
    assert capfd.readouterr().err == ""
