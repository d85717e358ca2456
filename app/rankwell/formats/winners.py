"""What a value in a table's winner column means. A number never means anything until a person says what."""

from collections.abc import Sequence

from rankwell.formats import cells, column_names, limits
from rankwell.formats.columns import squeezed
from rankwell.formats.options import Mapping
from rankwell.formats.rows import OptionError, Response
from rankwell.formats.values import excerpt, listed

TIE, ALL_BAD, UNJUDGED = "tie", "all_bad", "unjudged"
MATCHING = "matching"  # the response whose text or model the value is
_WORDS = {
    **dict.fromkeys(("tie", "draw", "equal", "same", "both", "bothgood", "平局"), TIE),
    **dict.fromkeys(("allbad", "bothbad", "tie(bothbad)", "neither", "都不好"), ALL_BAD),
    **dict.fromkeys(("", "unjudged", "skip", "skipped"), UNJUDGED),
}
_SIDES = ("left", "right")


def spelling(value: object) -> str:
    """What is the same about ` A` and `a`, or `1` and `1.0`."""
    text = str(cells.as_text(value)).strip().lower()
    return text.removesuffix(".0") if cells.is_number(text) else text


class Winners:
    """A meaning is a response's position, or TIE, ALL_BAD, UNJUDGED or MATCHING."""

    def __init__(self, mapping: Mapping) -> None:
        self._columns = mapping.of("response")
        self._names = list(map(squeezed, self._columns))
        self._marks = column_names.marks(self._columns) or []
        self._said = {spelling(value): self._meaning(meaning) for value, meaning in mapping.values.items()}
        self.doubted: set[str] = set()  # values that name a column, and as plainly the other one's text or model

    def meaning(self, value: str) -> int | str | None:
        if value in self._said:
            return self._said[value]
        return None if value in self.doubted else self.plain(value)

    def goes_by_row(self, value: str) -> bool:
        """Whether only the row's texts and models can tell what it means."""
        if (meaning := self.meaning(value)) is not None:
            return meaning == MATCHING
        return len(value) > 1 and not (cells.is_number(value) or value in self.doubted)

    def named(self, meaning: int | str) -> str:
        """As a mapping says it."""
        if isinstance(meaning, str):
            return meaning
        return self._columns[meaning] if len(self._columns) > 1 else f"#{meaning + 1}"

    def plain(self, value: str) -> int | str | None:
        if cells.is_number(value):
            return None
        if (word := squeezed(value)) in self._names and len(self._names) > 1:
            return self._names.index(word)
        if word in _WORDS:
            return _WORDS[word]
        stem, mark = column_names.marked(value) or (None, None)
        if mark in self._marks and stem in ("", "model", "response", "answer", "isbetter") and not mark.isdigit():
            return self._marks.index(mark)
        if word in _SIDES and len(self._marks) == 2:
            return self._marks.index(
                sorted(self._marks, key=lambda one: column_names.place(one) or 0)[_SIDES.index(word)]
            )
        return None

    def _meaning(self, said: str) -> int | str:
        choices: dict[str, int | str] = {name: meaning for name, meaning in _WORDS.items() if name}
        choices[MATCHING] = MATCHING
        choices |= {
            f"#{at + 1}": at for at in range(len(self._columns) if len(self._columns) > 1 else limits.RESPONSES)
        }
        if len(self._columns) > 1:
            if said in self._columns:
                return self._columns.index(said)
            choices |= {name: at for at, name in enumerate(self._names)}
        if squeezed(said) not in choices:
            raise OptionError(
                "A verdict cannot mean %(meaning)s. Name the response that wins (%(columns)s), or tie, all_bad,"
                " unjudged or matching.",
                meaning=excerpt(said),
                columns=listed(self._columns if len(self._columns) > 1 else ["#1", "#2"]),
            )
        return choices[squeezed(said)]


def matching(value: str, responses: Sequence[Response]) -> int | None:
    """The one response whose text, or model, the value repeats."""
    found = [at for at, one in enumerate(responses) if value in map(spelling, [one.text, *one.sources])]
    return found[0] if len(found) == 1 else None
