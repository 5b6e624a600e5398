import itertools

import pytest

from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import limits

pytestmark = limits(messages_per_source=(1, 1))

SECRET = "s" * 32
CLOUDFLARE = "172.64.0.9"
_mailboxes = (f"user{number}@example.com" for number in itertools.count())


def share_a_counter(app, first, second):
    app.advance(600)
    assert app.send(next(_mailboxes), **first).status == 201
    return app.send(next(_mailboxes), **second).status == 429


@pytest.mark.parametrize("header", ["X-Forwarded-For", "CF-Connecting-IP", "X-End-User-IP"])
def test_a_forged_header_changes_no_counter(app, header):
    forged = {"headers": {header: "198.51.100.1", "X-Origin-Secret": ""}}

    assert share_a_counter(app, {}, forged)
    assert not share_a_counter(app, forged, {"ip": "198.51.100.1"})


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("2001:db8:1:2::1", "2001:DB8:1:2:ffff:ffff:ffff:ffff", True),
        ("2001:db8:1:2::1", "2001:db8:1:3::1", False),
        ("198.51.100.1", "::ffff:198.51.100.1", True),
        ("::ffff:198.51.100.1", "::ffff:198.51.100.2", False),
        ("test-invoke-source-ip", "test-invoke-source-ip", True),
    ],
)
def test_a_source_is_an_ipv4_address_or_an_ipv6_64(app, first, second, shared):
    assert share_a_counter(app, {"ip": first}, {"ip": second}) == shared


def test_a_backend_counts_against_the_user_that_it_names_or_not_at_all(app):
    named = {"bearer": ADMIN_KEY, "headers": {"X-End-User-IP": "198.51.100.1"}}

    assert share_a_counter(app, named, {"ip": "198.51.100.1"})
    assert not share_a_counter(app, {"bearer": ADMIN_KEY}, {"bearer": ADMIN_KEY})
    assert app.send(bearer=ADMIN_KEY, headers={"X-End-User-IP": "unknown"}).status == 422


@pytest.mark.stack(TrustedProxy="cloudflare", OriginSecret=SECRET)
@pytest.mark.parametrize(
    ("peer", "secret", "visitor", "counted"),
    [
        (CLOUDFLARE, SECRET, "198.51.100.1", "198.51.100.1"),
        ("108.162.192.1", SECRET, "198.51.100.1", "198.51.100.1"),
        (CLOUDFLARE, "guess", "198.51.100.1", CLOUDFLARE),
        ("203.0.113.7", SECRET, "198.51.100.1", "203.0.113.7"),
        (CLOUDFLARE, SECRET, "198.51.100.1, 198.51.100.2", CLOUDFLARE),
    ],
)
def test_a_proxy_is_believed_only_with_its_address_and_the_secret(
    app, peer, secret, visitor, counted
):
    forwarded = {"ip": peer, "headers": {"CF-Connecting-IP": visitor, "X-Origin-Secret": secret}}

    assert share_a_counter(app, forwarded, {"ip": counted})
