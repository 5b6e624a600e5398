"""Judges stack parameters as CloudFormation would, but at once, and without a stack."""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from onetime_tools.errors import CommandError
from onetime_tools.local.template import document

_LOOPBACK_HTTP = re.compile(r"^http://(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?(?=[/?]|$)")


def read_parameters(assignments: Iterable[str]) -> dict[str, str]:
    """Read NAME=VALUE pairs for the local stack, or raise CommandError."""
    given = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise CommandError("--set takes NAME=VALUE, such as --set AppName=Shop.")
        require_allowed(name, value, locally=True)
        given[name] = value
    return given


def require_allowed(name: str, value: str, *, locally: bool = False) -> None:
    declared = document()["Parameters"]
    if name not in declared:
        likely = "".join(f" Did you mean {n}?" for n in get_close_matches(name, declared, 1))
        raise CommandError(f"The stack has no parameter {name}.{likely}")
    # Nothing on this machine has a certificate, so here a URL may be plain HTTP on loopback.
    may_be_http = locally and name.endswith("Url")
    judged = _LOOPBACK_HTTP.sub("https://localhost", value) if may_be_http else value
    if not _is_allowed(judged, declared[name]):
        shown = "that value" if declared[name].get("NoEcho") else f"'{value}'"
        also = " Here it may also be an http:// one on 127.0.0.1 or localhost." * may_be_http
        raise CommandError(
            f"{name} cannot be {shown}. {_what_it_takes(name, declared[name])}{also}"
        )


def _is_allowed(value: str, spec: dict[str, Any]) -> bool:
    if spec["Type"] == "Number":
        digits = r"[0-9]+" if isinstance(spec["Default"], int) else r"[0-9]+(\.[0-9]+)?"
        least, most = spec.get("MinValue", 0), spec.get("MaxValue", math.inf)
        return bool(re.fullmatch(digits, value)) and bool(least <= float(value) <= most)
    is_listed = value in spec.get("AllowedValues", [value])
    return is_listed and bool(re.fullmatch(spec.get("AllowedPattern", ".*"), value))


def _what_it_takes(name: str, spec: dict[str, Any]) -> str:
    if "AllowedValues" in spec:
        return f"It is one of {', '.join(spec['AllowedValues'])}."
    if name.endswith("Url"):
        return "It is an https:// URL."
    if spec["Type"] == "Number":
        most = f" to {spec['MaxValue']}" if "MaxValue" in spec else " up"
        return f"It is a number from {spec.get('MinValue', 0)}{most}."
    return f"It has to match {spec['AllowedPattern']}"
