"""`onetime passkeys files`, and the doctor's check of what the site serves."""

import json

import httpx
import pytest

from onetime_tools.command.connection import connect
from onetime_tools.command.diagnosis import Doctor
from onetime_tools.command.well_known import ANDROID, APPLE, RELATED
from tests.support.command import onetime

FINGERPRINT = ":".join(["FB", "FF"] * 16)
APP = "android:apk-key-hash:-__7__v_-__7__v_-__7__v_-__7__v_-__7__v_-_8"
PAGES = "https://example.com,https://www.example.com,https://shop.example.net"
APPS = "--android", "com.example.shop", "--ios", "ABCDE12345.com.example.shop"
pytestmark = pytest.mark.stack(PasskeyDomain="example.com", PasskeyOrigins=f"{PAGES},{APP}")


def files(served, *options):
    return onetime("passkeys", "files", "--url", served.stack.url, *options)


def problems(served, site):
    """Examine a site that is a mapping from paths under /.well-known/ to content or a response."""

    def answer(request):
        found = site.get(request.url.path.removeprefix("/.well-known/"), httpx.Response(404))
        return found if isinstance(found, httpx.Response) else httpx.Response(200, json=found)

    with (
        connect(None, served.stack.url) as connection,
        httpx.Client(mounts={"https://": httpx.MockTransport(answer)}, trust_env=False) as http,
    ):
        connection.http = http
        return " ".join(finding.problem for finding in Doctor(connection).passkeys())


def test_the_files_name_the_pages_and_the_apps_and_satisfy_the_doctor(served):
    printed = files(served, *APPS, "--fingerprint", FINGERPRINT.lower(), "--json").json

    assert printed[RELATED] == {"origins": PAGES.split(",")}
    assert printed[ANDROID][0]["target"] == {
        "namespace": "android_app",
        "package_name": "com.example.shop",
        "sha256_cert_fingerprints": [FINGERPRINT],
    }
    assert printed[APPLE] == {"webcredentials": {"apps": ["ABCDE12345.com.example.shop"]}}
    assert problems(served, printed) == ""
    assert f"https://example.com/.well-known/{APPLE}" in files(served, *APPS).output


def test_the_doctor_names_what_is_wrong_with_each_file(served):
    good = files(served, *APPS, "--json").json
    moved = httpx.Response(301, headers={"Location": "/.well-known/moved"})
    links_only = [good[ANDROID][0] | {"relation": ["delegate_permission/common.handle_all_urls"]}]

    for changes, problem in [
        ({RELATED: httpx.Response(404)}, "webauthn answers 404"),
        ({RELATED: httpx.Response(200, html="<!doctype html>")}, "is a web page"),
        ({APPLE: httpx.Response(200, text="{,}")}, "association is not JSON"),
        ({APPLE: {"applinks": {}}}, "lets no iOS app"),
        ({RELATED: httpx.Response(200, text=json.dumps(good[RELATED]))}, "application/json"),
        ({RELATED: {"origins": ["https://example.com"]}}, "lacks https://shop.example.net."),
        ({ANDROID: links_only}, f"lacks {FINGERPRINT}"),
        ({ANDROID: {"not": "a list"}}, f"lacks {FINGERPRINT}"),
        ({ANDROID: moved, "moved": good[ANDROID]}, "assetlinks.json redirects"),
        ({APPLE: moved, "moved": good[APPLE]}, "association redirects"),
    ]:
        assert problem in problems(served, good | changes)


@pytest.mark.stack(PasskeyOrigins="https://www.example.com")
def test_a_site_with_pages_alone_needs_no_file_until_it_has_an_app(served):
    assert problems(served, {APPLE: httpx.Response(200, html="<!doctype html>")}) == ""
    assert "iOS app" in problems(served, {APPLE: {"webcredentials": {"apps": ["A.b"]}}})
    assert files(served, *APPS, "--fingerprint", FINGERPRINT).output.endswith(
        f"PasskeyOrigins=https://www.example.com,{APP},https://example.com"
    )
    assert "For an app, add --ios." in files(served).output
    assert "--fingerprint" in files(served, *APPS[:2]).output


def test_a_file_that_would_not_work_is_not_printed(served):
    assert "--android" in files(served).output
    assert "SHA-256" in files(served, *APPS, "--fingerprint", FINGERPRINT[:59]).output
    assert "a team and a bundle" in files(served, "--ios", "com.example.shop").output
