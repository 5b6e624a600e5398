"""Judges stack parameters as CloudFormation would, since the local stack has none."""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from onetime_tools.errors import CommandError
from onetime_tools.local.template import document

_LOOPBACK_HTTP = re.compile(r"^http://(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?(?=[/?]|$)")


def read_parameters(assignments: Iterable[str]) -> dict[str, str]:
    """Read NAME=VALUE pairs, or raise CommandError."""
    declared, given = document()["Parameters"], {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise CommandError("--set takes NAME=VALUE, such as --set AppName=Shop.")
        if name not in declared:
            likely = "".join(f" Did you mean {n}?" for n in get_close_matches(name, declared, 1))
            raise CommandError(f"The stack has no parameter {name}.{likely}")
        # Nothing on this machine has a certificate, so here a URL may be plain HTTP on loopback.
        is_url = name.endswith("Url")
        judged = _LOOPBACK_HTTP.sub("https://localhost", value) if is_url else value
        if not _is_allowed(judged, declared[name]):
            raise CommandError(
                f"{name} cannot be '{value}'. {_what_it_takes(name, declared[name])}"
            )
        given[name] = value
    return given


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
        return "It is an https:// URL, or here also an http:// one on 127.0.0.1 or localhost."
    if spec["Type"] == "Number":
        most = f" to {spec['MaxValue']}" if "MaxValue" in spec else " up"
        return f"It is a number from {spec.get('MinValue', 0)}{most}."
    return f"It has to match {spec['AllowedPattern']}"
