"""The files by which a team's own site vouches for the pages and apps that use its passkeys."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from onetime.core.keys import base64url
from onetime_tools.command.findings import Finding, Findings

RELATED, ANDROID, APPLE = "webauthn", "assetlinks.json", "apple-app-site-association"
_NOT_JSON = "is not JSON"
_APP_ORIGIN = "android:apk-key-hash:"
_RELATIONS = [f"delegate_permission/common.{n}" for n in ("handle_all_urls", "get_login_creds")]


def origin_of(fingerprint: str) -> str:
    """Name an Android app as its passkeys' answers do, by its certificate's SHA-256."""
    return _APP_ORIGIN + base64url(bytes.fromhex(fingerprint.replace(":", "")))


@dataclass(frozen=True)
class Site:
    domain: str
    origins: Sequence[str]

    @property
    def own_origin(self) -> str:
        """An iOS app's answers have this origin too."""
        return f"https://{self.domain}"

    @property
    def pages(self) -> list[str]:
        return [origin for origin in self.origins if not origin.startswith(_APP_ORIGIN)]

    @property
    def fingerprints(self) -> list[str]:
        hashes = (o.removeprefix(_APP_ORIGIN) for o in self.origins if o not in self.pages)
        return [base64.urlsafe_b64decode(f"{each}=").hex(":").upper() for each in hashes]

    def url_of(self, name: str) -> str:
        return f"{self.own_origin}/.well-known/{name}"

    def files(self, android_packages: Sequence[str], ios_apps: Sequence[str]) -> dict[str, Any]:
        app = {"namespace": "android_app", "sha256_cert_fingerprints": self.fingerprints}
        return {
            RELATED: {"origins": self.pages},
            ANDROID: [
                {"relation": _RELATIONS, "target": app | {"package_name": package}}
                for package in android_packages
            ],
            APPLE: {"webcredentials": {"apps": list(ios_apps)}},
        }

    def examine(self, http: httpx.Client, remedy: str) -> Findings:
        """Check each file that the origins need."""
        hosts = {page: f".{urlsplit(page).hostname}" for page in self.pages}
        elsewhere = [page for page, host in hosts.items() if not host.endswith(f".{self.domain}")]
        for name, needed in (RELATED, elsewhere), (ANDROID, self.fingerprints):
            content, fault = _fetch(http, self.url_of(name)) if needed else (None, "")
            lacking = [each for each in needed if each not in _listed_in(name, content)]
            if fault or lacking:
                fault = fault or f"lacks {', '.join(lacking)}"
                yield Finding("error", f"{self.url_of(name)} {fault}.", remedy)
        if self.domain != "localhost":
            yield from self._examine_for_ios(http, remedy)

    def _examine_for_ios(self, http: httpx.Client, remedy: str) -> Findings:
        """No origin names an iOS app, so only the file itself shows that the team has one."""
        url = self.url_of(APPLE)
        content, fault = _fetch(http, url)
        if content is None and fault != _NOT_JSON:
            return
        if fault:
            yield Finding("error", f"{url} {fault}.", remedy)
        elif not _listed_in(APPLE, content):
            yield Finding("warning", f"{url} lets no iOS app use passkeys.", remedy)
        elif self.own_origin not in self.origins:
            problem = "The site names an iOS app, whose passkeys the stack refuses."
            yield Finding("error", problem, f"Add {self.own_origin} to PasskeyOrigins.")


def _fetch(http: httpx.Client, url: str) -> tuple[Any, str]:
    """Return the file's content, and what is wrong with how it is served."""
    try:
        response = http.get(url, follow_redirects=True).raise_for_status()
    except httpx.HTTPStatusError as error:
        return None, f"answers {error.response.status_code}"
    except httpx.HTTPError:
        return None, "does not answer"
    kind = response.headers.get("content-type", "").partition(";")[0]
    try:
        content = response.json()
    except ValueError:
        return None, "is a web page" if kind == "text/html" else _NOT_JSON
    if response.history and not url.endswith(RELATED):
        return content, "redirects, which phones do not follow"
    is_right_kind = kind == "application/json" or url.endswith(APPLE)
    return content, "" if is_right_kind else "is not served as application/json"


def _listed_in(name: str, content: Any) -> list[str]:
    """Return the origins, fingerprints or iOS apps that a file vouches for."""
    try:
        if name == ANDROID:
            return [
                fingerprint.upper()
                for statement in content
                if set(_RELATIONS) <= set(statement["relation"])
                for fingerprint in statement["target"].get("sha256_cert_fingerprints", [])
            ]
        return list(content["origins"] if name == RELATED else content["webcredentials"]["apps"])
    except (AttributeError, KeyError, TypeError):
        return []
