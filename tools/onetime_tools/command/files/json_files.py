"""Opens JSON and JSON Lines as a table, in which `a.b[0].c` is the heading of a nested value."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

from onetime_tools.command.files.table_files import Reading, TextFile
from onetime_tools.command.files.unread_headings import Heading
from onetime_tools.errors import CommandError

Record = dict[str, Any]

_WRAPPERS = {
    "users",
    "accounts",
    "members",
    "coupons",
    "codes",
    "data",
    "items",
    "results",
    "value",
}
_OF_A_RECORD = {"email", "username", "code", "subject"}
_STARTS_LIKE_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*([{\]]|"[^"]*"\s*[,\]]))')
_MOST_HEADINGS = 2000
# Numbers stay as they are written, so that a long id is not rounded.
_parse = partial(json.loads, parse_int=str, parse_float=str)


def is_json(text: TextFile) -> bool:
    is_named_so = {".json", ".jsonl", ".ndjson"} & set(text.path.suffixes)
    return bool(is_named_so or _STARTS_LIKE_JSON.match(text.from_the_start().read(4096)))


class JsonFile:
    def __init__(self, text: TextFile) -> None:
        self._text = text

    def first_rows(self, count: int) -> list[dict[str, str]]:
        return [dict(leaves(record)) for record in islice(self._records(), count)]

    def as_table(self, reshape: Callable[[Record], Record]) -> tuple[list[str], Reading]:
        """Return every heading that any record has, and the rows beneath them."""
        headings: dict[str, None] = {}
        for record in self._records():
            headings.update((heading, None) for heading, _ in leaves(reshape(record)))
            if len(headings) > _MOST_HEADINGS:
                raise CommandError(
                    f"{self._text.path} has over {_MOST_HEADINGS:,} different fields. Export fewer."
                )

        def rows(strict: bool) -> Iterator[list[str]]:
            for record in self._records():
                cells = dict(leaves(reshape(record)))
                yield [cells.get(heading, "") for heading in headings]

        return list(headings), rows

    def _records(self) -> Iterator[Record]:
        number = 1
        try:
            if self._whole is not None:
                yield from _records_in(self._whole)
                return
            for number, line in enumerate(self._text.from_the_start(), 1):  # noqa: B007
                yield from _records_in(_parse(line)) if line.strip() else []
        except json.JSONDecodeError as error:
            place = f"line {number + error.lineno - 1}"
            raise CommandError(f"{self._text.path}, {place} is not JSON: {error.msg}.") from None
        except (TypeError, RecursionError):
            raise CommandError(f"{self._text.path} is not a list of plain JSON objects.") from None

    @cached_property
    def _whole(self) -> Any:
        """The one document that the file is. None for JSON Lines, which is read line by line."""
        try:
            _parse(next(filter(str.strip, self._text.from_the_start()), ""))
        except json.JSONDecodeError:
            return _parse(self._text.from_the_start().read())
        return None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each plain value as text, with its path. A list of them is one, with commas between."""
    if isinstance(value, list) and (named := _by_name(value)):
        value = named
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and any(isinstance(inner, dict | list) for inner in value):
        for place, inner in enumerate(value):
            yield from leaves(inner, f"{path}[{place}]")
    else:
        yield path, ",".join(map(_text, value)) if isinstance(value, list) else _text(value)


def leaves_in(cell: str) -> list[tuple[str, str]]:
    """Likewise for a cell that holds JSON. Any other cell is one value with no path."""
    try:
        return list(leaves(_parse(cell))) if cell[:1] in ("{", "[") else [("", cell)]
    except (ValueError, RecursionError):
        return [("", cell)]


def _records_in(document: Any) -> Iterator[Record]:
    if isinstance(document, list):
        for inner in document:
            yield from _records_in(inner)
    elif not isinstance(document, dict):
        raise TypeError
    elif _OF_A_RECORD.isdisjoint(map(str.lower, document)) and (lists := _wrapped(document)):
        for name, beside in document.items():
            is_a_list_of_some = isinstance(beside, list) and beside and Heading(name).is_barring
            if is_a_list_of_some or (name == "enabled" and beside is False):
                raise CommandError(
                    f"The field {name!r} beside the records may restrict them. Mark those that it "
                    "does in a field of their own, and remove it."
                )
        yield from _records_in(lists)
    else:
        yield document


def _wrapped(document: Record) -> list[Any]:
    lists = (v for name, v in document.items() if name.lower() in _WRAPPERS and isinstance(v, list))
    return [inner for inner in lists if all(isinstance(record, dict) for record in inner)]


def _by_name(entries: list[Any]) -> Record | None:
    """Cognito and WordPress write an object as a list of names and values."""
    for name, value in (("Name", "Value"), ("key", "value")):
        if all(isinstance(e, dict) and isinstance(e.get(name), str) for e in entries):
            named = {entry[name]: entry.get(value) for entry in entries}
            has_no_more = all(entry.keys() <= {name, value, "id"} for entry in entries)
            return named if has_no_more and len(named) == len(entries) else None
    return None


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half a surrogate pair.
    return "" if value is None else json.dumps(value)
