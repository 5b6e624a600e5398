"""Every table that an earlier version wrote still opens, whole."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest

from onetime.addresses.address import Address
from onetime.core.building import built
from onetime.core.clock import DAY
from onetime.core.keys import RootKey
from onetime.delivery.history import opt_out_key
from onetime.outbox.webhooks import receivers_secret
from onetime.redeem.ledger import Ledger
from onetime.redeem.state import StoredRedemption
from onetime.storage.table import Table
from onetime.storage.writes import Key, Put, to_wire
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    START,
    claims_in,
    codes_in,
    routed,
    with_code_login,
    with_routes,
)
from tests.support.passkeys import Device

_ITEMS_PER_BATCH = 25


def formats(*numbers):
    return pytest.mark.parametrize("saved_format", numbers)


@pytest.fixture(params=[1, 6, 7])
def saved_format(request):
    return request.param


@pytest.fixture
def held(app, unmigrated):
    """What users hold, once the table has been migrated."""
    saved_at = app.stack.clock.now()
    app.migrate()
    app.advance(
        saved_at - app.stack.clock.now()
    )  # The migration waits, and the saved codes would age.
    return unmigrated


@pytest.fixture
def unmigrated(app, saved_format):
    """Load a saved table and its keys in place of the stack's, and return what its users hold."""
    saved = json.loads(Path(__file__).with_name(f"format-{saved_format}.json").read_text())
    names = app.stack.environment
    app.delete_items("")
    for secret, key in saved["secrets"].items():
        wire.client("secretsmanager").put_secret_value(
            SecretId=names[secret], SecretString=json.dumps({"key": key})
        )
    puts = [{"PutRequest": {"Item": to_wire(item)}} for item in saved["items"]]
    for start in range(0, len(puts), _ITEMS_PER_BATCH):
        batch = {names["TABLE_NAME"]: puts[start : start + _ITEMS_PER_BATCH]}
        wire.client("dynamodb").batch_write_item(RequestItems=batch)
    app.advance(saved["now"] - START)
    app.stack.cold_start()
    return saved["held_by_users"]


def test_codes_and_proofs(app, held):
    assert app.send(EMAIL, key="send-key").json.items() >= held["sent"].items()
    assert (
        app.check(held["sent"], held["older_code"]).json.items()
        >= {"code": "SUPERSEDED", "attempts_left": 3}.items()
    )
    assert app.check(held["sent"], held["code"]).status == 200
    spend = {"proof": held["spent_proof"], "purpose": "verify"}
    assert app.admin("POST", "/proofs/consume", spend).outcome == "ALREADY_USED"
    sends = app.admin("POST", "/lookup", {"to": EMAIL})["recipients"][0]["sends"]
    assert [send["outcome"] for send in sends] == ["delivered"] * 3


def test_links_and_jobs(app, held):
    again = app.link("team@example.com", key="link-key")
    assert again.json == held["team_link"] | {"to": "team@example.com"}
    assert app.link("team@example.com").outcome == "SEND_LIMIT_EXCEEDED"
    assert app.confirm(held["team_token"]).status == 200
    for token in (held["sign_up_token"], held["reset_token"], app.token("queued@example.com")):
        assert app.confirm(token, password=NEW_PASSWORD).status == 200


def test_accounts_sessions_and_counters(app, held):
    session = held["session"]

    assert app.me(session)["email"] == EMAIL
    assert (
        app.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]}).status == 200
    )
    known = app.log_in(PASSWORD, "kim", device_token=session["device_token"])
    assert known["device_token"] == session["device_token"]
    assert app.log_in(held["temporary_password"])["must_change_password"] is True
    assert [app.log_in("a wrong guess", "nobody").status for _ in range(2)] == [401, 429]


@formats(1, 6)
def test_a_session_is_listed_once_it_refreshes_and_claims_no_login_that_it_cannot_know(app, held):
    def listed(session):
        return app.get("/v1/me/sessions", bearer=session["token"])["items"]

    assert listed(held["session"]) == []

    session = app.refresh(held["session"], headers={"User-Agent": "A phone"})

    assert [(s["current"], s["device"]) for s in listed(session)] == [(True, "A phone")]
    assert claims_in(session).keys().isdisjoint({"amr", "auth_time"})
    for _ in range(13):
        app.advance(28 * DAY)
        session = app.refresh(session)
    app.advance(DAY)
    assert (session.status, app.refresh(session).status) == (200, 401)


@pytest.mark.parametrize("by_the_owner", [True, False])
def test_ending_all_sessions_ends_a_saved_one(app, held, by_the_owner):
    own = app.log_in()
    if by_the_owner:
        app.request("DELETE", "/v1/me/sessions", bearer=own["token"])
    else:
        app.admin("DELETE", f"/accounts/{claims_in(own)['sub']}/sessions")

    assert app.me(held["session"]).status == app.refresh(held["session"]).status == 401


@formats(7)
def test_a_brands_code_and_sign_up(app, held):
    held = held["since_format_7"]["brands"]

    made = app.confirm(held["link"], password=PASSWORD)

    assert app.admin("GET", f"/accounts/{made['account_id']}")["brand"] == "partner"
    assert app.check(held["sent"], held["code"])["brand"] == "partner"


@formats(7)
def test_passkeys_and_claims(app, held):
    held = held["since_format_7"]
    accounts, subjects = (Device.restored(*saved) for saved in held["passkeys"])

    session = app.post("/v1/sessions", {"passkey": accounts.use(held["open_challenge"])})

    assert claims_in(session)["claims"] == {"role": "admin"}
    assert app.post("/v1/sessions", {"passkey": held["spent_answer"]}).status == 401
    listed = app.get("/v1/me/sessions", bearer=held["passkeys_session"]["token"])["items"]
    assert [s["device"] for s in listed if s["current"]] == ["A phone"]
    offer = app.me(session, "/passkeys/options", passkey=app.passkey_answer(accounts))
    assert offer["options"]["user"]["id"] == accounts.user_handle
    checked = app.admin("POST", "/passkeys/check", {"credential": app.passkey_answer(subjects)})
    assert app.admin("GET", "/passkeys?subject=user-1042")["items"][0]["id"] == checked["id"]


def test_a_device_token_is_still_of_use_after_a_password_change(app, held):
    app.me(held["session"], "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
    for _ in range(5):
        app.log_in("a wrong guess")

    tokens = None, held["session"]["device_token"]
    assert [app.log_in(NEW_PASSWORD, device_token=token).status for token in tokens] == [429, 200]


def test_a_saved_link_is_displaced_by_a_new_one(app, held):
    app.advance(60)
    app.post("/v1/recovery/email", {"login": "kim"})
    new = app.token()

    tokens = held["reset_token"], new
    assert [app.confirm(token, password=NEW_PASSWORD).status for token in tokens] == [400, 200]


@formats(6, 7)
def test_lanes_and_retries(app, held):
    held = held["since_format_2"]

    by_address = {"channel": "sms", "to": PHONE, "purpose": "payment", "code": "00000"}
    checked = app.post("/v1/codes/check", by_address, bearer=ADMIN_KEY)

    assert checked.outcome == "WRONG_CODE"
    assert app.check(held["backend_sent"], held["backend_code"])["purpose"] == "payment"
    app.advance(5)
    resent = app.send(recipient_token=held["recipient_token"])
    assert resent["verification_id"] == held["token_sent"]["verification_id"]
    assert app.check(resent, held["token_code"]).outcome == "SUPERSEDED"
    again = app.confirm(held["used_link"], password=NEW_PASSWORD, key="k")
    assert again.json == held["confirmation"] | {"account_id": ANY}
    assert app.post("/v1/sessions/refresh", held["used_refresh"], key="k").json == held["refreshed"]
    assert app.log_in(held["used_password"], "lee").status == 401


@formats(6, 7)
def test_blocks_allowances_and_counts(app, held):
    held = held["since_format_3"]

    assert app.admin("GET", "/stats").json == {"today": "2026-03-02"} | held["stats"]
    block, allowance = held["blocks"]["items"]
    items = [{"country": None, "covers": {}} | block, {"country": "KR", "covers": {}} | allowance]
    assert app.admin("GET", "/blocks").json == held["blocks"] | {"items": items}
    assert [app.send(to).outcome for to in ("a@blocked.example.com", "+821077770099")] == [
        "DESTINATION_NOT_ALLOWED",
        "RATE_LIMITED",
    ]
    assert app.check(held["call"], held["call_code"])["channel"] == "voice"
    for block in held["blocks"]["items"]:
        app.admin("DELETE", f"/blocks/{block['id']}")
    assert [app.send(to).status for to in ("a@blocked.example.com", "+821077770099")] == [201, 201]


@formats(6, 7)
def test_bound_codes_and_imports(app, held):
    held = held["since_format_4"]
    check = {
        "channel": "sms",
        "to": held["payer"],
        "purpose": "payment",
        "code": held["payment_code"],
    }
    proof = app.post("/v1/codes/check", check, bearer=ADMIN_KEY)["proof"]
    spend = {"proof": proof, "purpose": "payment", "reference": "order-1"}
    form = {
        "VerificationSid": held["sid"],
        "Code": held["twilio_code"],
        "Amount": "5",
        "Payee": "A",
    }

    assert app.admin("POST", "/proofs/consume", spend)["about"] == "Pay 5 to Acme"
    assert app.twilio("VerificationCheck", **form)["status"] == "approved"
    assert app.confirm(held["returning_link"])["return_url"] == "http://localhost/welcome"
    assert app.log_in("an old password", "moved").status == 200


@formats(6, 7)
def test_holds_and_chosen_codes(app, held):
    held = held["since_format_5"]

    assert app.hold("WELCOME10", "a", order_id="o-1", key="hold-key").json == held["hold"]
    assert app.redeem("WELCOME10", "d").status == 400
    assert [app.commit(held["hold"]).status, app.release(held["grant"]).status] == [200, 200]
    app.advance(600)
    assert app.checkout_totals("shared") == {"held": 0, "redeemed": 1, "released": 1}
    assert app.events("redemption.granted")[-1]["order_id"] == "o-1"
    assert app.redeem("GIFT00000008").status == 201
    assert app.choose("GIFT00000009", campaign="list").outcome == "TOO_GUESSABLE"


@with_code_login
@formats(6, 7)
def test_phone_logins_and_authenticators(app, held):
    held = held["since_format_5"]

    def check(code):
        return app.admin("POST", "/authenticators/check", {"subject": "user-1", "code": code})

    assert check(app.totp(held["subjects"])).outcome == "ALREADY_USED"
    assert (check("12345")["attempts_left"], check(app.totp(held["subjects"], 1)).status) == (
        3,
        200,
    )
    assert app.me(held["session"])["phone_login"] is True
    codes = [None, app.totp(held, 1), held["backup_codes"][9]]
    assert [app.log_in_by_code(held["phone"], code=code).status for code in codes] == [
        401,
        200,
        200,
    ]


def test_a_named_key_of_format_6(app):
    digest = "4d2240e157a4cea83c4e3dce78ac5dff337eebc320533053b422aa9185346c0e"
    saved = {"keys": {"desk": {"digest": digest, "scopes": ["support"], "created_at": START}}}
    wire.client("secretsmanager").put_secret_value(
        SecretId=app.stack.environment["API_KEYS_SECRET"], SecretString=json.dumps(saved)
    )

    assert app.get("/v1/admin/status", bearer="otk_" + "0" * 64).status == 200


def test_a_receivers_secret_of_format_6():
    assert receivers_secret("a key") == "whsec_L5tuAydIpxzf5yx9SHbE4/QzVUEmVUi/AHZlJ/JHWq0="


def test_campaigns_and_redeem_codes(app, held):
    used, unused, _ = held["ff1_codes"]

    assert codes_in(app.issue(3, key="batch-key")) == held["ff1_codes"]
    bound = app.issue(campaign="bound", bindings=[{"subject": "owner"}], key="bound-key")
    assert codes_in(bound) == [held["bound_code"]]
    assert app.redeem(used, key="redeem-key").json == held["redemption"] | {"status": "granted"}
    assert [app.redeem(unused, subject).status for subject in ("user-1", "user-2")] == [400, 201]
    assert app.redeem(held["bound_code"], "owner").status == 201
    assert app.totals() == (3, 2)
    assert app.campaign("more", size=1177)["length"] == 7


def test_campaigns_and_redemptions_are_listed_previewed_and_extended(app, held):
    used, unused, _ = held["ff1_codes"]

    found = app.admin("POST", "/lookup", {"redeem_code": used})["redeem_code"]

    assert {campaign["id"] for campaign in app.listed("/campaigns")} >= {"bound", "spring"}
    assert [(r["redemption_id"], r["status"]) for r in found["redemptions"]] == [
        (held["redemption"]["redemption_id"], "granted")
    ]
    previews = [app.preview(used), app.preview(used, "b"), app.preview(unused, "b")]
    assert [reply.outcome for reply in previews] == ["ALREADY_REDEEMED", "CODE_INVALID", 200]
    extension = {"expires_at": "2100-01-01T00:00:00Z"}
    assert app.admin("PATCH", "/campaigns/spring", extension).status == 200
    app.advance(73 * 365 * 86400)
    assert app.redeem(unused, "b").status == 201


@formats(1)
@pytest.mark.parametrize("event_is_kept", [True, False])
def test_a_redemption_of_format_1_can_be_released(app, unmigrated, event_is_kept):
    used, redemption = unmigrated["ff1_codes"][0], unmigrated["redemption"]
    app.drain()
    if not event_is_kept:
        app.delete_items(f"event#{redemption['redemption_id']}")
    app.migrate()
    if not event_is_kept:
        assert "send its `subject`" in app.release(redemption)["detail"]
        assert app.release(redemption, subject="another").status == 404

    assert app.release(redemption, **({} if event_is_kept else {"subject": "user-1"})).status == 200

    assert app.release(redemption)["status"] == "released"
    assert app.redeem(used, key="redeem-key").json == redemption | {"status": "released"}
    assert [event["subject"] for event in app.events("redemption.released")] == ["user-1"]
    app.advance(1)
    assert [app.redeem(used, subject).status for subject in ("user-1", "b")] == [201, 400]
    found = app.admin("POST", "/lookup", {"redeem_code": used})["redeem_code"]
    assert [r["status"] for r in found["redemptions"]] == ["granted", "released"]
    assert app.checkout_totals() == {"held": 0, "redeemed": 1, "released": 1}


@formats(1)
def test_a_shared_code_of_format_1_keeps_its_count_of_uses(app, held):
    used = held["ff1_codes"][0]
    wire.client("dynamodb").update_item(
        TableName=app.stack.environment["TABLE_NAME"],
        Key=to_wire({"pk": "campaign#spring", "sk": "-"}),
        UpdateExpression="SET max_uses = :three",
        ExpressionAttributeValues=to_wire({":three": 3}),
    )

    assert [app.redeem(used, subject).status for subject in "abc"] == [201, 201, 400]
    app.release(held["redemption"])
    assert [app.redeem(used, subject).status for subject in "cd"] == [201, 400]


def test_accounts_are_listed_and_addresses_erased(app, held):
    addresses = ["team@example.com", "new@example.com", "queued@example.com", "spent@example.com"]

    for address in addresses:
        app.admin("POST", "/erasures", {"to": address})

    assert [address for address in addresses if address in json.dumps(app.stack.items())] == []
    assert "kim" in [account["username"] for account in app.listed("/accounts")]
    assert app.admin("POST", "/lookup", {"to": PHONE})["accounts"][0]["username"] == "kim"


@formats(6, 7)
def test_commits_and_links_that_replace_a_password(app, held):
    held = held["since_format_6"]

    found = app.admin("POST", "/lookup", {"redeem_code": held["code"]})["redeem_code"]

    assert found["redemptions"][0]["committed_at"] == "2026-03-02T14:20:05Z"
    assert app.confirm(held["link"]).outcome == "PASSWORD_REQUIRED"
    assert app.confirm(held["link"], password=PASSWORD).status == 200


@with_routes
@formats(7)
def test_a_report_still_finds_its_message_and_a_status_token_its_report(app, held):
    held = held["since_format_7"]
    assert app.status(held)["failed"] is False

    app.stack.invoke(*held["report"])

    assert app.status(held)["failed"] is True


@routed(sms="twilio aws")
@formats(6)
def test_an_opt_out_that_was_noted_for_one_provider(app, held):
    note = {"provider": "aws", "ttl": app.stack.clock.now() + 60}
    to = Address.phone("+821061230000")
    built(Table).put(Put(opt_out_key(to.id(built(RootKey))), note))

    app.send(to.value)

    assert [message["provider"] for message in app.messages(to.value)] == ["aws"]


@pytest.mark.stack("[limits.messages_per_source]\nlimit = 100")
@formats(7)
def test_each_devices_token_and_a_sources_allowance(app, held):
    held = held["since_format_7"]

    for token in held["tokens"]:
        app.advance(5)
        assert app.send(held["phone"], recipient_token=token).status == 201

    assert [line["lane"] for line in app.logged("challenge_sent")] == ["token"] * 2
    there = [app.send(f"+8210{9900 + number}0000", ip=held["source"]) for number in range(58)]
    assert [reply.status for reply in there] == [201] * 57 + [429]  # Three of its 60 had gone.


@formats(6)
def test_a_recipient_token_of_format_6_keeps_its_count_of_sends(app, held):
    token = held["since_format_2"]["recipient_token"]

    for _ in range(6):
        app.advance(600)
        app.send(recipient_token=token)

    assert [line["lane"] for line in app.logged("challenge_sent")] == ["token"] * 5 + ["public"]


@formats(7)
def test_an_imported_account_and_a_code_with_its_own_limit(app, held):
    code = app.totp({"uri": held["since_format_7"]["imported_app"]})
    assert app.me(app.log_in(login="arrived", code=code))["account_id"] == "old|1"

    app.admin("DELETE", "/accounts/old|1")
    again = app.admin("POST", "/accounts", {"username": "arrived", "imported": "once"})
    assert again.outcome == "ALREADY_IMPORTED"
    assert [app.redeem("frühling_24", subject).status for subject in "ab"] == [201, 400]


@formats(7)
def test_a_notices_link_takes_its_account_back(app, held):
    held = held["since_format_7"]

    assert app.confirm(held["take_back_link"], password=NEW_PASSWORD).status == 200

    assert app.admin("GET", held["stolen"])["email"] == held["settled_email"]


@formats(6)
def test_a_number_that_a_session_set_in_format_6_is_still_provisional(app, held):
    (kim,) = (item for item in app.stack.items() if item.get("username") == "kim")
    item, table = kim | {"phone_set_at": START}, app.stack.environment["TABLE_NAME"]
    wire.client("dynamodb").put_item(TableName=table, Item=to_wire(item))

    assert app.confirm(held["reset_token"], password=NEW_PASSWORD).status == 200

    assert app.admin("GET", f"/accounts/{kim['id']}")["phone"] is None


@formats(1, 6)
@pytest.mark.parametrize(("days", "texts"), [(180, 1), (185, 0)])
def test_an_earlier_accounts_number_counts_as_used_at_the_upgrade(app, unmigrated, days, texts):
    app.advance(400 * DAY)
    app.migrate()
    app.account(username="park", email=None, phone=None)
    proof = app.fresh_proof(PHONE, "change_phone")
    app.me(app.log_in(login="park"), "/phone", proof=proof, password=PASSWORD)
    app.drain()
    app.advance(days * DAY)
    before = len(app.messages(PHONE))

    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()

    assert len([m for m in app.messages(PHONE)[before:] if m["code"]]) == texts


@formats(1, 6)
def test_people_get_in_before_the_migration_has_run(app, unmigrated):
    held = unmigrated

    assert app.check(held["sent"], held["code"]).status == 200
    assert app.confirm(held["team_token"]).status == 200
    assert app.me(held["session"])["email"] == EMAIL
    assert app.log_in(PASSWORD, "kim").status == 200
    assert app.redeem(held["ff1_codes"][1], "user-2").status == 201


@formats(1)
def test_nothing_answers_wrongly_before_the_migration_has_run(app, unmigrated):
    used, redemption = unmigrated["ff1_codes"][0], unmigrated["redemption"]

    def ask():
        return [
            app.admin("GET", "/accounts"),
            app.admin("GET", "/campaigns"),
            app.admin("POST", "/lookup", {"to": PHONE}),
            app.admin("POST", "/lookup", {"redeem_code": used}),
            app.admin("POST", "/erasures", {"to": "team@example.com"}),
            app.redeem(used, key="redeem-key"),
            app.release(redemption),
        ]

    for reply in ask():
        assert (reply.outcome, "`onetime migrate`" in reply["detail"]) == ("UNAVAILABLE", True)
    app.migrate()
    assert [reply.status for reply in ask()] == [200, 200, 200, 200, 200, 201, 200]


@formats(6)
def test_lists_that_format_6_had_finished_need_not_wait_for_the_migration(app, unmigrated):
    assert app.admin("GET", "/accounts").outcome == "UNAVAILABLE"

    built(Table).put(Put(Key("backfill"), {"not_before": START, "finished": True}))

    assert "kim" in [account["username"] for account in app.listed("/accounts")]
    # That table may still hold grants of format 1, which a code's list would lack.
    looked_up = app.admin("POST", "/lookup", {"redeem_code": unmigrated["ff1_codes"][0]})
    assert looked_up.outcome == "UNAVAILABLE"


@formats(1)
def test_migrating_again_undoes_nothing_that_has_happened_since(app, held):
    app.release(held["redemption"])
    app.drain()
    before = [item for item in app.stack.items() if item["pk"] != "migration"]

    app.delete_items("migration")
    app.migrate()

    assert [item for item in app.stack.items() if item["pk"] != "migration"] == before


@formats(1)
def test_a_grant_of_format_1_that_format_6_gave_an_order_still_answers_its_retry(app, unmigrated):
    used, redemption = unmigrated["ff1_codes"][0], unmigrated["redemption"]
    (grant,) = (item for item in app.stack.items() if item["sk"].startswith("grant#"))
    ledger = built(Ledger)
    as_format_6_saved_it = StoredRedemption(
        **{name: grant[name] for name in ("id", "at", "key", "body")},
        status="granted",
        code=grant["sk"].removeprefix("grant#"),
        campaign="spring",
        binding=grant["pk"].removeprefix("subject#"),
        subject=ledger.sealed("user-1"),
        order_id=ledger.sealed("o-1"),
    )
    ledger.save(as_format_6_saved_it)
    assert app.redeem(used, key="redeem-key").outcome == "UNAVAILABLE"

    app.migrate()

    assert app.redeem(used, key="redeem-key").json == redemption | {"status": "granted"}
    found = app.admin("POST", "/lookup", {"redeem_code": used})["redeem_code"]
    assert [each["order_id"] for each in found["redemptions"]] == ["o-1"]
