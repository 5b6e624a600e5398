"""A code that is bound to an action, and a backend's check by address."""

import json
from html import escape
from xml.etree import ElementTree

import jwt
import pytest

from onetime.wording.composer import fits
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PASSWORD, PHONE, US_PHONE, at_once, outcomes, with_routes
from tests.support.calls import COMMIT_CODE, JUDGE_GUESS
from tests.support.faults import after, fault, lost_answer


def send(app, to=PHONE, **more):
    app.advance(5)
    return app.send(to, bearer=ADMIN_KEY, **{"purpose": "payment"} | more)


def check_by_address(app, code=None, to=PHONE, *, bearer=ADMIN_KEY, key=None, **more):
    body = {"channel": "sms", "to": to, "purpose": "payment", "code": code or app.code()} | more
    return app.post("/v1/codes/check", body, bearer=bearer, key=key)


def consume(app, proof, **more):
    return app.admin("POST", "/proofs/consume", {"proof": proof, "purpose": "payment", **more})


def test_a_proof_names_its_action_and_is_consumed_for_no_other(app):
    sent = send(app, reference="order-1", about="Pay 39.99 to Acme")
    verified = app.check(sent)
    proof = verified["proof"]
    claims = jwt.decode(proof, options={"verify_signature": False})

    refused = [consume(app, proof, **more) for more in ({}, {"reference": "order-2"})]
    consumed = consume(app, proof, reference="order-1")

    assert outcomes(refused) == {"PROOF_INVALID": 2}
    for named in (sent, verified, claims, consumed, *app.events()):
        assert named["reference"] == "order-1"
    assert claims["about"] == consumed["about"] == "Pay 39.99 to Acme"
    assert "Acme" not in json.dumps([app.stack.items(), app.logs, app.events()])


def test_a_bound_proof_does_not_change_a_phone(app):
    app.account()
    sent = send(app, US_PHONE, purpose="change_phone", reference="order-1")

    changed = app.me(app.log_in(), "/phone", proof=app.check(sent)["proof"], password=PASSWORD)

    assert changed.outcome == "PROOF_INVALID"


def test_a_made_up_reference_lasts_across_resends_and_need_not_be_named(app):
    first, second, third = (send(app) for _ in range(3))
    proof = app.check(third)["proof"]

    assert first["reference"] == second["reference"] == app.events()[0]["reference"]
    assert consume(app, proof, reference="order-1").outcome == "PROOF_INVALID"
    assert consume(app, proof)["reference"] == first["reference"] != send(app)["reference"]


@pytest.mark.parametrize(
    "change", [{"reference": "order-2"}, {"about": "Pay 2"}, {"reference": None}]
)
def test_a_send_for_another_action_is_another_verification(app, change):
    action = {"reference": "order-1", "about": "Pay 1"}
    first, resent = send(app, **action), send(app, **action)
    code = app.code()
    too_soon = app.send(bearer=ADMIN_KEY, purpose="payment", **action | change)

    other = send(app, **action | change)

    assert first["verification_id"] == resent["verification_id"] != other["verification_id"]
    assert too_soon["code_is_live"] is False
    assert app.check(first).outcome == "EXPIRED"
    assert app.check(other, code).outcome == "WRONG_CODE"


@pytest.mark.parametrize("given", [{"reference": "order-1"}, {}])
@pytest.mark.parametrize("overtakes", [False, True])
def test_a_failed_delivery_names_the_reference(app, given, overtakes):
    first = send(app, **given)
    app.faults["sms"] = "drop"

    with fault(app, COMMIT_CODE, after(app.drain if overtakes else lambda: None)):
        send(app, **given)

    assert [event["reference"] for event in app.events("delivery.failed")] == [first["reference"]]


@pytest.mark.parametrize("field", ["reference", "about"])
def test_only_the_backend_binds_a_code_and_only_with_one_short_line(app, field):
    texts = ["", " ", "a\nb", "a\rb", "a\x1b[0m", "a\u2028b", "a\uffff", "x" * 129]
    refused = [app.send(**{field: "x"}), *(send(app, **{field: text}) for text in texts)]

    assert outcomes(refused) == {"INVALID_REQUEST": 9}
    assert all(field in reply["detail"] for reply in refused)
    assert app.messages() == []


@with_routes
@pytest.mark.parametrize(
    "about", ['<a href="x">{code}</a> & ]]>', "@evil.example #12345678", "20260302", "1 2 3"]
)
def test_the_line_stays_text_on_every_channel(app, about):
    speech = []

    def note_speech(call, proceed):
        speech.append(call.request.get_json(force=True)["MessageBody"])
        return proceed()

    assert app.check(send(app, US_PHONE, about=about)).status == 200
    with fault(app, "sms-voice:SendVoiceMessage", note_speech):
        assert app.check(send(app, US_PHONE, channel="voice", about=about)).status == 200
    assert app.check(send(app, EMAIL, about=about)).status == 200

    sms, _, mail = app.messages()
    assert sms["text"] == f"{about}\nOnetime code: {sms['code']}"
    assert about in "".join(ElementTree.fromstring(speech[0]).itertext())
    assert about in mail["text"].splitlines()
    assert escape(about) in mail["html"]
    assert ("<a " in mail["html"], about in mail["subject"]) == (False, False)


@pytest.mark.stack(
    '[messages]\nautofill_host = "shop.example"\nandroid_app_hash = "FA+9qCX9VSu"', AppName="A" * 60
)
@pytest.mark.parametrize(
    ("about", "fits_two"), [("x" * 40, True), ("가" * 40, True), ("🙂" * 40, False)]
)
def test_the_longest_line_goes_out_whole_and_leaves_the_autofill_line_last(app, about, fits_two):
    assert send(app, about=about).status == 201

    lines = (text := app.messages()[0]["text"]).splitlines()
    assert (lines[0], lines[-1]) == (about, f"@shop.example #{app.code()} FA+9qCX9VSu")
    assert fits(text, segments=2) or not fits_two


class TestByAddress:
    def test_it_takes_any_spelling_and_one_table_call(self, app):
        sent = send(app, reference="order-1")

        verified = check_by_address(app, to="010-2345-6789")

        assert (verified["to"], verified["reference"]) == (PHONE, "order-1")
        assert verified.table_calls == ["dynamodb:UpdateItem"]
        assert [app.check(sent).outcome, check_by_address(app).outcome] == ["ALREADY_USED"] * 2
        assert len(app.events("code.verified")) == 1

    def test_it_shares_the_codes_guesses_with_a_check_by_id(self, app):
        send(app)
        older = app.code()
        sent = send(app)

        app.guess_wrong(sent, 3)

        assert check_by_address(app, older).outcome == "SUPERSEDED"
        assert check_by_address(app, "00000")["attempts_left"] == 0
        assert check_by_address(app).outcome == "ATTEMPTS_EXCEEDED"

    def test_it_needs_a_key_and_reaches_only_the_backends_code_for_that_purpose(self, app):
        public = app.send(purpose="payment")
        public_code = app.code()
        assert check_by_address(app).outcome == "EXPIRED"
        send(app)

        assert check_by_address(app, bearer=None).outcome == "INVALID_REQUEST"
        assert "for the purpose `other`" in check_by_address(app, purpose="other")["detail"]
        assert check_by_address(app, to=US_PHONE).outcome == "EXPIRED"
        assert check_by_address(app, verification_id="x").outcome == "INVALID_REQUEST"
        assert app.guess_wrong(public)["attempts_left"] == 4
        assert app.check(public, public_code).status == 200

    def test_a_retry_gets_the_same_proof(self, app):
        send(app)

        with fault(app, JUDGE_GUESS, lost_answer, once=True):
            first = check_by_address(app, key="k")

        assert check_by_address(app, key="k").json == first.json
        assert check_by_address(app, "00000", key="k").outcome == "IDEMPOTENCY_CONFLICT"

    def test_a_retry_is_no_guess_at_a_code_that_has_been_sent_since(self, app):
        send(app)
        code = app.code()
        first = check_by_address(app, code, key="k")

        send(app)

        assert check_by_address(app, code, key="k").json == first.json
        assert check_by_address(app, code, key="other")["attempts_left"] == 4

    def test_a_code_used_during_its_resend_is_not_opened_again(self, app):
        first = send(app)
        code = app.code()

        with fault(app, COMMIT_CODE, after(lambda: check_by_address(app, code)), once=True):
            second = send(app)

        assert first["verification_id"] != second["verification_id"]
        assert first["reference"] != second["reference"]

    @pytest.mark.race
    def test_simultaneous_checks_of_both_kinds_have_one_winner(self, app):
        sent = send(app)

        replies = at_once(20, lambda n: app.check(sent) if n % 2 else check_by_address(app))

        assert outcomes(replies) == {200: 1, "ALREADY_USED": 19}
