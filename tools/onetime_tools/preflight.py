"""Checks the policy when the layer is built, so that a bad value never fails a request."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import phonenumbers
import tomli_w
from pydantic import ValidationError

from onetime.addresses.parsing import AddressParser
from onetime.core.channels import AddressKind, Channel
from onetime.core.errors import ConfigurationError, RefusedError
from onetime.core.policy import Limit, Policy, laid_over, policy_of, read_toml
from onetime.delivery.destinations import DEFAULT, route_named
from onetime.providers.port import provider_of_kind
from onetime_tools import brand_checks, brand_files, project
from onetime_tools.errors import CommandError

_FILES = {"logo": (brand_files.read_logo, "png"), "mail_layout": (brand_files.read_layout, "html")}


@dataclass(frozen=True)
class Prepared:
    """A team's settings and its brands' files, checked, and as the functions read them."""

    policy: Policy
    overlay: dict[str, Any]
    files: dict[str, bytes]

    @property
    def senders(self) -> list[str]:
        return sorted({brand.sender for brand in self.policy.brands.values() if brand.sender})

    def write(self, folder: Path) -> dict[str, str]:
        """Lay them out as in the layer. Returns the variables that find them in another folder."""
        overlay, files = folder / "overlay.toml", folder / "brands"
        overlay.write_text(tomli_w.dumps(self.overlay), encoding="utf-8")
        files.mkdir(exist_ok=True)
        for name, content in self.files.items():
            (files / name).write_bytes(content)
        return {"POLICY_PATH": f"{project.POLICY}{os.pathsep}{overlay}", "BRAND_FILES": str(files)}


def prepare(overlay: Mapping[str, Any]) -> Prepared:
    """Lay settings over the defaults, or raise ConfigurationError with the one at fault."""
    defaults, packed, files = read_toml(project.POLICY), deepcopy(dict(overlay)), {}
    for brand_id, brand in policy_of(laid_over(defaults, overlay)).brands.items():
        for setting, (read, suffix) in _FILES.items():
            if path := getattr(brand, setting):
                try:
                    content = read(Path(path))
                except ValueError as error:
                    where = f"brands.{brand_id}.{setting}"
                    raise ConfigurationError(f"{where}: {path}: {error}") from None
                # Named by its source, so that the policy's digest changes when the file does.
                name = f"{hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]}.{suffix}"
                packed["brands"][brand_id][setting], files[name] = name, content
    policy = policy_of(laid_over(defaults, packed))
    _check_limits(policy)
    _check_routes(policy)
    brand_checks.check(policy)
    _check_test_recipients(policy)
    return Prepared(policy, packed, files)


def prepare_file(path: Path | None, *under: Mapping[str, Any]) -> Prepared:
    """Prepare a file's settings, laid over those `under` it, or raise CommandError."""
    try:
        return prepare(laid_over(*under, anchored(read_toml(path), path.parent) if path else {}))
    except ConfigurationError as error:
        raise CommandError(f"The policy in {path} is refused: {error}") from None


def anchored(overlay: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make the names of brands' files absolute. They are relative to the file that has them."""
    settings = deepcopy(dict(overlay))
    brands = settings.get("brands")
    for brand in brands.values() if isinstance(brands, dict) else []:
        for setting in _FILES if isinstance(brand, dict) else []:
            if brand.get(setting) and isinstance(brand[setting], str):
                brand[setting] = str(folder.absolute() / brand[setting])
    return settings


def _check_limits(policy: Policy) -> None:
    if unknown := policy.limits.keys() - set(Limit):
        raise ConfigurationError(f"limits.{min(unknown)}: there is no such limit")
    if missing := set(Limit) - policy.limits.keys():
        raise ConfigurationError(f"limits.{min(missing)}: it is missing")


def _check_routes(policy: Policy) -> None:
    for name, options in policy.providers.items():
        _check_provider(name, options)
    for country in policy.country_budgets:
        _require_country(f"country_budgets.{country}", country)
    channels = {channel.value: channel for channel in Channel}
    for name, by_country in policy.routes.items():
        if name not in channels:
            raise ConfigurationError(f"routes.{name}: the channels are {', '.join(channels)}")
        for country, providers in by_country.items():
            _check_route(policy, channels[name], country, providers)


def _check_provider(name: str, options: dict[str, Any]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
        raise ConfigurationError(f"providers.{name}: a name is 1 to 32 letters, digits, _ and -")
    kinds = sorted({kind for channel in Channel for kind in channel.providers})
    if options.get("kind") not in kinds:
        raise ConfigurationError(f"providers.{name}.kind: it is one of {', '.join(kinds)}")
    model = provider_of_kind(options["kind"]).Options
    try:
        model.model_validate({key: value for key, value in options.items() if key != "kind"})
    except ValidationError as error:
        fault = error.errors()[0]
        setting, problem = str(fault["loc"][0]), fault["msg"]
        if (field := model.model_fields.get(setting)) is None:
            known = ", ".join(model.model_fields)
            problem = f"this kind takes only {known}. Credentials belong in Secrets Manager"
        elif fault["type"] == "string_pattern_mismatch" and field.examples:
            problem = f"it is written like {field.examples[0]}"
        raise ConfigurationError(f"providers.{name}.{setting}: {problem}") from None


def _check_route(policy: Policy, channel: Channel, country: str, providers: list[str]) -> None:
    where = f"routes.{channel}.{country}"
    if country != DEFAULT:
        if channel.address_kind is not AddressKind.PHONE:
            raise ConfigurationError(f"{where}: mail has no country, so name its route `default`")
        _require_country(where, country)
    if len(set(providers)) < len(providers):
        raise ConfigurationError(f"{where}: it names a provider twice")
    for name in providers:
        if name not in policy.providers:
            raise ConfigurationError(f"{where}: there is no [providers.{name}]")
        route = route_named(name, policy)
        if route.kind not in channel.providers:
            raise ConfigurationError(
                f"{where}: {name} is of the kind {route.kind}, which cannot carry {channel}"
            )
        options = provider_of_kind(route.kind).Options.model_validate(route.options)
        if obstacle := options.obstacle(channel, country):
            raise ConfigurationError(f"{where}: {name} {obstacle}")


def _require_country(where: str, country: str) -> None:
    if country not in phonenumbers.SUPPORTED_REGIONS:
        raise ConfigurationError(f"{where}: a country is its ISO code in capitals, such as GB")


def _check_test_recipients(policy: Policy) -> None:
    for listed in policy.codes.test_recipients:
        try:
            to = AddressParser(default_country=None).either(listed.to)
        except RefusedError as error:
            raise ConfigurationError(f"codes.test_recipients: {listed.to}: {error}") from None
        if to.value != listed.to:
            raise ConfigurationError(f"codes.test_recipients: write {listed.to} as {to.value}")


if __name__ == "__main__":
    source, layer = map(Path, sys.argv[1:])
    try:
        prepare_file(source).write(layer)
    except CommandError as fault:
        sys.exit(str(fault))
