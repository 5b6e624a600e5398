"""Whose address a request counts against. A header is believed only from a proven sender."""

import hmac
from ipaddress import ip_network

from onetime.core import telemetry
from onetime.core.errors import Refusal, RefusedError
from onetime.core.settings import Settings
from onetime.core.sources import ip_named, source_named
from onetime.web.http import HttpRequest


def source_of(http: HttpRequest, settings: Settings, *, backend: bool) -> str | None:
    if backend:
        # Its own address stands for all of its users, so that is never counted.
        named = http.headers.get("x-end-user-ip")
        try:
            return None if named is None else source_named(named)
        except ValueError:
            detail = "`X-End-User-IP` must be one IPv4 or IPv6 address."
            raise RefusedError(Refusal.INVALID_REQUEST, detail) from None

    peer = http.context["identity"]["sourceIp"]
    try:
        if _is_trusted_proxy(peer, http, settings):
            try:
                return source_named(http.headers[settings.proxy_address_header])
            except (KeyError, ValueError) as error:  # Its visitors now share the proxy's limits.
                telemetry.record_fault(error, "proxy:no_address")
        return source_named(peer)
    except ValueError:
        return str(peer)  # The console's test button sends a word.


def _is_trusted_proxy(peer: str, http: HttpRequest, settings: Settings) -> bool:
    # A CDN's ranges are shared with its other customers, so the address alone proves nothing.
    presented = http.headers.get("x-origin-secret", "").encode()
    return (
        bool(settings.origin_secret)
        and hmac.compare_digest(presented, settings.origin_secret.encode())
        and any(ip_named(peer) in ip_network(n, strict=False) for n in settings.trusted_proxies)
    )
