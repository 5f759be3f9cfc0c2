"""Parses model text, and words lark's errors for people."""

from functools import cache
from pathlib import Path

from lark import Lark, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError

from ..errors import InvarianceError, ModelSyntaxError, UnsupportedError
from .builder import StatementBuilder
from .expressions import TOO_DEEP
from .lines import ContinuedLines, NestedTooDeeply
from .source import Position, plain
from .statements import Script

MOST_CHARACTERS = 2_000_000

# In the order in which an error offers them.
_EXPECTED = {
    "NAME": "a name",
    "NUMBER": "a number",
    "FORMULA_OPERATOR": "an operator such as '=~', '~' or '~~'",
    "PLUS": "'+'",
    "TIMES": "'*'",
    "COMMA": "','",
    "COLON": "':'",
    "RPAR": "')'",
    "RSQB": "']'",
    "RBRACE": "'}'",
    "_END": "the end of the line",
}


def parse(text: str) -> Script:
    if len(text) > MOST_CHARACTERS:
        raise ModelSyntaxError(f"The model is longer than {MOST_CHARACTERS:,} characters, which is the limit.")
    source = plain(text)
    try:
        tree = _parser().parse(source)
        statements = StatementBuilder(source, lambda inner: parse(inner).statements).transform(tree)
    except UnexpectedCharacters as error:
        raise _stray_character(source, error) from None
    except UnexpectedToken as error:
        raise _misplaced_token(source, error) from None
    except NestedTooDeeply as error:
        raise ModelSyntaxError(Position(source, error.args[0]).point(TOO_DEEP)) from None
    except VisitError as error:
        raise error.orig_exc from None
    return Script(text, tuple(statements))


@cache
def _parser() -> Lark:
    package = Path(__file__).parents[1]
    # An installed copy holds the grammars; in a checkout they lie beside the package.
    folder = package / "grammar" if (package / "grammar").is_dir() else package.parent / "grammar"
    grammar = (folder / "model.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=ContinuedLines(), propagate_positions=True)


def _stray_character(source: str, error: UnexpectedCharacters) -> InvarianceError:
    if error.char in "\"'`":
        message = f"Expected a closing {error.char} on this line."
    else:
        message = f"Expected a name, a number or an operator, but found {error.char!r}."
    return ModelSyntaxError(Position(source, error.pos_in_stream or 0).point(message))


def _misplaced_token(source: str, error: UnexpectedToken) -> InvarianceError:
    token = error.token
    position = Position(source, (token.end_pos if token.type == "$END" else token.start_pos) or 0)
    if token.type == "COLON" and "~" in source[: position.offset].rpartition("\n")[2]:
        return UnsupportedError(position.point("Interactions are not supported: add the product as a column."))
    accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    wanted = [words for kind, words in _EXPECTED.items() if kind in accepted] or ["something else"]
    expected = " or ".join(filter(None, [", ".join(wanted[:-1]), wanted[-1]]))
    found = "the line ends" if token.type in ("$END", "_END") else f"found '{token[:40]}'"
    return ModelSyntaxError(position.point(f"Expected {expected}, but {found}."))
