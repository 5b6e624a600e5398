"""What support can see about an address, and erasing it."""

import itertools
import json

import pytest

from onetime.links.support import LinksSupport
from onetime.storage.table import Table
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PASSWORD, PHONE, US_PHONE
from tests.support.calls import (
    COMMIT_CODE,
    ERASE_LANE,
    NOTE_LINKS_FATE,
    NOTE_LINKS_PROVIDER,
    NOTE_REFUSAL,
    SAVE_LINK,
)
from tests.support.faults import after, aws_error, fault, outage


def look_up(app, **question):
    return app.admin("POST", "/lookup", question)


def erase(app, to):
    return app.admin("POST", "/erasures", {"to": to})


def summary(refused):
    return [(r["request"], r["code"], r["reason"], r["count"]) for r in refused]


def test_refused_sends_are_shown_for_a_week_and_a_flood_is_one_line(app):
    app.send()
    for _ in range(3):
        app.send()
    app.advance(1)
    app.block("KR")
    app.send(bearer=ADMIN_KEY)

    assert summary(look_up(app, to=PHONE)["recipients"][0]["refused"]) == [
        ("send_code", "SEND_LIMIT_EXCEEDED", "send_pause", 3),
        ("send_code", "DESTINATION_NOT_ALLOWED", "blocked", 1),
    ]
    app.advance(7 * 86400)
    assert look_up(app, to=PHONE)["recipients"][0]["refused"] == []


def test_support_sees_why_a_login_failed_and_why_a_recovery_sent_nothing(app):
    app.account()
    app.log_in("a guess", EMAIL)
    app.advance(1)
    app.post("/v1/recovery/sms", {"login": "kim", "phone": US_PHONE})
    app.post("/v1/recovery/email", {"login": "kimm"})
    app.drain()

    assert summary(look_up(app, login="kim")["refused"]) == [
        ("log_in", "INVALID_CREDENTIALS", "wrong_password", 1),
        ("recover_by_sms", None, "wrong_phone", 1),
    ]
    assert look_up(app, to=US_PHONE)["recipients"][0]["refused"][0]["reason"] == "wrong_phone"
    assert look_up(app, login="kimm")["refused"][0]["reason"] == "no_account"


def test_a_refusal_that_cannot_be_noted_is_still_the_answer(app):
    app.send()

    with fault(app, NOTE_REFUSAL, outage):
        assert app.send().outcome == "SEND_LIMIT_EXCEEDED"


def test_the_accounts_on_a_number_are_those_that_have_it_now(app):
    kim, lee, park = (app.account(username=name, email=None) for name in ("kim", "lee", "park"))
    app.account(username="choi", email=None, phone_login=True)

    app.admin("PATCH", lee, {"phone": US_PHONE})
    app.admin("DELETE", park)

    def names(number):
        return [account["username"] for account in look_up(app, to=number)["accounts"]]

    assert (names(PHONE), names(US_PHONE)) == (["choi", "kim"], ["lee"])
    assert sorted(account["username"] for account in app.listed("/accounts", 2)) == [
        "choi",
        "kim",
        "lee",
    ]
    but_events = [item for item in app.stack.items() if not item["pk"].startswith("event#")]
    assert park.rpartition("/")[2] not in json.dumps(but_events)
    assert erase(app, PHONE)["accounts"][1] == kim.rpartition("/")[2]


def use_everywhere(app, to):
    channel = "email" if "@" in to else "sms"
    app.faults[channel] = "drop"
    app.send(to, reference="order-1042", about="Pay Acme", bearer=ADMIN_KEY)
    app.drain()
    app.faults[channel] = "ok"
    app.send(to, recipient_token=app.check(app.send(to))["recipient_token"])
    app.send(to)
    app.advance(5)
    app.twilio("Verifications", To=to, Channel=channel)
    app.log_in("a guess", to)
    if channel == "email":
        app.link(to, key="k")
        app.post("/v1/accounts", {"email": to})
        app.drain()
    path = app.account(email=None)
    app.admin("PATCH", path, {"phone": US_PHONE})  # Its notice is still to be sent.
    app.post("/v1/links/resend", {"email": EMAIL})


@pytest.mark.parametrize("to", [EMAIL, PHONE])
def test_after_an_erasure_nothing_but_counters_is_left(app, to):
    use_everywhere(app, to)
    before, sent = look_up(app, to=to), len(app.messages(to))
    (recipient,), digest = before["recipients"], before["correlation_id"]
    assert all(recipient[part] for part in ("codes", "sends", "refused", "waiting"))

    erased = erase(app, to)
    app.drain()

    after = look_up(app, to=to)
    left = {part for part, found in after["recipients"][0].items() if found}
    assert left - {"resend_in"} == {"to", "channel", "open_channels", "correlation_id"}
    assert (after["refused"], len(app.messages(to))) == ([], sent)
    table = json.dumps(app.stack.items())
    traces = [to, "order-1042", "sid#", *(send["provider_id"] for send in recipient["sends"])]
    assert [trace for trace in traces if trace in table] == []
    left = [item for item in app.stack.items() if digest in json.dumps(item)]
    counters = {"pk", "sk", "ttl", "sends", "tally", "tokens", "confirmed_at"}
    assert set().union(*left) <= counters | {"asked_at", "scope", "version"}
    assert all("ttl" in item for item in left)
    assert (erased["removed"]["codes"], erased["removed"]["jobs"], erased["accounts"]) == (4, 1, [])
    assert set(erase(app, to)["removed"].values()) == {0}


@pytest.fixture
def short_pages(monkeypatch):
    """DynamoDB ends a query's page at a megabyte. Here it ends after two items."""
    call = Table._call

    def call_for_a_page(table, method, *writes, **parameters):
        page = {"Limit": 2} if method == "query" else {}
        return call(table, method, *writes, **page | parameters)

    monkeypatch.setattr(Table, "_call", call_for_a_page)


def test_the_lookup_and_an_erasure_reach_beyond_a_querys_first_page(app, short_pages):
    for number in range(4):
        app.advance(3600)
        app.link(subject=f"user-{number}")
        app.link()
        app.drain()
    before = look_up(app, to=EMAIL)

    removed = erase(app, EMAIL)["removed"]

    assert [len(before["recipients"][0][part]) for part in ("sends", "refused")] == [4, 4]
    assert [removed[part] for part in ("links", "sends", "refusals")] == [4, 4, 4]
    left = [item["sk"] for item in app.stack.items() if before["correlation_id"] in item["pk"]]
    assert left == ["pace#team"]


def test_an_erasure_takes_every_earlier_twilio_sid(app):
    for _ in range(4):
        sid = app.twilio("Verifications", To=PHONE, Channel="sms")["sid"]
        app.twilio("VerificationCheck", VerificationSid=sid, Code=app.code())
        app.advance(5)
    anothers = app.twilio("Verifications", To=EMAIL, Channel="email")["sid"]

    erase(app, PHONE)

    left = [item["pk"] for item in app.stack.items() if "verification_id" in item]
    assert left == [f"sid#{anothers.lower()}"]


@pytest.mark.stack(MailsPerHour="2")
def test_an_erasure_takes_the_mail_that_waits_for_a_budget(app):
    for name in ("lee", "park"):
        app.link(f"{name}@example.com", name)
    app.drain()
    app.link()
    app.drain()
    assert [line["reason"] for line in app.logged("job_postponed")] == ["email_budget"]

    app.admin("POST", "/erasures", {"to": EMAIL}, key="k")
    app.advance(3600)
    app.drain()

    assert (app.messages(EMAIL), EMAIL in json.dumps(app.stack.items())) == ([], False)


def test_its_limits_still_hold(app):
    app.link(key="k")
    for _ in range(5):
        sent = app.send(EMAIL)
        code = app.code(EMAIL)
        app.guess_wrong(sent, 5)
        app.advance(5)

    erase(app, EMAIL)

    assert app.check(sent, code).outcome == "EXPIRED"
    assert [app.send(EMAIL).outcome, app.link(key="k").outcome] == ["SEND_LIMIT_EXCEEDED"] * 2
    app.advance(600)
    assert app.send(EMAIL)["code_length"] == 8


def test_a_confirmed_send_does_not_begin_to_count_again(app):
    for _ in range(2):
        app.send()
        app.advance(5)
    app.proof()
    app.advance(5)

    erase(app, PHONE)

    assert app.send().status == 201


def test_a_guess_that_overtakes_the_erasure_is_still_counted(app):
    sent = app.send()

    with fault(app, ERASE_LANE, after(lambda: app.guess_wrong(sent)), once=True):
        erase(app, PHONE)

    (lane,) = [item for item in app.stack.items() if item["sk"] == "code"]
    assert [misses["count"] for misses in lane["tally"]] == [1]


def test_a_send_that_overtakes_the_erasure_is_still_counted(app):
    app.send()
    erase(app, PHONE)
    app.advance(5)

    with fault(app, ERASE_LANE, after(app.send), once=True):
        erase(app, PHONE)

    assert app.send()["retry_after"] == 5


def test_an_erasure_waits_for_a_send_that_is_under_way(app):
    replies = []

    with fault(app, COMMIT_CODE, after(lambda: replies.append(erase(app, PHONE))), once=True):
        assert app.send().status == 201

    assert replies[0].outcome == "UNAVAILABLE"


def test_an_erasure_waits_for_a_worker_that_has_the_address(app):
    app.post("/v1/accounts", {"email": EMAIL})
    replies = []

    with fault(app, SAVE_LINK, after(lambda: replies.append(erase(app, EMAIL))), once=True):
        app.drain()

    assert [replies[0].outcome, erase(app, EMAIL)["removed"]["links"]] == ["UNAVAILABLE", 1]
    assert EMAIL not in json.dumps(app.stack.items())


def test_a_job_that_finishes_during_the_erasure_leaves_no_link(app):
    app.post("/v1/accounts", {"email": EMAIL})

    with fault(app, "dynamodb:DeleteItem", after(app.drain), once=True):
        erase(app, EMAIL)

    assert EMAIL not in json.dumps(app.stack.items())


def test_the_pause_after_a_confirmed_send_still_holds(app):
    app.proof()

    erase(app, PHONE)

    assert app.send()["retry_after"] == 5


def test_erasing_a_newer_link_does_not_revive_the_one_that_it_replaced(app):
    app.link("typo@example.com")
    replaced = app.token("typo@example.com")
    app.advance(1)
    app.link()
    newer = app.token()

    erase(app, EMAIL)

    assert [app.confirm(token).outcome for token in (replaced, newer)] == ["LINK_INVALID"] * 2


@pytest.mark.parametrize("call", [NOTE_LINKS_PROVIDER, NOTE_LINKS_FATE], ids=["worker", "report"])
def test_a_link_that_is_erased_under_a_worker_does_not_come_back(app, call):
    app.link()

    with fault(app, call, after(lambda: erase(app, EMAIL)), once=True):
        app.drain()

    assert [i for i in app.stack.items() if i["pk"].startswith(("link#", "job#"))] == []


def test_accounts_are_named_and_left_alone(app):
    owners, askers = app.account(), app.account(username="lee", email="lee@example.com")
    app.me(app.log_in(login="lee"), "/email", email=EMAIL, password=PASSWORD)

    named = erase(app, EMAIL.upper())["accounts"]

    assert [f"/accounts/{account_id}" for account_id in named] == [owners, askers]
    assert app.log_in().status == 200
    for path in (owners, askers):
        app.admin("DELETE", path)
    assert (erase(app, EMAIL)["accounts"], EMAIL in json.dumps(app.stack.items())) == ([], False)


@pytest.mark.slow
def test_an_erasure_that_breaks_off_at_any_call_is_finished_by_the_next(app):
    for number in itertools.count():
        app.advance(3600)
        to = f"person{number}@example.com"
        app.send(to)
        app.link(to, to.partition("@")[0])
        app.drain()
        app.post("/v1/accounts", {"email": to})
        (recipient,), calls = look_up(app, to=to)["recipients"], itertools.count()

        def down_from_there(call, proceed, number=number, calls=calls):
            return proceed() if next(calls) < number else aws_error("AccessDenied")(call, proceed)

        with fault(app, "dynamodb:", down_from_there):
            first = erase(app, to)

        assert erase(app, to).status == 200
        traces = [to, *(send["provider_id"] for send in recipient["sends"])]
        assert [trace for trace in traces if trace in json.dumps(app.stack.items())] == []
        if first.status == 200:
            break
    assert number > 10


def test_an_erased_link_does_not_stand_in_for_the_next_one(app):
    app.post("/v1/accounts", {"email": EMAIL})
    app.drain()
    app.admin("POST", "/erasures", {"to": EMAIL})

    app.post("/v1/accounts", {"email": EMAIL})
    app.drain()
    app.advance(60)

    assert app.confirm(app.token(), password=PASSWORD).status == 200


def test_a_half_erased_sign_up_makes_no_account(app, monkeypatch):
    for _ in range(2):
        app.post("/v1/accounts", {"email": EMAIL})
        token = app.token()
        app.advance(60)
    erase_link = LinksSupport._erase_link

    def all_but_the_newest(eraser, link):
        if link.id != eraser.store.id_of(token):
            erase_link(eraser, link)

    monkeypatch.setattr(LinksSupport, "_erase_link", all_but_the_newest)
    app.admin("POST", "/erasures", {"to": EMAIL})

    assert app.confirm(token, password=PASSWORD).outcome == "LINK_INVALID"


def test_an_address_that_another_account_has_asked_for_can_be_taken_off_it(app):
    path, wanted = app.account(), "lee@example.com"
    app.me(app.log_in(), "/email", email=wanted, password=PASSWORD)
    assert app.admin("PATCH", path, {"status": "ACTIVE"})["pending_email"] == wanted

    app.admin("PATCH", path, {"pending_email": None})

    assert app.admin("POST", "/erasures", {"to": wanted})["accounts"] == []
