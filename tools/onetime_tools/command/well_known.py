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
        """Check each file that the origins need. An iOS app shows only in its file."""
        hosts = {page: f".{urlsplit(page).hostname}" for page in self.pages}
        elsewhere = [page for page, host in hosts.items() if not host.endswith(f".{self.domain}")]
        for name, needed in (RELATED, elsewhere), (ANDROID, self.fingerprints), (APPLE, None):
            if needed == [] or (name == APPLE and self.domain == "localhost"):
                continue
            content, fault = _fetch(http, self.url_of(name))
            listed = _listed_in(name, content)
            if needed is None and not listed:
                continue
            lacking = [each for each in needed or [] if each not in listed]
            if fault := fault or (lacking and f"lacks {', '.join(lacking)}"):
                yield Finding("error", f"{self.url_of(name)} {fault}.", remedy)
            if name == APPLE and self.own_origin not in self.origins:
                problem = "The site names an iOS app, whose passkeys the stack refuses."
                yield Finding("error", problem, f"Add {self.own_origin} to PasskeyOrigins.")


def _fetch(http: httpx.Client, url: str) -> tuple[Any, str]:
    """Return the file's content, and what is wrong with how it is served."""
    try:
        response = http.get(url, follow_redirects=True)
        content = response.raise_for_status().json()
    except httpx.HTTPStatusError as error:
        return None, f"answers {error.response.status_code}"
    except httpx.HTTPError:
        return None, "does not answer"
    except ValueError:
        return None, "is not JSON"
    if response.history and not url.endswith(RELATED):
        return content, "redirects, which phones do not follow"
    is_json = response.headers.get("content-type", "").startswith("application/json")
    return content, "" if is_json or url.endswith(APPLE) else "is not served as application/json"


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
