"""ProbLog's parser, giving one spelling to each atom and keeping each term's place."""

import re
import warnings
from itertools import count
from typing import Any

from problog.errors import ParseError, ProbLogError
from problog.logic import AnnotatedDisjunction, Term
from problog.parser import PrologParser
from problog.program import PrologFactory

from scproblog.errors import InputError, Location
from scproblog.language.names import WORD_OPERATORS, unquote_plain
from scproblog.language.source import Span
from scproblog.language.terms import ANONYMOUS, exact

_NAME = r"[a-z][a-zA-Z0-9_]*"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?"
_CONSTANT = re.compile(rf"{_NAME}|{_NUMBER}|'[^'\\]*'")
# Large programs are mostly such facts, which ProbLog's parser would take five times as long over.
_FLAT_FACT = re.compile(
    rf"(?:({_NUMBER}) ?:: ?)?({_NAME})\(((?:{_CONSTANT.pattern})(?:, ?(?:{_CONSTANT.pattern}))*)\)"
)
_REMEDIES = {
    "Expected binary operator": "two terms have nothing between them; add a dot or a comma",
    "Operator priority clash": "operators clash; add the dot that ends a clause, or parentheses",
    "Ambiguous token role": "an operator is out of place; check the commas, dots and parentheses",
    "Unmatched character": "{}; balance the brackets",
    "Unexpected character": "{}; remove it, quote the atom, or put a space after a closing dot",
}


class _Factory(PrologFactory):
    """Builds terms whose `location` is a statement's span and an offset in it."""

    def __init__(self) -> None:
        super().__init__()
        self._anonymous = count()

    def build_function(
        self, functor: str, arguments: Any, location: Any = None, **more: Any
    ) -> Any:
        _require(*arguments)
        name = unquote_plain(functor)
        if name == "not" and len(arguments) == 1:
            return self.build_not(name, arguments[0], location)
        if name in WORD_OPERATORS and len(arguments) == 2:
            name = f"'{name}'"  # ProbLog knows operators by their quoted names
        return super().build_function(name, arguments, location, **more)

    def build_variable(self, name: str, location: Any = None) -> Term:
        unique = f"{ANONYMOUS}{next(self._anonymous)}" if name == "_" else name
        return super().build_variable(unique, location)

    def build_constant(self, value: Any, location: Any = None) -> Term:
        return exact(value)

    def build_unop(self, functor: str, operand: Term, location: Any = None, **more: Any) -> Term:
        if functor == "-" and operand.is_constant() and not operand.is_string():
            return exact(-operand.value)
        return super().build_unop(functor, operand, location, **more)

    def build_not(self, functor: str, operand: Term, location: Any = None, **more: Any) -> Term:
        _require(operand)
        return super().build_not("\\+", operand, location)

    def build_conjunction(self, functor: str, operand1: Term, operand2: Term, **more: Any) -> Term:
        _require(operand1, operand2)
        return super().build_conjunction(functor, operand1, operand2, **more)

    def build_disjunction(self, functor: str, operand1: Term, operand2: Term, **more: Any) -> Term:
        _require(operand1, operand2)
        return super().build_disjunction(functor, operand1, operand2, **more)

    def build_clause(
        self, functor: str, operand1: Any, operand2: Term, location: Any = None, **more: Any
    ) -> Term:
        _require(operand2)
        if any(type(head) is not Term for head in operand1):  # negated, or for the reader to refuse
            return AnnotatedDisjunction(operand1, operand2)
        return super().build_clause(functor, operand1, operand2, location, **more)


class Parser:
    """Reads one term at a time."""

    def __init__(self) -> None:
        self._factory = _Factory()
        self._parser = PrologParser(self._factory)
        self._constants: dict[str, Term] = {}

    def term(self, span: Span) -> Term:
        self._factory.loc_id = span
        if fact := _FLAT_FACT.fullmatch(span.text):
            arguments = [self._constant(text) for text in _CONSTANT.findall(fact[3])]
            term = self._factory.build_function(fact[2], arguments, fact.start(2))
            term.probability = fact[1] and self._constant(fact[1])
            return term
        try:
            with warnings.catch_warnings(action="ignore"):  # ProbLog warns of every `==`
                (term,) = self._parser.parseString(f"{span.text} .")
            if term is None:
                raise ProbLogError("the parentheses are empty")
        except MemoryError:
            raise
        except Exception as error:  # on some faults the parser fails with Python's own errors
            raise _syntax_error(error, span) from error
        return term

    def _constant(self, text: str) -> Term:
        if text not in self._constants:
            if text[0] == "'" or text[0].isalpha():
                self._constants[text] = Term(unquote_plain(text))
            else:
                self._constants[text] = exact(float(text) if set(text) & {".", "e"} else int(text))
        return self._constants[text]


def _require(*parts: Term | None) -> None:
    """ProbLog would take a missing term for a variable, and crash on a nested disjunction."""
    if any(part is None or isinstance(part, AnnotatedDisjunction) for part in parts):
        raise ProbLogError("a term is missing or out of place")


def _syntax_error(error: Exception, span: Span) -> InputError:
    if not span.text:
        return InputError("a dot ends nothing; remove it", span.location)
    location = span.location
    fault = "a term is missing or out of place; check the commas, brackets and operators"
    if span.text.rstrip().endswith((",", ";", ":-")):
        fault = "a goal is missing before the dot; add it"
    elif isinstance(error, ParseError):
        lines_in = error.location[1] - 1
        location = Location(location.file, location.line and location.line + lines_in)
        cause = error.base_message
        remedy = next((text for key, text in _REMEDIES.items() if cause.startswith(key)), fault)
        # Escaped, since the character may be invisible.
        fault = remedy.format("u" + cause[1:].encode("ascii", "backslashreplace").decode())
    elif isinstance(error, RecursionError):
        fault = "it is too long or nested too deeply; split it into several clauses"
    return InputError(f"syntax error in `{span.excerpt}`: {fault}", location)
