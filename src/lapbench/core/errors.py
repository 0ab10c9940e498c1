"""The one exception that means "the input is wrong", and how a program ends on it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(Exception):
    """A mistake that the user can mend. The message names the file and the cause."""


class Problems:
    """Gathers mistakes so that they are all reported at once."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        """Notes one mistake."""
        self.messages.append(message)

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Notes a `UserError` that the block raises, and goes on after it."""
        try:
            yield
        except UserError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        """Raises all that was noted, each mistake once."""
        if self.messages:
            raise UserError("\n".join(dict.fromkeys(self.messages)))


def suggest(word: str, known: Iterable[str]) -> str:
    """The nearest known word as a question, or else the list of them."""
    known = list(known)
    nearest = get_close_matches(word, known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"expected one of: {', '.join(known)}"


def some(names: Iterable[object], limit: int = 8) -> str:
    """A list of names cut to a length that fits in a message."""
    words = [str(name) for name in names]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit} more" if len(words) > limit else "")


@contextmanager
def plain_exit() -> Iterator[None]:
    """Turns a user's mistake into a message and exit status 2."""
    try:
        yield
    except (UserError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        print("error:", f"{error.filename}: {error.strerror}" if named else error, file=sys.stderr)  # type: ignore[union-attr]
        raise SystemExit(2) from None
