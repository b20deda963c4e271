"""JSGF text as rules, by recursive descent. Each method of the parser shows what it reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

from smallvox import limits
from smallvox.data.tables import as_label
from smallvox.errors import SmallvoxError

TOKEN = re.compile(
    r"""
      (?P<ignored> \s+ | //[^\n]* | /\*.*?\*/ | \{ (?:\\.|[^\\{}])*+ \} )  # comments and tags
    | (?P<header>  \#(?i:JSGF) \s [^;\n]* ; )
    | (?P<weight>  / \ * (?:\d++\.?\d*|\.\d+) (?:[eE][-+]?\d+)? [fF]? \ * / )
    | (?P<rule>    < [^\s<>]+ > )
    | (?P<quoted>  " (?:\\[^\n]|[^\\"\n])*+ " )
    | (?P<word>    [^\s;=|*+()\[\]<>{}/"]+ )
    | (?P<mark>    [;=|*+()\[\]] )
    | (?P<stray>   /\* | . )
    """,
    re.VERBOSE | re.DOTALL,
)
STRAY = {
    "/*": "this comment is never closed; end it with */",
    "{": "this tag is never closed; end it with }",
    '"': 'this quotation is never closed; end it with "',
    "<": "a rule's name goes between < and >, with no spaces",
    "/": "a weight is a number from 0 between slashes, as in /2/; put a word with a / in quotes",
}
BRACKETS = {"(": ")", "[": "]"}
Kind = Literal["word", "reference", "sequence", "choice", "repeat"]


class Token(NamedTuple):
    kind: str  # the name of its group in TOKEN, or a mark itself, or "end"
    text: str
    line: int


@dataclass(frozen=True, eq=False)
class Expression:
    """A word or a reference has a name; the others have parts. A repeat may be taken no times.

    The parser makes equal expressions one object, so they are compared by identity.
    """

    kind: Kind
    parts: tuple[Expression, ...] = ()
    name: str = ""


@dataclass(frozen=True)
class Rule:
    body: Expression
    public: bool
    line: int
    references: dict[str, int]  # each rule that it names, and on which line first


@dataclass(frozen=True)
class Grammar:
    rules: dict[str, Rule]  # by name, with its angle brackets
    words: dict[str, int]  # each word, and on which line it first is


NULL = Expression("sequence")  # passed without a word
VOID = Expression("choice")  # never passed
SPECIAL_RULES = {"<NULL>": NULL, "<VOID>": VOID}


def brief(text: str) -> str:
    """A token, cut short for a message."""
    return text if len(text) <= 60 else text[:60] + "..."


def parse(text: str, where: str) -> Grammar:
    if len(text) > limits.GRAMMAR_BYTES:
        raise SmallvoxError(f"{where}: larger than the limit of {limits.GRAMMAR_BYTES >> 20} MB")
    return _Parser(text, where).read_grammar()


def _tokens(text: str, where: str) -> Iterator[Token]:
    line = last_line = 1
    for match in TOKEN.finditer(text):
        kind, found = str(match.lastgroup), match[0]
        if kind == "stray":
            cause = STRAY.get(found, f"this {found} closes nothing; remove it")
            raise SmallvoxError(f"{where}, line {line}: {cause}")
        if kind != "ignored":
            yield Token(found if kind == "mark" else kind, found, line)
            last_line = line
        line += found.count("\n")
    yield Token("end", "the end of the file", last_line)


class _Parser:
    def __init__(self, text: str, where: str) -> None:
        self.where = where
        self.tokens = _tokens(text, where)
        self.ahead = next(self.tokens)
        self.grammar = Grammar({}, {})
        self.own_names = {""}  # what may stand before the dot of a rule's name
        self.references: dict[str, int] = {}  # of the rule being read
        self.made: dict[tuple[Kind, tuple[Expression, ...], str], Expression] = {}

    def fail(self, line: int, message: str) -> NoReturn:
        raise SmallvoxError(f"{self.where}, line {line}: {message}")

    def accept(self, kind: str, text: str = "") -> Token | None:
        token = self.ahead
        if token.kind != kind or (text and token.text != text):
            return None
        self.ahead = next(self.tokens)
        return token

    def expect(self, kind: str, wanted: str) -> Token:
        return self.accept(kind) or self.fail(
            self.ahead.line, f"expected {wanted}, but found {brief(self.ahead.text)}"
        )

    def make(self, kind: Kind, *parts: Expression, name: str = "") -> Expression:
        if kind in ("sequence", "choice") and len(parts) == 1:
            return parts[0]
        return self.made.setdefault((kind, parts, name), Expression(kind, parts, name))

    def read_grammar(self) -> Grammar:
        """[#JSGF V1.0;] [grammar NAME;] rule*"""
        self.accept("header")
        if self.ahead.text.upper() == "#JSGF":
            self.fail(self.ahead.line, "write the header as #JSGF V1.0; with its semicolon")
        if self.accept("word", "grammar"):
            name = as_label(self.expect("word", "the grammar's name").text)
            self.own_names |= {name, name.rpartition(".")[2]}
            self.expect(";", "; after the grammar's name")
        while self.ahead.kind != "end":
            self.read_rule()
        return self.grammar

    def read_rule(self) -> None:
        """[public] <name> = alternatives ;"""
        if self.ahead.text == "import":
            self.fail(self.ahead.line, "import isn't supported; copy the rules into this file")
        public = bool(self.accept("word", "public"))
        token = self.expect("rule", "a rule, such as public <answer> = yes | no;")
        name = self.rule_name(token)
        if name in SPECIAL_RULES:
            self.fail(token.line, f"{name} is part of JSGF; choose another name")
        if earlier := self.grammar.rules.get(name):
            self.fail(
                token.line,
                f"{brief(name)} is defined on line {earlier.line} too; rename one, or join them "
                "with |",
            )
        self.expect("=", f"= after {brief(name)}")
        self.references = {}
        body = self.read_alternatives(depth=0)
        self.expect(";", f"; to end the rule {brief(name)} of line {token.line}")
        self.grammar.rules[name] = Rule(body, public, token.line, self.references)

    def rule_name(self, token: Token) -> str:
        name = as_label(token.text[1:-1])
        grammar, _, rule = name.rpartition(".")
        return f"<{rule if grammar in self.own_names else name}>"

    def read_alternatives(self, depth: int) -> Expression:
        """[/weight/] sequence | [/weight/] sequence | ..."""
        if depth > limits.GRAMMAR_DEPTH:
            self.fail(
                self.ahead.line,
                f"brackets are nested more than {limits.GRAMMAR_DEPTH} deep; make the inner ones "
                "a rule",
            )
        options: list[Expression] = []
        while not options or self.accept("|"):
            weight = self.accept("weight")
            sequence = self.read_sequence(depth)
            disabled = weight and float(weight.text.strip("/fF ")) == 0
            options.append(VOID if disabled else sequence)
        return self.make("choice", *options)

    def read_sequence(self, depth: int) -> Expression:
        """item[*|+] item[*|+] ..."""
        items: list[Expression] = []
        while not items or self.ahead.kind in ("word", "quoted", "rule", *BRACKETS):
            item = self.read_item(depth)
            while mark := self.accept("*") or self.accept("+"):
                repeat = self.make("repeat", item)
                item = repeat if mark.text == "*" else self.make("sequence", item, repeat)
            items.append(item)
        return self.make("sequence", *items)

    def read_item(self, depth: int) -> Expression:
        """<rule>, (alternatives), [alternatives], "some words" or a word"""
        if token := self.accept("rule"):
            name = self.rule_name(token)
            if name in SPECIAL_RULES:
                return SPECIAL_RULES[name]
            self.references.setdefault(name, token.line)
            return self.make("reference", name=name)
        if token := self.accept("(") or self.accept("["):
            inner, closing = self.read_alternatives(depth + 1), BRACKETS[token.text]
            self.expect(closing, f"{closing} to close the {token.text} of line {token.line}")
            return inner if closing == ")" else self.make("choice", inner, NULL)
        token = self.accept("quoted") or self.expect("word", "a word, a <rule>, ( or [")
        text = re.sub(r"\\(.)", r"\1", token.text[1:-1]) if token.kind == "quoted" else token.text
        words = as_label(text).split()
        for word in words:
            self.grammar.words.setdefault(word, token.line)
        return self.make("sequence", *(self.make("word", name=word) for word in words))
