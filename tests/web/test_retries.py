"""Under its Idempotency-Key, a success stays the same success, and nothing is done again."""

import json

import pytest

from onetime.core.clock import DAY
from onetime.web.dialect import JSON
from onetime_tools.contributors.openapi.document import endpoints
from tests.support.app import PHONE
from tests.support.calls import SAVE_RECEIPT, Named
from tests.support.event_files import prepared_event
from tests.support.faults import after, fault

# Twilio's clients send no Idempotency-Key, and its operations take none.
CHANGING = {e.name: e for route, e in endpoints() if route.method != "GET" and e.dialect is JSON}
MAY_ALSO_CHANGE = {
    "log_in": ["chain#", "list#sessions#"],  # It starts another session.
    "check_code": ["wrong_replays"],  # It counts guesses under the key, and starts as [].
    "add_my_authenticator": ["version", "verified_at"],  # It stores the account again.
}
WITH_A_RECEIPT = [
    "add_authenticator",
    "add_my_passkey",
    "add_passkey",
    "check_authenticator",
    "commit_redemption",
    "create_block",
    "create_campaign",
    "delete_me",
    "end_my_session",
    "end_my_sessions",
    "end_session",
    "end_surge",
    "lift_block",
    "remove_my_passkey",
    "remove_passkeys",
    "revoke_code",
    "start_surge",
    "update_campaign",
]


def requester(app, operation):
    """Return a function that makes the operation's request, always under one key."""
    event = prepared_event(app, operation)
    event["headers"]["Idempotency-Key"] = "the same every time"

    def request():
        result = app.stack.invoke(operation, event)[0]
        return result["statusCode"], json.loads(result["body"] or "null")

    return request


def world(app, *ignored):
    """Leave out the limits' counters, and the kinds of item or the attributes that are named."""
    events = app.events()
    items = [i for i in app.stack.items() if not i["pk"].startswith(("limit#", *ignored))]
    items = json.loads(
        json.dumps(items),
        object_pairs_hook=lambda pairs: {n: v for n, v in pairs if n not in ignored},
    )
    return {"messages": app.messages(), "events": events, "items": items}


@pytest.mark.parametrize("operation", CHANGING)
def test_a_retry_succeeds_and_changes_nothing(app, operation):
    request, ignored = requester(app, operation), MAY_ALSO_CHANGE.get(operation, ())
    first = request()
    app.drain()
    app.advance(61)  # Past every pause, which would hide a second message.
    before = world(app, *ignored)

    again = request()

    assert [first[0], again[0]] == [CHANGING[operation].status] * 2
    assert world(app, *ignored) == before


def subjects_app(app, action="", **body):
    return app.admin("POST", f"/authenticators{action}", {"subject": "user-1042", **body})


def added(app):
    app.add_subjects_passkey("user-1042")
    return "user-1042"


def the_only(app, path):
    (item,) = app.listed(path)
    return f"{path}/{item['id']}"


LATER_CHANGES = {
    "add_authenticator": lambda app, first: subjects_app(app, "/check", code=app.totp(first)),
    "check_authenticator": lambda app, first: subjects_app(
        app, "/check", code=first["backup_codes"][0]
    ),
    "remove_authenticator": lambda app, _: subjects_app(app, label="kim"),
    "remove_passkeys": lambda app, _: app.admin("GET", f"/passkeys?subject={added(app)}"),
    "end_sessions": lambda app, _: app.log_in(),
    "end_my_sessions": lambda app, _: app.log_in(),
    "create_block": lambda app, _: app.admin("DELETE", the_only(app, "/blocks")),
    "lift_block": lambda app, _: app.block("BR"),
    "start_surge": lambda app, _: app.admin("DELETE", "/surge"),
    "end_surge": lambda app, _: app.admin("POST", "/surge", {"factor": 2, "seconds": 600}),
    "erase_address": lambda app, first: app.send(first["to"]),
    "cancel_redemption": lambda app, _: app.hold(app.issue()["codes"][0]["code"]),
}


@pytest.mark.parametrize("operation", LATER_CHANGES)
def test_a_late_retry_gets_the_first_answer_and_undoes_no_later_change(app, operation):
    request = requester(app, operation)
    first = request()
    app.advance(10)
    assert LATER_CHANGES[operation](app, first[1]).status < 300
    before = world(app)

    assert request() == first
    assert world(app) == before


def test_a_late_retry_shows_a_campaign_as_it_is_now(app):
    terms = {"id": "spring", "benefit": 5, "size": 9, "expires_at": "2026-03-02T15:00:00Z"}
    pause = {"paused": True, "expires_at": "2026-03-02T15:10:00Z"}

    def create_and_pause():
        created = app.admin("POST", "/campaigns", terms, key="create")
        return created, app.admin("PATCH", "/campaigns/spring", pause, key="pause")

    create_and_pause()
    app.admin("PATCH", "/campaigns/spring", {"paused": False})
    app.advance(3600)

    assert [(r.status, r["paused"]) for r in create_and_pause()] == [(201, False), (200, False)]
    assert app.admin("POST", "/campaigns", terms | {"size": 8}, key="create").outcome == (
        "IDEMPOTENCY_CONFLICT"
    )
    assert app.campaign().outcome == "CAMPAIGN_EXISTS"


@pytest.mark.parametrize("take", ["hold", "redeem"])
def test_a_commits_retry_after_the_refund_succeeds_and_takes_nothing(app, take):
    taken = getattr(app, take)(app.coupons()[0])
    path = f"/redemptions/{taken['redemption_id']}/commit"
    app.admin("POST", path, key="k")
    app.release(taken)

    assert app.admin("POST", path, key="k")["status"] == "released"
    assert app.admin("POST", path, key="another").outcome == "EXPIRED"
    assert app.checkout_totals() == {"held": 0, "redeemed": 0, "released": 1}


def test_a_late_retry_does_not_refill_an_allowance_again(app):
    def drain_the_range(first):
        for number in range(first, first + 11):
            app.send(f"{PHONE[:-2]}{number}")
        return the_only(app, "/blocks")

    path = drain_the_range(10)
    app.admin("DELETE", path, key="k")
    app.advance(5)
    drain_the_range(30)

    assert app.admin("DELETE", path, key="k").status == 204
    assert the_only(app, "/blocks") == path


@pytest.mark.parametrize("operation", WITH_A_RECEIPT)
def test_a_request_that_its_retry_overtakes_gets_the_retrys_answer(app, operation):
    request, overtaking = requester(app, operation), []

    def retry():
        app.advance(1)
        overtaking.extend([request(), app.stack.items()])

    with fault(app, SAVE_RECEIPT, after(retry), once=True):
        assert [request(), app.stack.items()] == overtaking

    assert overtaking[0][0] == CHANGING[operation].status


def test_a_request_is_not_refused_because_of_what_its_own_retry_has_made(app):
    request = requester(app, "create_campaign")

    with fault(app, Named("dynamodb:GetItem", b"campaign#"), after(request), once=True):
        assert request()[0] == 201


def test_an_erasure_that_its_retry_overtakes_gets_the_retrys_answer(app):
    app.send()
    overtaking = []

    def erase():
        return app.admin("POST", "/erasures", {"to": PHONE}, key="k").json

    with fault(app, SAVE_RECEIPT, after(lambda: overtaking.append(erase())), once=True):
        assert [erase()] == overtaking


@pytest.mark.parametrize(("seconds", "blocks"), [(DAY - 1, 0), (DAY, 1)])
def test_a_key_is_remembered_for_a_day(app, seconds, blocks):
    request = requester(app, "create_block")
    request()
    app.admin("DELETE", the_only(app, "/blocks"))
    app.advance(seconds)

    assert (request()[0], len(app.listed("/blocks"))) == (201, blocks)


def test_one_key_serves_for_different_things(app):
    for target in ("BR", "US"):
        app.admin("POST", "/blocks", {"target": target}, key="k")

    assert len(app.listed("/blocks")) == 2
