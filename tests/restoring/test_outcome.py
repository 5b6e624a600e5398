"""What a restore ends, what it brings back, and what it applies again."""

import json
import re

import pytest

from onetime.core.clock import DAY, HOUR, moment
from onetime.storage.writes import to_wire
from onetime_tools import project
from onetime_tools.command.restoring import restore, short_lived
from onetime_tools.local import wire
from tests.accounts.test_moved_numbers import prove_it_on_another_account
from tests.restoring.conftest import LEE, answering, mark, restored, resume, status_of, table_of
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, US_PHONE, codes_in

pytestmark = pytest.mark.stack(PasskeyOrigins="http://localhost:8080")


def test_nothing_that_was_used_since_works_again_and_the_rest_does(app):
    app.account()
    lee = app.account(**LEE)
    session, (coupon, unused) = app.log_in(), app.coupons(2)
    sent, proof = app.send(US_PHONE), app.proof("proved@example.com")
    app.link("team@example.com")
    link, code = app.token("team@example.com"), app.code(US_PHONE)
    to = mark(app)
    consume = {"proof": proof, "purpose": "verify"}
    uses = [
        lambda: app.check(sent, code),
        lambda: app.confirm(link),
        lambda: app.refresh(session),
        lambda: app.admin("POST", "/proofs/consume", consume),
        lambda: app.redeem(coupon, f"user-{app.stack.clock.now()}"),
        lambda: app.log_in(login="lee"),
    ]
    assert [use().status for use in uses] == [200, 200, 200, 200, 201, 200]
    app.admin("PATCH", lee, {"status": "SUSPENDED"})
    app.drain()
    heard, mailed = len(app.events()), len(app.messages())

    result = restored(app, to)

    assert app.redeem(unused).outcome == "CODE_INVALID"
    resume(app)
    assert [use().status >= 400 for use in uses] == [True] * 6
    assert app.me(session).status == 401
    assert (len(app.events()), len(app.messages())) == (heard + 1, mailed)
    assert app.events("stack.restored")[0]["table"] == table_of(app) == result["table"]
    assert (app.me(app.log_in()).status, app.redeem(unused).status) == (200, 201)
    assert (app.check(app.send(US_PHONE)).status, app.totals()) == (200, (2, 2))
    assert result["paused"] == ["spring"]
    assert result["changes"]["suspended"] == {"accounts suspended": [lee.rpartition("/")[2]]}
    assert list(result["changes"]["spent"]) == ["redemptions granted in spring"]


def test_what_was_live_has_ended_even_if_nothing_is_applied_again(app):
    app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.post("/v1/recovery/email", {"login": "kim"})
    reset, temporary = app.token(), app.code()
    offer = app.admin("POST", "/authenticators", {"subject": "u", "label": "u"})
    sent = app.send(US_PHONE)
    app.check(sent, key="once")
    app.drain()
    app.faults["email"] = "timeout"  # Its job stays, to be tried again.
    app.link("waiting@example.com")
    to, mailed = mark(app), len(app.messages())

    kinds = [word for kind in restore.Kind for word in ("--decline", kind)]
    result = restored(app, to, *kinds)

    assert app.log_in(temporary).status == 401
    assert app.confirm(reset, password=NEW_PASSWORD).outcome == "LINK_INVALID"
    assert app.check(sent, key="once").status >= 400
    checked = app.admin("POST", "/authenticators/check", {"subject": "u", "code": app.totp(offer)})
    assert (checked.status, app.log_in().status) == (404, 200)
    app.advance(600)
    app.drain()
    assert (result["messages_dropped"], len(app.messages())) == (1, mailed)


def test_replaced_ways_in_stay_replaced_and_settings_go_back(app):
    path = app.account(claims={"role": "reader"})
    session = app.log_in()
    lost_phone = app.add_passkey(session)
    to = mark(app)
    app.admin("POST", "/passkeys/remove", {"account_id": path.rpartition("/")[2]})
    session = app.me(
        app.log_in(), "/password", current_password=PASSWORD, new_password=NEW_PASSWORD
    )
    new_phone = app.add_passkey(session)
    enrolment, _ = app.add_authenticator(session, password=NEW_PASSWORD)
    app.admin("PATCH", path, {"email": "new@example.com", "claims": {"role": "admin"}})

    result = restored(app, to)

    assert (
        app.log_in(NEW_PASSWORD).outcome == app.log_in(login="kim").outcome == "INVALID_CREDENTIALS"
    )
    assert app.log_in(NEW_PASSWORD, "new@example.com").outcome == "CODE_REQUIRED"
    assert app.log_in(NEW_PASSWORD, "kim", code=app.totp(enrolment)).status == 200
    assert [app.log_in_by_passkey(d).status for d in (lost_phone, new_phone)] == [401, 200]
    assert app.admin("GET", path)["claims"] == {"role": "reader"}
    assert app.admin("POST", "/accounts", {"email": EMAIL}).status == 201
    assert (len(result["changes"]["replaced"]), len(result["lost"])) == (4, 1)


def test_a_backup_code_stays_used_and_a_subjects_factors_stay_removed(app):
    app.account()
    _, (used, unused, *_) = app.add_authenticator(app.log_in())
    enrolment = app.admin("POST", "/authenticators", {"subject": "u", "label": "u"})
    app.admin("POST", "/authenticators/check", {"subject": "u", "code": app.totp(enrolment)})
    removed, kept = app.add_subjects_passkey("u"), app.add_subjects_passkey("v")
    to = mark(app)
    assert app.log_in(code=used).status == 200
    for factor in ("authenticators", "passkeys"):
        app.admin("POST", f"/{factor}/remove", {"subject": "u"})

    restored(app, to)
    app.advance(60)

    def check(device):
        return app.admin("POST", "/passkeys/check", {"credential": app.passkey_answer(device)})

    assert [app.log_in(code=code).status == 200 for code in (used, unused)] == [False, True]
    code = {"subject": "u", "code": app.totp(enrolment)}
    assert app.admin("POST", "/authenticators/check", code).status == 404
    assert [check(device).status for device in (removed, kept)] == [401, 200]


def test_an_erased_person_does_not_come_back_nor_by_their_file(app):
    path = app.account()
    app.add_passkey(app.log_in()), app.link(EMAIL), app.send(PHONE)
    to = mark(app)
    app.admin("DELETE", app.account(**LEE, imported="once"))
    app.admin("DELETE", path)
    for address in (EMAIL, PHONE):
        app.admin("POST", "/erasures", {"to": address})

    restored(app, to)

    assert not re.search(f'{EMAIL}|{PHONE[1:]}|passkey#|"login#', json.dumps(app.stack.items()))
    again = app.admin("POST", "/accounts", {"username": "lee", "imported": "once"})
    assert (again.outcome, app.listed("/accounts")) == ("ALREADY_IMPORTED", [])


def test_an_operator_brings_deleted_accounts_back_and_keeps_the_rest(app):
    app.account()
    lee, (coupon,) = app.account(**LEE), app.coupons()
    to = mark(app)
    app.admin("DELETE", lee), app.redeem(coupon)

    run = answering(to, ["y", "n", "y", "y"])

    assert run.exit_code == 0, run.output
    for said in ("accounts deleted (1)", "Apply again what was erased?", "redeem resume spring"):
        assert said in run.output
    resume(app)
    assert (app.log_in(login="lee").status, app.redeem(coupon, "other").status) == (200, 400)


def test_logins_that_changed_hands_lead_to_one_account_each(app):
    kim, lee = app.account(), app.account(**LEE)
    gone = app.account(username="gone", email="gone@example.com", phone=None)
    heir = app.account(username="heir", email="heir@example.com", phone=None)
    to = mark(app)
    app.admin("DELETE", gone)
    for path, email in [
        (kim, "x@example.com"),
        (lee, EMAIL),
        (kim, LEE["email"]),
        (heir, "gone@example.com"),
    ]:
        assert app.admin("PATCH", path, {"email": email}).status == 200

    result = restored(app, to, "--decline", "erased")

    logins = EMAIL, LEE["email"], "gone@example.com"
    assert [app.me(app.log_in(login=each))["username"] for each in logins] == ["lee", "kim", "gone"]
    assert result["suspended_for_a_login"] == [heir.rpartition("/")[2]]
    assert status_of(app, heir) == "SUSPENDED"


def test_the_ledger_of_redeem_codes_is_as_it_was_left(app):
    committed, cancelled, refunded, revoked, still_held = app.coupons(5)
    (shared,) = app.coupons(name="shared", max_uses=2, max_per_subject=1)
    first, second, granted = app.hold(committed), app.hold(cancelled), app.redeem(refunded)
    to = mark(app)
    app.commit(first), app.cancel(second), app.release(granted), app.revoke(revoked)
    app.hold(still_held), app.redeem(shared, "a")
    before = app.checkout_totals()

    restored(app, to)
    resume(app), resume(app, "shared")

    assert app.checkout_totals() == before == {"held": 1, "redeemed": 1, "released": 1}
    codes = committed, cancelled, refunded, revoked, still_held
    assert [app.redeem(c, "other").status == 201 for c in codes] == [
        False,
        True,
        True,
        False,
        False,
    ]
    assert [app.redeem(shared, s).status == 201 for s in "abc"] == [False, True, False]
    app.advance(HOUR)
    app.drain()
    assert app.redeem(still_held, "other").status == 201


def test_a_code_that_was_issued_and_used_since_is_not_issued_again(app):
    app.campaign("numbered", method="ff1")
    to = mark(app)
    handed_out = codes_in(app.issue(3, "numbered"))
    app.campaign(method="chosen", min_guess_odds=1000)
    app.choose("QX7K2M9TZP4R", "B3WN8VJ5HDLC")
    app.redeem("QX7K2M9TZP4R")

    result = restored(app, to)

    assert set(handed_out).isdisjoint(codes_in(app.issue(3, "numbered")))
    assert [app.choose(c).outcome for c in ("QX7K2M9TZP4R", "B3WN8VJ5HDLC")] == ["CODE_TAKEN", 201]
    assert result["paused"] == ["numbered", "spring"]


@pytest.mark.stack(SmsPerHour="5")
def test_a_block_and_a_spent_budget_still_hold(app):
    to = mark(app)
    app.block("US")
    for number in range(5):
        app.send(f"+8210{number}3456789", bearer="local-admin-key", trusted=True)

    restored(app, to)

    assert app.send(US_PHONE).outcome == "DESTINATION_NOT_ALLOWED"
    assert app.send()["reason"] == "budget"


@pytest.mark.parametrize("uses", [1, 2])
def test_a_code_that_was_revoked_and_issued_again_is_where_it_was_left(app, uses):
    moved, used, was_revoked = "QX7K2M9TZP4R", "B3WN8VJ5HDLC", "F6YS4GA9EKT2"
    for name in ("spring", "summer"):
        app.campaign(name, method="chosen", min_guess_odds=1000, max_uses=uses)
    app.choose(moved, used, was_revoked), app.revoke(was_revoked)
    refunded = app.redeem(used)
    to = mark(app)
    app.release(refunded), app.revoke(moved), app.revoke(used)
    assert app.choose(moved, used, was_revoked, campaign="summer").status == 201
    for subject in range(uses):
        app.redeem(used, str(subject)), app.redeem(was_revoked, str(subject))

    restored(app, to)
    resume(app), resume(app, "summer")

    assert app.redeem(moved, "new")["campaign"] == "summer"
    assert [app.redeem(code, "new").status for code in (used, was_revoked)] == [400, 400]
    assert app.choose(was_revoked).outcome == "CODE_TAKEN"
    assert (app.totals()[0], app.totals("summer")[0]) == (0, 3)


def test_a_pause_a_lifted_block_and_a_withdrawn_address_are_listed(app):
    path, block = app.account(), app.block("US")
    app.me(app.log_in(), "/email", password=PASSWORD, email="typo@example.com")
    app.campaign(method="ff1")
    to = mark(app)
    handed_out = codes_in(app.issue(3))
    app.admin("PATCH", "/campaigns/spring", {"paused": True})
    app.admin("DELETE", f"/blocks/{block['id']}")
    app.admin("PATCH", path, {"pending_email": None})

    result = restored(app, to, "--decline", "spent")

    assert (result["paused"], result["changes"]["suspended"]) == (
        [],
        {"campaigns paused": ["spring"]},
    )
    assert result["lost"]["liftings of blocks"] == [block["id"]]
    assert "typo@example.com" not in json.dumps(app.stack.items())
    assert set(handed_out).isdisjoint(codes_in(app.issue(3)))


def test_a_surge_and_a_campaign_that_were_ended_since_stay_ended(app):
    (code,) = app.coupons(1)
    app.admin("POST", "/surge", {"factor": 20, "seconds": 24 * HOUR})
    to = mark(app)
    app.admin("DELETE", "/surge")
    soon = moment(app.stack.clock.now() + 2).isoformat()
    app.admin("PATCH", "/campaigns/spring", {"expires_at": soon})
    app.advance(10)

    result = restored(app, to)

    resume(app)
    assert result["changes"]["suspended"] == {"campaigns shortened or put off": ["spring"]}
    assert (app.listed("/blocks"), app.redeem(code).outcome) == ([], "CODE_INVALID")


def test_a_campaign_that_was_put_off_past_its_earlier_end_runs_on_its_new_days(app):
    def day(number):
        return moment(now + number * 24 * HOUR).isoformat()

    now, (code,) = app.stack.clock.now(), app.coupons(1)
    app.admin("PATCH", "/campaigns/spring", {"expires_at": day(5)})
    to = mark(app)
    app.admin("PATCH", "/campaigns/spring", {"starts_at": day(10), "expires_at": day(20)})

    restored(app, to)

    resume(app)
    assert app.redeem(code).status == 400
    app.advance(11 * 24 * HOUR)
    assert app.redeem(code).status == 201


@pytest.mark.parametrize(
    ("earlier", "later", "kept"),
    [((1, 5), (2, 300), (2, 5)), ((10, 20), (1, 19), (10, 19))],
    ids=["put off and extended", "shortened and opened early"],
)
def test_only_what_narrows_a_campaigns_days_is_applied_again(app, earlier, later, kept):
    def dates(days):
        start, end = (f"{moment(now + day * 24 * HOUR):%Y-%m-%dT%H:%M:%SZ}" for day in days)
        return {"starts_at": start, "expires_at": end}

    now = int(app.stack.clock.now())
    app.coupons(1)
    app.admin("PATCH", "/campaigns/spring", dates(earlier))
    to = mark(app)
    app.admin("PATCH", "/campaigns/spring", dates(later))

    result = restored(app, to)

    assert app.admin("GET", "/campaigns/spring").json.items() >= dates(kept).items()
    assert result["lost"] == {"extensions of campaigns": ["spring"]}


def test_a_number_that_had_just_moved_on_is_still_taken_from_its_earlier_holder(app):
    path = app.account()
    app.advance(184 * DAY)
    prove_it_on_another_account(app)
    app.advance(5)
    to = ["--to", moment(app.stack.clock.now() - 2).isoformat(), "--url", app.stack.url]

    restored(app, to)
    app.drain()

    assert app.admin("GET", path).json.get("phone") is None


def test_a_damaged_item_is_named_and_its_earlier_self_comes_back(app):
    path = app.account()
    to, pk = mark(app), "account#" + path.rpartition("/")[2]
    wire.client("dynamodb").put_item(TableName=table_of(app), Item=to_wire({"pk": pk, "sk": "-"}))

    assert restored(app, to)["lost"] == {"changes to items that are damaged now": [pk]}
    assert app.log_in().status == 200


def test_every_kind_of_item_has_been_thought_of():
    """A new kind either ends in a restore, is compared, or is listed here as safe to take back."""
    as_it_was = """login# passkey# subject# list#accounts list#holders# list#campaigns list#uses#
        batch# spare# lost# held# count# counted# event# proof# replay# limit# range# source#
        shortages migration backfill format# root-check restore#""".split()  # noqa: SIM905
    manual = (project.ROOT / "docs/stored-format.md").read_text()
    rows = manual.partition("## Items")[2].partition("## Keys")[0].split("\n|")[3:]
    keys = [key for row in rows for key in re.findall(r"`([a-z].*?)`", row.partition("|")[0])]

    known = (*as_it_was, *short_lived.ENDED, *restore.COMPARISONS)
    assert (len(keys) > 45, [key for key in keys if not key.startswith(known)]) == (True, [])
