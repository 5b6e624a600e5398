"""An owner deletes their own account."""

import json

import pytest

from onetime.core.clock import DAY
from tests.support.app import EMAIL, PASSWORD, PHONE
from tests.support.calls import ERASE_LANE, Named
from tests.support.faults import Crash, crash, fault, outage

OTHERS = "lee@example.com"


def leave(app, session, to=EMAIL, **more):
    return app.me(session, "/delete", owner_proof=app.fresh_proof(to, "owner"), **more)


def with_a_proved_number(app):
    path = app.account()
    session = app.log_in(headers={"User-Agent": "Kim's phone"})
    return path, session, app.add_passkey(session, to=PHONE)


def held_about(app, address):
    app.drain()
    return app.admin("POST", "/lookup", {"to": address})["recipients"]


@pytest.mark.parametrize("by_passkey", [False, True])
def test_nothing_of_the_owner_is_left_and_nothing_of_theirs_opens(app, by_passkey):
    path, session, device = with_a_proved_number(app)
    other = app.log_in_by_passkey(device)
    app.me(session, "/email", email="new@example.com", password=PASSWORD)
    app.confirm(app.token("new@example.com"))
    session = app.log_in_by_passkey(device)
    app.link(EMAIL)
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()

    if by_passkey:
        assert app.me(session, "/delete", passkey=app.passkey_answer(device)).status == 204
    else:
        assert leave(app, session).status == 204

    (event,) = app.events("account.deleted")
    assert (event["account_id"], event["actor"]) == (path.rpartition("/")[2], "owner")
    table = json.dumps(app.stack.items())
    for theirs in (EMAIL, "new@example.com", PHONE[3:], "Kim's phone", device.user_handle):
        assert theirs not in table
    for address in (EMAIL, PHONE):
        assert held_about(app, address)[0]["sends"] == []
    tries = app.me(session), app.refresh(other), app.log_in_by_passkey(device), app.log_in()
    assert [reply.status for reply in tries] == [401] * 4
    assert app.account()


def test_it_takes_what_adding_a_passkey_takes(app):
    app.account()
    session = app.log_in()
    enrolment, _ = app.add_authenticator(session)
    new_number = app.fresh_proof("+821099990000", "change_phone")
    app.me(session, "/phone", password=PASSWORD, proof=new_number)

    assert app.me(session, "/delete", password=PASSWORD).outcome == "INVALID_REQUEST"
    assert leave(app, session, "+821099990000", code=app.totp(enrolment)).outcome == "PROOF_INVALID"
    assert leave(app, session).outcome == "CODE_REQUIRED"
    assert held_about(app, EMAIL)[0]["sends"]
    assert leave(app, session, code=app.totp(enrolment)).status == 204


def test_a_session_that_has_ended_deletes_nothing(app):
    path = app.account()
    session = app.log_in()
    app.admin("DELETE", f"{path}/sessions")

    assert leave(app, session).outcome == "UNAUTHORIZED"


def test_an_address_that_was_only_asked_for_or_typed_in_is_left_as_it_was(app):
    app.account()  # The backend gave it a number that nobody has proved.
    session = app.log_in()
    app.me(session, "/email", email=OTHERS, password=PASSWORD)
    app.link(OTHERS)
    link, codes = app.token(OTHERS), [app.send(to) for to in (OTHERS, PHONE)]
    before = [held_about(app, to)[0]["sends"] for to in (OTHERS, PHONE)]

    assert leave(app, session).status == 204

    assert [held_about(app, to)[0]["sends"] for to in (OTHERS, PHONE)] == before
    assert [app.check(sent).status for sent in codes] == [200, 200]
    assert app.confirm(link).status == 200


@pytest.mark.parametrize("taken_back", [False, True])
def test_a_proved_number_is_erased_though_a_session_has_replaced_it(app, taken_back):
    _, session, device = with_a_proved_number(app)
    proof = app.fresh_proof("+821099990000", "change_phone")
    app.me(session, "/phone", password=PASSWORD, proof=proof)
    if taken_back:
        app.post("/v1/recovery/email", {"login": EMAIL})
        app.confirm(app.token(), password=PASSWORD)

    app.me(app.log_in_by_passkey(device), "/delete", passkey=app.passkey_answer(device))

    assert PHONE[3:] not in json.dumps(app.stack.items())
    assert held_about(app, PHONE)[0]["sends"] == []


def test_the_retry_of_a_deletion_removes_the_sessions_that_it_had_not_reached(app):
    _, session, device = with_a_proved_number(app)
    body = {"passkey": app.passkey_answer(device)}

    def leave_under_a_key():
        return app.post("/v1/me/delete", body, bearer=session["token"], key="k").status

    with fault(app, Named("dynamodb:Query", b"list#sessions"), crash), pytest.raises(Crash):
        leave_under_a_key()

    assert leave_under_a_key() == 204
    assert "Kim's phone" not in json.dumps(app.stack.items())


def test_a_number_that_is_first_proved_for_the_deletion_is_erased(app):
    app.account()

    assert leave(app, app.log_in(), PHONE).status == 204
    assert held_about(app, PHONE)[0]["sends"] == []


def test_a_number_that_another_account_has_is_left_as_it_was(app):
    _, session, _ = with_a_proved_number(app)
    app.account(username="lee", email=OTHERS)
    app.advance(5)
    sent = app.send(PHONE)

    assert leave(app, session).status == 204
    assert app.check(sent).status == 200


def test_a_stranger_cannot_keep_an_address_from_being_erased_by_asking_for_it(app):
    app.account()
    app.account(username="lee", email=OTHERS, phone=None)
    app.me(app.log_in(login="lee"), "/email", email=EMAIL, password=PASSWORD)
    app.drain()

    leave(app, app.log_in())

    assert held_about(app, EMAIL)[0]["sends"] == []


def test_an_erasure_that_breaks_off_leaves_the_account_to_try_again_with(app):
    app.account()
    session = app.log_in()
    proof = app.fresh_proof(EMAIL, "owner")

    with fault(app, ERASE_LANE, outage):
        assert app.me(session, "/delete", owner_proof=proof).status == 503

    assert app.me(session, "/delete", owner_proof=proof).status == 204
    app.advance(DAY)
    assert EMAIL not in json.dumps(app.stack.items())
