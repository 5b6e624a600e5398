"""Running campaigns from the command, and adding a team's own codes."""

import random

import pytest

from onetime_tools.command.files import batches
from tests.support.app import codes_in
from tests.support.command import onetime


@pytest.fixture
def redeem(served):
    return lambda *arguments: onetime("redeem", *arguments, "--url", served.stack.url)


def test_a_campaign_is_scheduled_listed_paused_extended_and_revoked_from(served, redeem):
    seoul = ["--timezone", "Asia/Seoul"]
    assert "no campaign" in redeem("list").output
    terms = ["--benefit", "1", "--size", 5, "--expires-at", "2090-06-01", *seoul]

    created = redeem("create", "spring", *terms, "--starts-at", "2090-05-01", "--json").json
    (code,) = codes_in(served.issue())

    assert (created["starts_at"], created["alphabet"]) == ("2090-04-30T15:00:00Z", "unambiguous")
    assert redeem("list", *seoul).output.splitlines()[1].split() == [
        *("spring", "scheduled", "1", "0", "0", "0"),
        "2090-06-02T00:00:00+09:00",
    ]
    moved = redeem(
        "extend", "spring", "--starts-at", "2020-01-01", "--expires-at", "2091-01-31", *seoul
    )
    assert "Codes stop working at 2091-02-01T00:00:00+09:00" in moved.output
    assert redeem("pause", "spring", "--timezone", "Seoul").status == 1
    assert served.preview(code).status == 200
    assert redeem("pause", "spring", "--json").json["paused"] is True
    assert served.preview(code).status == 400
    redeem("resume", "spring")
    assert redeem("list", "--json").json == [redeem("show", "spring", "--json").json]
    assert served.redeem(code).status == 201
    assert redeem("revoke", code.lower(), "--json").json == {"campaign": "spring", "uses": 1}
    assert "user-1" in onetime("lookup", "--redeem-code", code, "--url", served.stack.url).output


def test_a_shared_code_is_added_by_name(served, redeem):
    served.campaign(method="chosen", max_uses=100)

    assert redeem("issue", "spring", "--code", "Welcome10", "--json").json["issued"] == 1

    assert served.redeem("WELCOME10").status == 201
    again = redeem("issue", "spring", "--code", "NEW1", "--code", "WELCOME10", "--json").json
    assert (again["issued"], again["had_already"], served.totals()) == (1, 1, (2, 1))


def test_a_revoked_code_comes_back_when_typed_but_not_when_its_file_is_run_again(
    served, redeem, tmp_path
):
    served.campaign(method="chosen", max_uses=9)
    path = tmp_path / "codes.csv"
    path.write_text("code\nLEAKED\n")
    redeem("issue", "spring", "--codes", path)
    served.revoke("LEAKED")
    path.write_text("code\nLEAKED\nFRESH\n")

    assert redeem("issue", "spring", "--codes", path, "--json").json["had_already"] == 1
    assert served.preview("LEAKED").status == 400
    for _ in range(2):
        redeem("issue", "spring", "--code", "LEAKED")
        assert served.preview("LEAKED").status == 200
        served.revoke("LEAKED")


def test_a_list_from_another_system_is_added_with_its_bindings(served, redeem, tmp_path):
    served.campaign(method="chosen", bound=True)
    path = tmp_path / "old.csv"
    path.write_text("Coupon Code;Customer ID;Note\r\nab-12;u1;x\r\n'0034;u2;y\r\n", "utf-16")

    report = redeem("issue", "spring", "--codes", path, "--json").json

    assert (report["issued"], report["ignored_columns"]) == (2, ["Note"])
    tries = [("AB12", "u2"), ("AB12", "u1"), ("0034", "u2")]
    assert [served.redeem(*attempt).status for attempt in tries] == [400, 201, 201]


def test_a_list_that_stops_at_a_taken_code_goes_on_without_it(
    served, redeem, tmp_path, monkeypatch
):
    monkeypatch.setattr(batches, "BATCH_LIMIT", 2)
    codes = [f"{random.Random(number).getrandbits(64):016X}" for number in range(5)]
    for name in ("spring", "other"):
        served.campaign(name, method="chosen")
    served.choose(codes[3], campaign="other")
    path = tmp_path / "codes.csv"

    path.write_text("\n".join(["code", *codes]))
    stopped = redeem("issue", "spring", "--codes", path)
    path.write_text("\n".join(["code", *codes[:3], codes[4]]))

    assert f"Taken: {codes[3]}. That is of one batch; the first 2 codes" in stopped.output
    assert redeem("issue", "spring", "--codes", path).status == 0
    assert served.totals() == (4, 0)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["code", "GOODCODE77", "abc"], "Row 3: a code has 4 to 32"),
        (["code", "GOODCODE77", "good-code-77"], "Row 3: row 2 has the same code"),
        (["code", "GOODCODE77", "1.23457E+11"], "Row 3: code '1.23457E+11': the spreadsheet"),
        (["code", "GOODCODE77", "Total"], "footer"),
        (["code", "GOODCODE77", "Total 2"], "Row 3: it has a space"),
        (["Coupon,Serial", "Spring sale,QW7PQ2MXW9B4"], "Row 2: it has a space"),
        (["code,user_id", "GOODCODE77,u1"], "not bound"),
        (["GOODCODE77", "GOODCODE78"], "no header row"),
        (["code"], "There are 0 codes"),
        (["code", *(f"GIFT{number:08}" for number in range(20))], "TOO_GUESSABLE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_issues_nothing(served, redeem, tmp_path, monkeypatch, lines, cause):
    monkeypatch.setattr(batches, "BATCH_LIMIT", 1)
    served.campaign(method="chosen")
    path = tmp_path / "codes.csv"
    path.write_text("\n".join(lines))

    refused = redeem("issue", "spring", "--codes", path)

    assert (refused.status, cause in refused.output, served.totals()) == (1, True, (0, 0))
