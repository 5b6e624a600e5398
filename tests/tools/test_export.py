"""`onetime accounts export`, and `onetime erase`."""

import csv
import tracemalloc

import pytest

from onetime_tools.command.files.account_export import export_accounts
from onetime_tools.errors import CommandError
from onetime_tools.output import counting
from tests.support.app import EMAIL, PASSWORD, PHONE, US_PHONE
from tests.support.command import onetime
from tests.support.passkeys import Device

ACCOUNTS = [
    {
        "username": "kim",
        "email": EMAIL,
        "email_verified": True,
        "phone": PHONE,
        "password": PASSWORD,
    },
    {"username": "001234", "password": PASSWORD, "locale": "ko", "claims": {"role": "=관리자,\n"}},
    {"username": "null", "phone": PHONE, "brand": "partner"},
    {"username": "김민수", "email": "+cmd@example.com", "status": "PENDING_EMAIL_VERIFICATION"},
    {"username": US_PHONE, "email": "gone@example.com", "status": "SUSPENDED"},
    {"phone": US_PHONE, "phone_login": True},
]


def portable(accounts):
    stays = ("created_at", "has_password", "has_authenticator", "has_passkey")
    kept = ({name: value for name, value in a.items() if name not in stays} for a in accounts)
    return sorted(kept, key=repr)


@pytest.mark.stack("[brands.partner]")
def test_an_export_imports_again_and_marks_what_stayed_behind(served, tmp_path):
    path, url = tmp_path / "accounts.csv", ["--url", served.stack.url, "--json"]
    for account in ACCOUNTS:
        served.admin("POST", "/accounts", account)
    served.add_passkey(served.log_in(), Device(served.stack.environment["PASSKEY_ORIGINS"]))
    served.add_authenticator(served.log_in())
    before = served.listed("/accounts")

    exported = onetime("accounts", "export", "--out", path, *url).json
    for account in before:
        served.admin("DELETE", f"/accounts/{account['account_id']}")
    stopped = onetime("accounts", "import", path, *url)
    url.append("--without-second-factors")
    imported = onetime("accounts", "import", path, *url).json
    assert (stopped.status, url[-1] in stopped.output) == (1, True)

    assert (exported["accounts"], exported["had_password"], exported["had_authenticator"]) == (
        6,
        2,
        1,
    )
    assert (imported["errors"], imported["lost_authenticator"]) == ([], 1)
    assert (exported["had_passkey"], imported["lost"][-1]["what"]) == (1, "a passkey")
    assert portable(served.listed("/accounts")) == portable(before)
    assert onetime("accounts", "import", path, *url).json["existing"] == 6
    rows = {
        row["username"]: row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())
    }
    assert [rows["kim"][f"had_{what}"] for what in ("password", "authenticator")] == ["true"] * 2
    assert (rows["김민수"]["email"], rows["kim"]["phone"]) == ("'+cmd@example.com", f"'{PHONE}")
    assert ("argon2" in path.read_text(), path.stat().st_mode & 0o777) == (False, 0o600)
    assert "exists" in onetime("accounts", "export", "--out", path, *url[:2]).output


def accounts(count):
    row = dict.fromkeys(
        ["username", "email", "phone", "status", "locale", "created_at", "brand"], "a"
    )
    flags = dict.fromkeys(
        ["email_verified", "phone_login", "has_password", "has_authenticator", "has_passkey"], True
    )
    return (row | flags | {"account_id": f"{number:032x}"} for number in range(count))


def test_its_memory_does_not_grow_and_it_shows_progress(tmp_path, capsys):
    peaks = []
    for count in (1000, 1000, 10_000):
        tracemalloc.start()
        export_accounts(counting(accounts(count), "Exported"), tmp_path / f"{len(peaks)}.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[2] < peaks[1] + 300_000
    assert capsys.readouterr().err.endswith("Exported 1,000\nExported 10,000\n")


def test_an_export_that_breaks_off_leaves_no_file(tmp_path):
    def breaking():
        yield from accounts(3)
        raise CommandError("Onetime does not answer.")

    with pytest.raises(CommandError):
        export_accounts(breaking(), tmp_path / "accounts.csv")

    assert list(tmp_path.iterdir()) == []


def test_the_lookup_shows_what_erase_removes(served):
    url, path = ["--url", served.stack.url], served.account()
    served.block("KR")
    served.send()

    shown = onetime("lookup", "010-2345-6789", *url).output
    erased = onetime("erase", "010-2345-6789", *url).output

    assert ("kim" in shown, "Refused requests" in shown) == (True, True)
    assert f"DELETE /v1/admin{path}" in erased
    assert "Refused requests" not in onetime("lookup", PHONE, *url).output
