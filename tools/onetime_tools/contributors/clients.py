"""Generates the parts of the clients that have one source: their sentences, and Python's API."""

import json
import re
import subprocess
import sys
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onetime_tools import project

CLIENTS = project.ROOT / "clients"
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_API_HEAD = '''"""The operations that take a key. `make generate` writes this from openapi.json."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict, Unpack

from onetime_client.calling import Caller, CallOptions, segment
from onetime_client.steps import Listing, Operation, Pages, Steps

class Operations(Caller):
'''
_LARGEST_PAGE = 1000
_WRONG_GUESSES = ("WRONG_CODE", "INVALID_CREDENTIALS", "CODE_INVALID")
# What an operation is about, where that changes its errors' sentences.
_ABOUT = {"check_code": "code", "check_authenticator": "app", "recover_by_sms": "recovery"}


def generated() -> dict[Path, str]:
    words = tomllib.loads((CLIENTS / "sentences.toml").read_text(encoding="utf-8"))
    as_json = json.dumps(words, indent=2, ensure_ascii=False)
    notice = "// Generated from clients/sentences.toml by `make generate`."
    return {
        CLIENTS / "javascript/words.js": f"{notice}\n\nexport const words = {as_json};\n",
        CLIENTS / "kotlin/src/main/kotlin/onetime/Words.kt": f"{notice}\n\n{_in_kotlin(words)}",
        CLIENTS / "python/onetime_client/words.json": f"{as_json}\n",
        CLIENTS / "python/onetime_client/api.py": _formatted(_PythonApi().render()),
    }


def _in_kotlin(words: dict[str, dict[str, str]]) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False).replace("$", "\\$")

    lines = ["package onetime"]
    for language, sentences in words.items():
        pairs = (f"    {quoted(name)} to {quoted(text)}," for name, text in sentences.items())
        lines += ["", f"internal val WORDS_{language.upper()} = mapOf(", *pairs, ")"]
    return "\n".join(lines) + "\n"


def _formatted(source: str) -> str:
    ruff = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.check_output(ruff, input=source, cwd=project.ROOT, encoding="utf-8")  # noqa: S603


class _PythonApi:
    def __init__(self) -> None:
        self._api = json.loads(project.OPENAPI.read_bytes())
        self._classes: dict[str, str] = {}

    def render(self) -> str:
        methods = textwrap.indent("\n".join(self._methods()), "    ")
        classes = (text for _, text in sorted(self._classes.items()))
        return "\n".join([_API_HEAD, methods, *classes])

    def _methods(self) -> Iterator[str]:
        for path, operations in self._api["paths"].items():
            for verb, operation in operations.items():
                # An operation's description names the scopes with which a key may call it.
                if "description" in operation or path.startswith("/v1/admin/"):
                    yield self._method(verb.upper(), path, operation)

    def _method(self, verb: str, path: str, operation: dict[str, Any]) -> str:
        name = operation["operationId"]
        ids = "".join(f"{each}: str, " for each in re.findall(r"\{(\w+)\}", path))
        route = ("f" if ids else "") + repr(re.sub(r"\{(\w+)\}", r"{segment(\1)}", path))
        success = next(reply for status, reply in operation["responses"].items() if status < "3")
        answer = _json_in(success)
        members = self._resolved(answer).get("properties", {}) if answer else {}
        if "next_cursor" in members:
            kind, result = "Listing", f"Pages[{self._type(members['items']['items'])}]"
            has_limit = any(each["name"] == "limit" for each in operation["parameters"])
            query = f"{{'limit': {_LARGEST_PAGE}, **fields}}" if has_limit else "fields"
            call = f"_pages({route}, {query})"
        else:
            kind, result = "Operation", f"Steps[{self._type(answer) if answer else None}]"
            required = self._resolved(answer).get("required") if answer else None
            more = f", {required[0]!r}" if required else ""
            more += f", about={_ABOUT[name]!r}" if name in _ABOUT else ""
            more += ", is_guess=True" if _judges_a_guess(operation) else ""
            call = f"_call({verb!r}, {route}, fields{more})"
        summary = textwrap.fill(operation["summary"], 86, subsequent_indent="    ")
        return (
            f"@{kind}\ndef {name}(self, {ids}**fields: Unpack[{self._fields(operation)}])"
            f' -> {result}:\n    """{summary}"""\n    return self.{call}\n'
        )

    def _fields(self, operation: dict[str, Any]) -> str:
        """Name the type of an operation's keyword arguments."""
        query = [each for each in operation["parameters"] if each["in"] == "query"]
        schema = {
            "properties": {each["name"]: each["schema"] for each in query},
            "required": [each["name"] for each in query if each["required"]],
        }
        if body := _json_in(operation.get("requestBody", {})):
            schema = self._resolved(body)
        name = operation["operationId"].title().replace("_", "") + "Fields"
        return self._class(name, schema, "CallOptions") if schema["properties"] else "CallOptions"

    def _class(self, name: str, schema: dict[str, Any], base: str) -> str:
        lines = [f"class {name}({base}):"]
        for member, its in schema["properties"].items():
            kind = self._type(its)
            is_required = member in schema.get("required", [])
            lines.append(f"    {member}: {kind if is_required else f'NotRequired[{kind}]'}")
        self._classes[name] = "\n".join(lines)
        return name

    def _type(self, schema: dict[str, Any]) -> str:
        named, schema = schema.get("$ref", "").rpartition("/")[2], self._resolved(schema)
        if schema.get("properties"):
            return self._class(named, schema, "TypedDict")
        if "anyOf" in schema:
            return " | ".join(dict.fromkeys(map(self._type, schema["anyOf"])))
        if "enum" in schema or "const" in schema:
            return f"Literal{schema.get('enum') or [schema['const']]}"
        if schema.get("type") == "array":
            return f"list[{self._type(schema.get('items', {}))}]"
        if schema.get("type") == "object":
            values = schema.get("additionalProperties")
            return f"dict[str, {self._type(values) if isinstance(values, dict) else 'Any'}]"
        return _SCALARS.get(schema.get("type", ""), "Any")

    def _resolved(self, schema: dict[str, Any]) -> dict[str, Any]:
        name = schema.get("$ref", "").rpartition("/")[2]
        return dict(self._api["components"]["schemas"].get(name, schema))


def _judges_a_guess(operation: dict[str, Any]) -> bool:
    refusals = " ".join(reply["description"] for reply in operation["responses"].values())
    return any(f"`{code}`" in refusals for code in _WRONG_GUESSES)


def _json_in(message: dict[str, Any]) -> Any:
    return message.get("content", {}).get("application/json", {}).get("schema")


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, encoding="utf-8")
