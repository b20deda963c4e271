"""JSGF grammars: the sentences of their graphs, their size, and what is refused."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallvox import SmallvoxError, limits
from smallvox.search.jsgf import compile_grammar, read_grammar
from smallvox.search.word_graph import word_loop

DIGITS = "zero one two three four five six seven eight nine".split()
DIGIT = f"<digit> = {' | '.join(DIGITS)};\n"


def sentences(graph, labels, longest=4):
    found, paths = set(), {(0, ())}
    for _ in range(longest + 1):
        found |= {" ".join(words) for node, words in paths if node in graph.finals}
        paths = {
            (arc.target, (*words, labels[arc.word]))
            for node, words in paths
            for arc in graph.arcs
            if arc.source == node
        }
    return found


def size(graph):
    nodes = {0} | {arc.target for arc in graph.arcs}
    return len(nodes), len({(arc.word, arc.target) for arc in graph.arcs})


def assert_no_dead_nodes(graph):
    nodes = set(range(size(graph)[0]))
    entered, left = {0}, set(graph.finals)
    for _ in nodes:
        entered |= {arc.target for arc in graph.arcs if arc.source in entered}
        left |= {arc.source for arc in graph.arcs if arc.target in left}
    assert entered == left == nodes


def test_a_grammar_as_people_write_it(tmp_path):
    text = r"""#JSGF V1.0 UTF-8 en;
        /** A lamp; see <http://example.org>.
         */
        grammar com.home.lamp;
        <état> = /10/ on {true} | /.5f/ "off" {a \} b} | /0.0/ 七;  // not seven
        public <command> = [please] "turn  it" <lamp.état>;
        public <other>=(ze\u0301ro|七)<NULL><com.home.lamp.end>|on <VOID>;
        <end> = "a\"b" | public;
        """.replace(r"\u0301", "\u0301")
    (path := tmp_path / "g.jsgf").write_text(text, "utf-8-sig", newline="\r\n")
    labels = ["please", "turn", "it", "on", "off", "zéro", "七", 'a"b', "public"]
    assert sentences(compile_grammar(read_grammar(path), "g", labels), labels) == {
        *("turn it on", "turn it off", "please turn it on", "please turn it off"),
        *('zéro a"b', '七 a"b', "zéro public", "七 public"),
    }


@pytest.mark.parametrize(
    ("rule", "nodes", "pairs"),
    [
        ("<digit> <digit> <digit> <digit>", 5, 40),
        ("<digit> [<digit> [<digit> [<digit>]]]", 5, 40),
        ("<digit>*", 1, 10),
        ("<digit> <digit>*", 2, 10),
        ("(<digit>+)+", 2, 10),
        ("one <digit>+ | two <digit>+", 3, 12),
        ("<digit> <digit> one | <digit> <digit> two", 4, 22),
        ("one | two three <VOID>", 2, 1),
    ],
)
def test_graphs_are_small(rule, nodes, pairs):
    assert size(compile_grammar(f"{DIGIT} public <s> = {rule};", "g", DIGITS)) == (nodes, pairs)


def test_any_digits_are_the_word_loop():
    assert compile_grammar(f"{DIGIT} public <s> = <digit>+;", "g", DIGITS) == word_loop(10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <s> = one\n| TWO;", "line 2: the model has no word TWO; did you mean two?"),
        ("public <s> = yes;", "line 1: the model has no word yes; choose from: zero, one"),
        (DIGIT + "public <s> = <Digits>;", "line 2: there is no rule <Digits>; did you mean <dig"),
        (DIGIT + "public <s> = <other.digit>;", "line 2: there is no rule <other.digit>"),
        (DIGIT + "/*\n*/" + DIGIT, "line 3: <digit> is defined on line 1 too"),
        ("public <s> = one\n[<s>];", "line 2: <s> refers to itself; recursion"),
        (
            "public <a> =\n<b>;\n<b> = <c>;\n<c> = one [<a>];",
            "line 2: <a> refers to itself through <b>, <c>;",
        ),
        ("grammar g;\nimport <other.*>;", "line 2: import isn't supported"),
        ("<s> = one;", "has no public rule"),
        ("", "has no public rule"),
        ("public <s> = <NULL> | one <VOID>;", "no sentence with a word"),
        ("public <s> = /0/ one;", "no sentence with a word"),
        ("<a> = one\npublic <s> = <a>;", "line 2: expected ; to end the rule <a> of line 1"),
        ("public <s> = one\n\n", "line 1: expected ; to end the rule <s>"),
        ("public <s> = (one\n| two];", "line 2: expected ) to close the ( of line 1, but found ]"),
        ("public <s> = one |\n;", "line 2: expected a word"),
        ("#JSGF V1.0\npublic <s> = one;", "line 1: write the header as"),
        ("public <s> = one;\n/* two", "line 2: this comment is never closed"),
        ("public <s> = one {1\n| two {2};", "line 1: this tag is never closed"),
        ('public <s> = "one\n| "two";', "line 1: this quotation is never closed"),
        ("public <s> = /-1/ one;", "line 1: a weight is a number from 0"),
        ("public <my rule> = one;", "line 1: a rule's name goes between"),
        ("<NULL> = one;", "line 1: <NULL> is part of JSGF"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SmallvoxError, match=rf"^g\.jsgf\b.*{re.escape(message)}"):
        compile_grammar(text, "g.jsgf", DIGITS)


def test_unknown_words_are_listed_together():
    with pytest.raises(SmallvoxError, match=r"(?s)2 problems.*line 1.*YES\?.*line 2.*NO\?"):
        compile_grammar("public <s> = yes |\nnoo | yes;", "g", ["YES", "NO"])


def tower(bottom, levels, width):
    rules = [f"<r{n + 1}> = {f'<r{n}> ' * width};" for n in range(levels)]
    return "\n".join([f"<r0> = {bottom};", *rules, f"public <s> = one <r{levels}>;"])


TOO_MUCH = {
    "expansion": (tower("one", 10, 10), "too large"),
    "silent expansion": (tower("<NULL>", 10, 10), "too large"),
    "optional parts": (f"public <s> = {'[one] ' * 4000};", "too large"),
    "one word over": (f"{DIGIT} public <s> = {'<digit> ' * 500} one;", "too large"),
    "brackets": (f"public <s> = {'(' * 5000} one {')' * 5000};", "nested more than"),
    "bytes": (" " * (limits.GRAMMAR_BYTES + 1), "larger than the limit"),
    "open comments": ("/* " * 300_000, "never closed"),
    "a long weight": ("/" + "1" * 900_000, "a weight is"),
    "a long word": (f"public <s> = {'x' * 900_000};", "has no word"),
    "a long circle": (tower("<r3000>", 3000, 1), "refers to itself"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_size_is_limited(name):
    text, message = TOO_MUCH[name]
    with pytest.raises(SmallvoxError, match=message) as error:
        compile_grammar(text, "g", DIGITS)
    assert len(str(error.value)) < 250


def test_large_grammars_within_the_limits():
    longest = compile_grammar(f"{DIGIT} public <s> = {'<digit> ' * 500};", "g", DIGITS)
    assert size(longest) == (501, limits.GRAMMAR_WORDS)
    assert sentences(compile_grammar(tower("two", 3000, 1), "g", DIGITS), DIGITS) == {"one two"}
    depth = limits.GRAMMAR_DEPTH
    deepest = compile_grammar(f"public <s> = {'(' * depth} one {')+' * depth};", "g", DIGITS)
    assert sentences(deepest, DIGITS, 2) == {"one", "one one"}


def expressions(rules):
    """Pairs of JSGF and the same in Python's `re`."""
    leaves = [*zip("abc", "abc", strict=True), ('"a b"', "ab"), ("<NULL>", ""), ("<VOID>", "(?!)")]

    def fill(jsgf, regex, *parts):
        texts, patterns = zip(*parts, strict=True)
        return jsgf.format(*texts), regex.format(*patterns)

    def larger(inner):
        one = [("[{}]", "(?:{})?"), ("({})*", "(?:{})*"), ("({})+", "(?:{})+")]
        two = [
            ("{} {}", "{}{}"),
            ("({} | {})", "(?:{}|{})"),
            ("(c {} | {} a+)", "(?:c{}|{}a+)"),
            ("(/0/ {0} | /2/ {1} {{tag}})", "{1}"),
        ]
        return st.one_of(
            *(st.builds(fill, *map(st.just, form), inner) for form in one),
            *(st.builds(fill, *map(st.just, form), inner, inner) for form in two),
        )

    return st.recursive(st.sampled_from(leaves + rules * 2), larger, max_leaves=6)


@settings(max_examples=75)
@given(st.data())
def test_graphs_accept_what_regular_expressions_do(data):
    text, rules, public = "", [], []
    for number in range(3):
        jsgf, regex = data.draw(expressions(rules))
        is_public = number == 2 or data.draw(st.booleans())
        text += f"{'public' * is_public} <r{number}> = {jsgf};\n"
        rules = [*rules, (f"<r{number}>", regex)]
        public += [regex] * is_public
    pattern = re.compile("|".join(public))
    strings = (words for length in range(5) for words in itertools.product("abc", repeat=length))
    expected = {" ".join(words) for words in strings if pattern.fullmatch("".join(words))}
    try:
        graph = compile_grammar(text, "g", "abc")
    except SmallvoxError as error:
        assert "no sentence with a word" in str(error)
        assert expected <= {""}
    else:
        assert sentences(graph, "abc") == expected
        assert_no_dead_nodes(graph)


PIECES = [*';=|*+()[]{}<>/"\\\n ', "/*", "*/", "//", "/0/", "/1e9/", "<s>", "<d>", "<VOID>", "one"]


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from(PIECES) | st.text(max_size=2)), max_size=3
    )
)
def test_damaged_grammars_compile_or_are_refused(edits):
    text = '#JSGF V1.0; grammar g; <d> = /1/ one | "two" {2}; public <s> = [ <d> ]+ ( one ) ;'
    pieces = re.split("( )", text)
    for place, piece in edits:
        pieces[place] = piece
    try:
        graph = compile_grammar("".join(pieces), "g", DIGITS)
    except SmallvoxError as error:
        assert re.search(r"g(, line \d+)?: ", str(error))
    else:
        assert_no_dead_nodes(graph)
