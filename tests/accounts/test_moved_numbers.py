"""A number that has moved on to someone else recovers nothing. One that is still in use does."""

import pytest

from onetime.core.clock import DAY
from tests.accounts.test_taking_back import (
    THIEFS_PHONE,
    addresses,
    change_phone,
    recover_by_sms,
    reset,
    subjects,
    temporary_password,
)
from tests.delivery.test_outbox import retry_for
from tests.support.app import EMAIL, PASSWORD, PHONE, with_code_login
from tests.support.calls import Named
from tests.support.faults import fault, outage


def prove_it_on_another_account(app):
    app.account(username="lee", email="lee@example.com", phone=None)
    session, proof = app.log_in(login="lee"), app.fresh_proof(PHONE, "change_phone")
    assert app.me(session, "/phone", proof=proof, password=PASSWORD).status == 200


def test_it_recovers_nothing_and_the_owner_and_the_backend_are_told(app):
    path = app.account()
    app.advance(184 * DAY)

    prove_it_on_another_account(app)

    assert (temporary_password(app, PHONE), addresses(app, path)) == (None, (EMAIL, None))
    assert "phone number was removed" in subjects(app)
    assert len(app.events("account.phone_changed")) == 2
    assert recover_by_sms(app, PHONE, "lee") == 200


def test_a_proof_is_noted_after_a_long_outage_and_is_no_failed_delivery(app):
    path = app.account()
    app.advance(184 * DAY)
    app.account(username="lee", email="lee@example.com", phone=None)
    session, proof = app.log_in(login="lee"), app.fresh_proof(PHONE, "change_phone")
    app.me(session, "/phone", proof=proof, password=PASSWORD)

    with fault(app, Named("dynamodb:Query", b"holders#"), outage):
        retry_for(app, 8)
    retry_for(app, 1)

    assert (app.events("delivery.failed"), addresses(app, path)) == ([], (EMAIL, None))
    app.forget_logs()


def test_it_is_found_when_the_six_months_end_after_the_other_accounts_proof(app):
    app.account()
    app.advance(100 * DAY)
    prove_it_on_another_account(app)
    app.drain()

    app.advance(100 * DAY)
    proof = app.fresh_proof(THIEFS_PHONE, "change_phone")
    app.me(app.log_in(login="lee"), "/phone", proof=proof, password=PASSWORD)

    assert temporary_password(app, PHONE) is None


@with_code_login
@pytest.mark.parametrize("then", ["changes_number", "is_deleted"])
def test_an_existing_accounts_login_proves_it_for_good(app, then):
    app.account()
    app.advance(100 * DAY)
    lee = app.account(username="lee", email="lee@example.com", phone_login=True)
    session = app.log_in_by_code(PHONE)
    app.drain()

    if then == "is_deleted":
        assert app.admin("DELETE", lee).status == 204
    else:
        proof = app.fresh_proof(THIEFS_PHONE, "change_phone")
        assert app.me(session, "/phone", proof=proof, password=PASSWORD).status == 200
    app.advance(84 * DAY)

    assert temporary_password(app, PHONE) is None


@pytest.mark.parametrize("path", ["/phone", "/delete"])
def test_a_proof_counts_although_the_same_request_drops_the_number(app, path):
    app.account()
    app.advance(100 * DAY)
    app.account(username="lee", email="lee@example.com")
    fields = {"owner_proof": app.fresh_proof(PHONE, "owner")}
    if path == "/phone":
        fields |= {"proof": app.fresh_proof(THIEFS_PHONE, "change_phone"), "password": PASSWORD}

    assert app.me(app.log_in(login="lee"), path, **fields).status in (200, 204)
    app.drain()
    app.advance(84 * DAY)

    assert temporary_password(app, PHONE) is None


@with_code_login
def test_support_does_not_take_a_proof_for_a_waiting_message(app):
    app.account(phone_login=True)
    app.log_in_by_code(PHONE)

    assert app.admin("POST", "/lookup", {"to": PHONE})["recipients"][0]["waiting"] == 0


def test_two_accounts_that_both_recover_by_one_number_both_keep_it(app):
    paths = app.account(), app.account(username="lee", email="lee@example.com")
    for login in ("kim", "lee") * 3:
        assert recover_by_sms(app, PHONE, login) == 200
        app.advance(80 * DAY)

    assert [addresses(app, path)[1] for path in paths] == [PHONE, PHONE]


def test_a_thief_cannot_make_the_owners_number_look_like_one(app):
    app.account()
    app.account(username="lee", email="lee@example.com", phone=None)
    app.advance(184 * DAY)
    change_phone(app)
    app.advance(61)
    proof = app.fresh_proof(THIEFS_PHONE, "change_phone")
    app.me(app.log_in(login="lee"), "/phone", proof=proof, password=PASSWORD)

    reset(app)

    assert temporary_password(app, PHONE) is not None


@pytest.mark.parametrize("is_replaced_first", [True, False])
def test_replacing_it_and_putting_it_back_leaves_it_so(app, is_replaced_first):
    app.account()
    app.advance(100 * DAY)
    if is_replaced_first:
        change_phone(app)
    prove_it_on_another_account(app)
    app.drain()
    app.admin("DELETE", f"/accounts/{app.me(app.log_in(login='lee'))['account_id']}")
    if not is_replaced_first:
        change_phone(app)
    reset(app)

    app.advance(100 * DAY)

    assert temporary_password(app, PHONE) is None


def test_a_reset_by_mail_is_no_use_of_it(app):
    app.account()
    app.advance(184 * DAY)
    reset(app)

    prove_it_on_another_account(app)

    assert temporary_password(app, PHONE) is None


@with_code_login
def test_it_does_not_log_in_by_code_either(app):
    app.log_in_by_code(PHONE)
    app.advance(184 * DAY)
    assert app.log_in_by_code(PHONE).status == 200
    app.advance(184 * DAY)

    prove_it_on_another_account(app)

    assert app.log_in_by_code(PHONE).outcome == "INVALID_CREDENTIALS"


def test_a_family_that_shares_a_phone_and_uses_it_keeps_it(app):
    app.account()
    app.advance(100 * DAY)
    assert recover_by_sms(app, PHONE) == 200
    app.advance(100 * DAY)

    prove_it_on_another_account(app)

    assert recover_by_sms(app, PHONE) == 200


def test_one_that_nobody_else_has_proved_works_after_years(app):
    app.account()
    app.advance(700 * DAY)
    app.account(username="lee", email=None)

    assert recover_by_sms(app, PHONE) == 200
