"""Rules most patterns out for a block of a log, at far less cost than searching for each."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

_DIGITS = b"0123456789"
_SLASH_TO_SPACE = bytes.maketrans(b"/", b" ")
_GAP = "\0"  # Stands for any part of a pattern that is not fixed text.
# What can lie between two words of a message: spaces, or line breaks and those lines' prefixes.
_BETWEEN_WORDS = r"(?:[^\S\n]+|(?:[^\S\n]*\n[^\n]{0,400}?){1,3})"

_TOKEN = re.compile(
    r"""(?: \\(?P<escaped>[^A-Za-z0-9])
          | \\(?:x..|u.{4}|U.{8}|N\{.*?\}|\d+|.)
          | \[\^?\]?(?:\\.|[^\]])*\]
          | (?P<structure>\((?:\?:?)?|[)|])
          | (?P<plain>[\w :'=-]+(?![?*+{]) | [^.^$])
          | . )
        (?P<repeat>[?*+]+|\{[\d,]*\}[?+]?)?""",
    re.VERBOSE | re.DOTALL,
)
_GLOBAL_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")


class KeywordFilter:
    """Follows a log block by block, and says which patterns a block has all the words of."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._keywords = {pattern: _keywords(pattern) for pattern in patterns}
        self._missing: dict[str, bytes] = {}
        """For each pattern that the previous block ruled out, a word that it lacked."""
        self._previous_words: set[bytes] = set()

    def candidates(self, block: str) -> list[str]:
        """Returns the patterns that may match in the next block."""
        words = set(_simplified(block).split())
        all_words = b" ".join(words)
        new_words = b" ".join(words - self._previous_words)  # Few, as logs repeat themselves.
        self._previous_words = words
        patterns = []
        for pattern, keywords in self._keywords.items():
            if pattern in self._missing and self._missing[pattern] not in new_words:
                continue
            absent = (word for word in map(_simplified, keywords) if word not in all_words)
            if missing := next(absent, None):
                self._missing[pattern] = missing
                continue
            self._missing.pop(pattern, None)
            has_words = all(word in block for word in keywords if not word.isalpha())
            if has_words and _longest_phrase(pattern).search(block):
                patterns.append(pattern)
        return patterns


def _simplified(text: str) -> bytes:
    """Makes counters and times all the same word, and splits paths, so that words are few."""
    return text.encode(errors="replace").translate(_SLASH_TO_SPACE, _DIGITS)


@functools.cache
def _keywords(pattern: str) -> list[str]:
    """Returns pieces of words that every match of a regular expression holds, longest first."""
    words = " ".join(_phrases(pattern)).replace("/", " ").split()
    return sorted(words, key=len, reverse=True)


@functools.cache
def _longest_phrase(pattern: str) -> re.Pattern[str]:
    """Returns a search for a pattern's longest fixed text, in a log that still has its prefixes."""
    words = max(_phrases(pattern), key=len).split()
    return re.compile(_BETWEEN_WORDS.join(map(re.escape, words)))


def _phrases(pattern: str) -> list[str]:
    """Returns the stretches of fixed text that every match of a regular expression holds."""
    if _GLOBAL_FLAGS.match(pattern):
        return [""]
    text, _ = _fixed_text(_TOKEN.finditer(pattern))
    return text.split(_GAP)


def _fixed_text(tokens: Iterator[re.Match[str]]) -> tuple[str, bool]:
    """Reads to the end of a group. Returns its fixed text, and whether the group is repeated."""
    text, has_alternatives, is_repeated = "", False, False
    for token in tokens:
        structure = token["structure"] or ""
        if structure == ")":
            is_repeated = bool(token["repeat"])
            break
        if structure.startswith("("):
            inner, is_inner_repeated = _fixed_text(tokens)
            # "(?" begins a look-around, or a group with flags.
            text += _GAP if is_inner_repeated or structure == "(?" else inner
        else:
            has_alternatives |= structure == "|"
            literal = token["escaped"] or token["plain"]
            text += literal if literal and not token["repeat"] else _GAP
    return _GAP if has_alternatives else text, is_repeated
