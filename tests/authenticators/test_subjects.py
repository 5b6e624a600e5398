"""Authenticators for a team's own users. Accounts share the judge that these tests go through."""

import base64
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

import pyotp
import pytest

from onetime.authenticators import judge
from tests.support.app import START, at_once, outcomes
from tests.support.calls import SAVE_AUTHENTICATOR
from tests.support.faults import after, fault
from tests.support.keys import store_keys

WRONG = "12345"


def add(app, subject="user-1", label="kim", **options):
    return app.admin("POST", "/authenticators", {"subject": subject, "label": label}, **options)


def check(app, code, subject="user-1", **options):
    return app.admin("POST", "/authenticators/check", {"subject": subject, "code": code}, **options)


def remove(app, **whose):
    return app.admin("POST", "/authenticators/remove", whose)


@pytest.fixture
def enrolled(app):
    enrolment = add(app)
    backups = check(app, app.totp(enrolment))["backup_codes"]
    app.advance(90)
    return enrolment, backups


@pytest.mark.parametrize(
    ("moment", "eight_digits"),
    [
        (59, "94287082"),
        (1111111109, "07081804"),
        (1111111111, "14050471"),
        (1234567890, "89005924"),
        (2000000000, "69279037"),
        (20000000000, "65353130"),
    ],
)
def test_rfc_6238s_vectors_for_sha_1(app, monkeypatch, moment, eight_digits):
    secret = base64.b32encode(b"12345678901234567890").decode()
    monkeypatch.setattr(judge, "secret_of", lambda *_: secret)
    app.advance(moment - START)
    add(app)

    assert check(app, eight_digits[2:]).status == 200


@pytest.mark.stack(AppName="Kim & Co: 가게")
@pytest.mark.parametrize("label", ["kim@example.com", "김 민수", "a:b", "<b>&?#%", "😀" * 100])
def test_an_app_enrols_from_the_uri_whatever_the_names(app, label):
    enrolment = add(app, label=label)

    link = urlsplit(enrolment["uri"])

    assert unquote(link.path) == f"/Kim & Co  가게:{label.replace(':', ' ')}"
    assert dict(parse_qsl(link.query)) == {
        "secret": enrolment["secret"],
        "issuer": "Kim & Co  가게",
    }
    assert len(base64.b32decode(enrolment["secret"])) == 20
    assert ElementTree.fromstring(enrolment["qr_svg"]).tag == "{http://www.w3.org/2000/svg}svg"


def test_only_the_first_right_code_shows_the_backup_codes(app):
    enrolment = add(app)
    assert (check(app, WRONG).outcome, app.events()) == ("WRONG_CODE", [])

    first = check(app, pyotp.parse_uri(enrolment["uri"]).generate_otp(START // 30))
    second = check(app, app.totp(enrolment, 1))

    assert len(set(first["backup_codes"])) == 10
    assert {len(code.replace("-", "")) * 5 for code in first["backup_codes"]} == {80}
    assert second.json == {"backup_codes_left": 10}
    assert [(e["subject"], e["change"]) for e in app.events()] == [("user-1", "added")]


def test_a_code_is_good_one_step_either_way_and_once(app, enrolled):
    codes = {step: app.totp(enrolled[0], step) for step in (-2, 2, 1, -1, 0)}

    assert [check(app, code).outcome for code in codes.values()] == [
        *["WRONG_CODE"] * 2,
        *[200] * 3,
    ]
    assert {check(app, codes[step]).outcome for step in (-1, 0, 1)} == {"ALREADY_USED"}


def test_codes_are_read_as_people_type_them(app, enrolled):
    code, backup = app.totp(enrolled[0]), enrolled[1][0]

    typed = [f"{code[:3]} {code[3:]}", backup.lower().replace("-", " ").replace("0", "o")]

    assert [check(app, text)["backup_codes_left"] for text in typed] == [10, 9]
    assert check(app, "코드").outcome == "WRONG_CODE"


@pytest.mark.race
@pytest.mark.parametrize("backup", [False, True])
def test_fifty_simultaneous_uses_of_one_code_have_one_winner(app, enrolled, backup):
    code = enrolled[1][0] if backup else app.totp(enrolled[0])

    assert outcomes(at_once(50, lambda _: check(app, code))) == {200: 1, "ALREADY_USED": 49}
    assert check(app, app.totp(enrolled[0], 1)).status == 200


@pytest.mark.race
def test_fifty_simultaneous_wrong_codes_are_judged_five_times(app, enrolled):
    replies = at_once(50, lambda _: check(app, WRONG))

    assert outcomes(replies) == {"WRONG_CODE": 5, "RATE_LIMITED": 45}
    assert [(e["subject"], e["wait"]) for e in app.events("authenticator.guessed")] == [
        ("user-1", 900)
    ]


def test_a_right_code_that_misses_overtake_is_not_judged(app, enrolled):
    guessing = after(lambda: [check(app, WRONG) for _ in range(5)])

    with fault(app, SAVE_AUTHENTICATOR, guessing, once=True):
        assert check(app, app.totp(enrolled[0])).outcome == "RATE_LIMITED"


def test_five_misses_mean_a_short_wait_and_ten_a_long_one_but_backup_codes_work(app, enrolled):
    enrolment, backups = enrolled

    assert [check(app, WRONG)["attempts_left"] for _ in range(5)] == [4, 3, 2, 1, 0]
    app.advance(899)
    assert check(app, app.totp(enrolment))["retry_after"] == 1
    assert [check(app, backups[0]).outcome for _ in range(2)] == [200, "ALREADY_USED"]
    app.advance(1)
    assert check(app, app.totp(enrolment)).status == 200  # Which wipes no miss.
    assert [check(app, WRONG).status for _ in range(6)] == [400] * 5 + [429]

    found = app.admin("POST", "/lookup", {"subject": "user-1"})["authenticator"]
    assert (found["misses"], found["wait"], found["backup_codes_left"]) == (10, 86400 - 900, 9)
    app.advance(86400 - 901)
    assert check(app, app.totp(enrolment)).status == 429
    app.advance(1)
    assert check(app, app.totp(enrolment)).status == 200


def test_a_retry_is_the_same_success_for_five_minutes(app):
    enrolment = add(app, key="add")
    assert add(app, key="add").json == enrolment.json
    code = app.totp(enrolment)
    first = check(app, code, key="k")

    assert check(app, code, key="other").outcome == "ALREADY_USED"
    assert check(app, WRONG, key="k").outcome == "WRONG_CODE"
    app.advance(299)
    assert check(app, code, key="k").json == first.json
    app.advance(1)
    assert check(app, code, key="k").outcome == "WRONG_CODE"


@pytest.mark.parametrize(("scanned", "outcome"), [(0, 200), (1, "WRONG_CODE"), (2, 200), (5, 200)])
def test_after_reloads_the_first_secret_and_the_latest_four_confirm(app, scanned, outcome):
    shown = [add(app) for _ in range(6)]

    assert check(app, app.totp(shown[scanned])).outcome == outcome


def test_a_set_up_that_someone_else_began_gives_them_nothing_of_the_owners(app):
    thiefs, owners = add(app), add(app)

    assert check(app, app.totp(owners)).status == 200
    assert check(app, app.totp(thiefs, 1)).outcome == "WRONG_CODE"
    assert check(app, app.totp(owners, 1)).status == 200


def test_a_reload_does_not_lengthen_the_life_of_an_earlier_secret(app):
    first = add(app)
    app.advance(86399)
    second = add(app)
    app.advance(1)

    assert [check(app, app.totp(shown)).status for shown in (first, second)] == [400, 200]


def test_an_earlier_app_works_until_the_new_one_is_confirmed(app, enrolled):
    old, backups = enrolled
    new = add(app)

    assert "backup_codes" not in check(app, app.totp(old)).json
    assert set(check(app, app.totp(new))["backup_codes"]).isdisjoint(backups)

    assert [check(app, code).status for code in (app.totp(old, 1), backups[0])] == [400, 400]
    assert [event["change"] for event in app.events()] == ["added", "replaced"]


def test_an_app_that_is_not_confirmed_in_a_day_is_forgotten(app):
    enrolment = add(app)
    app.advance(86400)

    assert check(app, app.totp(enrolment)).outcome == "NOT_FOUND"


def test_removing_leaves_nothing_and_can_be_repeated(app, enrolled):
    assert [remove(app, subject="user-1").status for _ in range(2)] == [204, 204]

    assert check(app, enrolled[1][0]).outcome == "NOT_FOUND"
    assert [event["change"] for event in app.events()] == ["added", "removed"]
    assert [item for item in app.stack.items() if item["pk"].startswith("authenticator#")] == []


def test_a_subject_never_names_an_account(app):
    account_id = app.account().rpartition("/")[2]
    _, backups = app.add_authenticator(app.log_in())
    store_keys(app, {"codes": ["codes"], "accounts": ["accounts"]})

    def removing(key, **whose):
        return app.post("/v1/admin/authenticators/remove", whose, bearer=f"otk_{key}").status

    assert check(app, backups[0], account_id).outcome == "NOT_FOUND"
    planted = check(app, app.totp(add(app, account_id)), account_id)["backup_codes"]
    assert app.log_in(code=planted[0]).outcome == "WRONG_CODE"
    assert [removing("codes", subject=account_id), removing("codes", account_id=account_id)] == [
        204,
        403,
    ]
    assert app.log_in().outcome == "CODE_REQUIRED"
    assert [removing("accounts", subject="a"), removing("accounts", account_id=account_id)] == [
        403,
        204,
    ]
    assert app.log_in().status == 200
