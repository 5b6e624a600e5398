"""The one list of scenarios that the clients play: in Chromium, as React Native, and on the JVM."""

import re
import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest

from onetime.core.errors import Refusal
from onetime_client import RefusedError
from onetime_tools import project
from onetime_tools.contributors.openapi.problems import example
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    limits,
    with_captcha,
    with_code_login,
)
from tests.support.passkeys import Device

pytestmark = pytest.mark.slow

SMS = {"channel": "sms", "to": "010-2345-6789"}
KIM = {"login": EMAIL, "password": PASSWORD}
LEE = {"login": "lee@example.com", "password": PASSWORD}
REFRESH, REVOKE = "/v1/sessions/refresh", "/v1/sessions/revoke"


def two_accounts(app):
    paths = app.account(), app.account(username="lee", email=LEE["login"], phone=None)
    return [path.rpartition("/")[2] for path in paths]


def is_open(app, token):
    return app.get("/v1/me", bearer=token).status == 200


def proof_of(app, device, to, purpose):
    app.advance(5)
    channel = "email" if "@" in to else "sms"
    sent = device.sendCode({"channel": channel, "to": to, "purpose": purpose})
    return device.checkCode(sent, app.code(to))["proof"]


class TestALostAnswer:
    def test_is_asked_for_again_and_nothing_happens_twice(self, app, network, device):
        network.lose_answers("/v1/codes")
        sent = device.sendCode(SMS)
        network.lose_answers("/v1/codes/check", times=2)

        unanswered = device.checkCode(sent, app.code())
        again = device.checkCode(sent, app.code())

        assert (sent["to"], sent["sends_left"], len(app.messages())) == (PHONE, 2, 1)
        assert unanswered["message"] == "No answer came. Check your connection, and try again."
        assert again["to"] == PHONE
        assert device.checkCode(sent, app.code())["code"] == "ALREADY_USED"

    def test_costs_a_wrong_guess_only_one_more_try(self, app, network, device):
        sent = device.sendCode(SMS)
        network.lose_answers("/v1/codes/check", times=2)
        device.checkCode(sent, "00000")
        network.fail_answers("/v1/codes/check")

        assert device.checkCode(sent, "00000")["code"] == "UNAVAILABLE"

        assert app.check(sent).status == 200
        assert len(network.requests("/v1/codes/check")) == 4

    def test_to_a_send_is_forgotten_after_a_minute(self, app, network, device):
        network.lose_answers("/v1/codes", times=2)
        assert device.sendCode(SMS)["code"] == "NO_ANSWER"

        device.let_pass(61)

        assert (device.sendCode(SMS)["sends_left"], len(app.messages())) == (1, 2)

    def test_to_a_redemption_outlasts_another_and_each_is_given_once(self, app, network, device):
        app.account()
        device.logIn(KIM)
        missed, other = ({"code": code} for code in app.coupons(2))
        assert device.previewRedemption(missed)["benefit"] == {"credit": 5}
        network.lose_answers("/v1/redemptions", times=2)
        assert device.redeem(missed)["code"] == "NO_ANSWER"

        assert device.redeem(other)["redemption_id"]
        assert device.redeem(other)["code"] == "ALREADY_REDEEMED"
        assert device.redeem(missed)["redemption_id"]
        assert device.redeem(missed)["code"] == "ALREADY_REDEEMED"


class TestARestartMidRequest:
    def restart_during(self, network, device, path, *call):
        held = network.hold_answer(path)
        device.start(*call)
        held.wait()
        stored = device.stored()
        device.restart()
        return stored

    def test_loses_no_proof_and_stores_no_code(self, app, network, device):
        sent = device.sendCode(SMS)

        stored = self.restart_during(
            network, device, "/v1/codes/check", "checkCode", sent, app.code()
        )

        assert device.checkCode(sent, app.code())["to"] == PHONE
        assert not re.search(rf"\b{app.code()}\b", stored)

    def test_does_not_make_a_refresh_look_like_theft(self, app, network, device):
        app.account()
        session = device.logIn(KIM)
        device.let_pass(3601)

        self.restart_during(network, device, REFRESH, "me")
        device.let_pass(600)

        assert device.session() == session
        assert device.me()["email"] == EMAIL


class TestTwoAtOnce:
    @pytest.mark.parametrize("noticed_by", ["device", "stack"])
    def test_refreshes_are_one(self, app, network, device, noticed_by):
        app.account()
        device.logIn(KIM)
        (device.let_pass if noticed_by == "device" else app.advance)(3601)

        calls = [device.start(name) for name in ("me", "listSessions", "me", "listPasskeys")]
        me, sessions, _, passkeys = map(device.finish, calls)

        assert (me["email"], len(sessions), passkeys) == (EMAIL, 1, [])
        assert len(network.requests(REFRESH)) == 1

    def test_logins_both_succeed(self, app, device):
        kim, _ = two_accounts(app)

        logins = [device.start("logIn", KIM | {"login": login}) for login in (EMAIL, EMAIL, "kim")]

        assert [device.finish(login)["account_id"] for login in logins] == [kim] * 3
        assert device.me()["account_id"] == kim

    def test_a_late_login_of_the_same_person_leaves_the_newer_session(self, app, network, device):
        kim, _ = two_accounts(app)
        held = network.hold_answer("/v1/sessions")
        late = device.start("logIn", KIM)
        held.wait()
        device.logIn(KIM | {"login": "kim"})
        newer = device.accessToken()

        held.released.set()

        assert (device.finish(late)["account_id"], device.accessToken()) == (kim, newer)
        network.wait_for(REVOKE)
        assert [each["current"] for each in device.listSessions()] == [True]

    def test_a_call_during_a_change_of_password_logs_nobody_out(self, app, network, device):
        kim, _ = two_accounts(app)
        device.logIn(KIM)
        held = network.hold_answer("/v1/me/password")
        change = {"current_password": PASSWORD, "new_password": NEW_PASSWORD}
        changing = device.start("changePassword", change)
        held.wait()
        asking = device.start("me")
        network.wait_for("/v1/me")

        held.released.set()

        assert [device.finish(call)["account_id"] for call in (changing, asking)] == [kim] * 2

    def test_presses_send_one_message(self, app, network, device):
        held = network.hold_answer("/v1/codes")
        presses = [device.start("sendCode", SMS) for _ in range(2)]
        held.wait()
        for _ in range(9):  # Each takes its turn at the store, as the second press's steps do.
            device.session()
        held.released.set()

        first, second = map(device.finish, presses)

        assert (first, len(app.messages())) == (second, 1)


class TestAStrangerAtTheLimits:
    def test_does_not_hold_up_a_code_to_a_number_that_was_verified_here(self, app, device):
        device.checkCode(device.sendCode(SMS), app.code())
        for _ in range(4):
            app.advance(5)
            stranger = app.send()
        device.restart()

        assert stranger.status == 429
        for to in ("010-2345-6789", "+82 10 2345 6789", "Kim <tel:+82-10-2345-6789>"):
            app.advance(5)
            assert device.sendCode(SMS | {"to": to})["to"] == PHONE
        refused = device.sendCode(SMS)
        assert refused["earlier"]["to"] == PHONE
        assert refused["message"].endswith("10 minutes. The code that we sent earlier still works.")

    def test_does_not_lock_out_someone_who_shares_the_device_and_has_a_new_address(
        self, app, device
    ):
        kim, _ = two_accounts(app)
        device.logIn(KIM)
        device.changeEmail({"email": "new@example.com", "password": PASSWORD})
        app.confirm(app.token("new@example.com"))
        device.logOut()
        device.logIn(LEE)
        device.logOut()
        for login in ["new@example.com", "kim"] * 5:
            app.log_in("a stranger's guess", login)

        for login in ("new@example.com", "kim"):
            assert app.log_in(login=login).status == 429
            assert device.logIn(KIM | {"login": login})["account_id"] == kim

    @limits(failed_logins_per_login=(2, 2))
    @pytest.mark.parametrize("by", ["mail", "sms"])
    def test_does_not_lock_out_someone_who_has_recovered_here(self, app, device, by):
        kim, _ = two_accounts(app)
        if by == "mail":
            device.recoverByEmail(EMAIL)
            device.confirmLink({"token": app.token(), "password": NEW_PASSWORD})
        else:
            device.recoverBySms({"login": EMAIL, "phone": PHONE})
            app.drain()
            assert device.logIn(KIM | {"password": app.code()})["must_change_password"]
            assert device.me()["message"] == "Choose a new password first."
            device.changePassword({"new_password": NEW_PASSWORD})
        device.logIn(LEE)
        app.advance(86_400)  # The source's own fresh counter is over.
        for _ in range(2):
            app.log_in("a stranger's guess")

        assert device.logIn(KIM | {"password": NEW_PASSWORD})["account_id"] == kim


@with_captcha
def test_a_captcha_is_shown_and_can_be_closed_or_solved(app, network, device):
    device.restart(locale="ko-KR", brand="default")
    sent, shown = device.sendCode(SMS), []
    app.guess_wrong(sent, times=3)

    network.person["captcha"] = shown.append
    closed = device.checkCode(sent, app.code())
    network.person["captcha"] = lambda challenge: app.solve(challenge["action"])
    solved = device.checkCode(sent, app.code())

    assert (closed["code"], solved["to"]) == ("CAPTCHA_CANCELLED", PHONE)
    page = urlsplit(shown[0]["pageUrl"])
    assert parse_qs(page.query)["locale"] == ["ko-KR"]
    assert app.get(f"{page.path}?{page.query}").status == 200


class TestTwoPeopleOnOneDevice:
    def test_nothing_that_the_first_leaves_names_them_or_opens_their_account(
        self, app, network, device
    ):
        kim, lee = two_accounts(app)
        device.watched(1)
        device.logIn(KIM)
        proof_of(app, device, EMAIL, "verify")
        device.sendCode(SMS)
        session = network.requests("/v1/sessions")[0].reply
        network.is_down = True

        device.logOut()
        left = device.stored()
        network.is_down = False
        device.logIn(LEE)

        theirs = EMAIL, PHONE[-7:], session["token"], session["refresh_token"]
        assert [each for each in theirs if each in left] == []
        assert device.me()["account_id"] == lee
        assert device.watched(4) == [None, kim, None, lee]

    def test_a_late_login_and_a_late_send_of_the_first_leave_nothing(self, app, network, device):
        _, lee = two_accounts(app)
        held = [network.hold_answer(path) for path in ("/v1/sessions", "/v1/codes")]
        login, send = device.start("logIn", KIM), device.start("sendCode", SMS)
        for each in held:
            each.wait()

        device.logOut()
        device.logIn(LEE)
        network.release_all()

        assert (device.finish(login)["code"], device.finish(send)["to"]) == ("UNAUTHORIZED", PHONE)
        network.wait_for(REVOKE)
        assert not is_open(app, network.requests("/v1/sessions")[0].reply["token"])
        assert (device.me()["account_id"], PHONE[-7:] in device.stored()) == (lee, False)

    def test_a_login_ends_the_session_that_it_replaces(self, app, network, device):
        two_accounts(app)
        device.logIn(KIM)
        kims = device.accessToken()

        device.logIn(LEE)
        network.wait_for(REVOKE)

        assert (is_open(app, kims), is_open(app, device.accessToken())) == (False, True)

    @pytest.mark.parametrize("path", ["/v1/me", REFRESH])
    def test_a_late_answer_for_the_first_does_not_reach_the_second(
        self, app, network, device, path
    ):
        _, lee = two_accounts(app)
        device.logIn(KIM)
        device.let_pass(3601)
        held = network.hold_answer(path)
        kims = device.start("me")
        held.wait()

        device.logOut()
        device.logIn(LEE)
        held.released.set()

        assert device.finish(kims)["code"] == "UNAUTHORIZED"
        assert device.me()["account_id"] == lee


@pytest.mark.parametrize("then", ["a_wait", "a_call", "a_restart"])
def test_a_logout_while_offline_ends_the_session_once_the_network_is_back(
    app, network, device, then
):
    app.account()
    device.logIn(KIM)
    token = device.accessToken()
    network.is_down = True
    assert (device.logOut(), device.session(), is_open(app, token)) == (False, None, True)

    network.is_down = False
    if then == "a_call":
        device.sendCode(SMS)
    elif then == "a_restart":
        device.restart()
    network.wait_for(REVOKE, lambda: then == "a_wait" and device.let_pass(30))

    assert not is_open(app, token)


def test_a_session_that_the_stack_has_ended_is_forgotten_and_announced(app, device):
    account = app.account()
    device.watched(1)
    kim = device.logIn(KIM)["account_id"]
    device.watched(2)
    app.admin("PATCH", account, {"status": "SUSPENDED"})

    assert device.me()["message"] == "Your session has ended. Log in again."
    assert (device.session(), device.watched(3)) == (None, [None, kim, None])


def test_messages_and_errors_are_in_the_devices_language(app, network, device):
    sent = device.sendCode(SMS)
    assert network.requests("/v1/codes")[0].headers["Accept-Language"].startswith("en")
    assert device.checkCode(sent, "abc")["message"].startswith("That is not a code.")
    assert device.codeStatus(sent) == {"failed": False, "other_channels": []}

    device.restart(locale="ko-KR")

    assert device.checkCode(sent, "00000")["message"].endswith("남은 기회는 4번입니다.")
    device.sendCode({"channel": "email", "to": EMAIL})
    assert "인증번호" in app.messages()[-1]["subject"]


def test_every_client_chooses_the_same_sentences(device):
    words = tomllib.loads((project.ROOT / "clients/sentences.toml").read_text(encoding="utf-8"))
    cases = [name.split() for name in words["en"] if " " in name]
    waits = [0, 1, 59, 60, 61, 7199, 7201, 172_801]
    problems = [
        *map(example, Refusal),
        *({"code": c, "reason": r, "min_length": 12, "retry_after": 9} for c, r in cases),
        *({"code": "WRONG_CODE", "attempts_left": 0, "retry_after": wait} for wait in waits),
        {"code": "ALREADY_REDEEMED", "held": True},
        {"code": "RATE_LIMITED", "retry_after": 900, "reason": "backup_code_works"},
        {"code": "A_LATER_ONE"},
    ]

    for locale in ("en", "ko-KR", "de"):
        said = device.sentences(problems, locale)

        assert said == [RefusedError({"status": 400} | each).sentence(locale) for each in problems]
        assert [text for text in said if re.search(r"[{}`]|None|null|undefined", text)] == []


@with_code_login
def test_an_account_goes_from_sign_up_to_deletion(app, device):
    device.signUp(EMAIL)
    device.resendLink(EMAIL)
    weak = device.confirmLink({"token": app.token(), "password": "short"})
    assert weak["message"] == "Use 12 to 128 characters."
    assert device.confirmLink({"token": app.token(), "password": PASSWORD})["status"] == "VERIFIED"
    device.logIn({"proof": proof_of(app, device, EMAIL, "log_in")})
    phone = {"proof": proof_of(app, device, PHONE, "change_phone"), "password": PASSWORD}
    assert device.changePhone(phone)["phone"] == PHONE
    device.changePassword({"current_password": PASSWORD, "new_password": NEW_PASSWORD})

    elsewhere = [app.log_in(NEW_PASSWORD)["token"] for _ in range(2)]
    device.endSession(next(each["id"] for each in device.listSessions() if not each["current"]))
    assert sorted(is_open(app, token) for token in elsewhere) == [False, True]
    device.endOtherSessions()
    assert [each["current"] for each in device.listSessions()] == [True]

    token = device.accessToken()
    assert device.deleteAccount({"owner_proof": proof_of(app, device, EMAIL, "owner")}) is None
    assert (device.session(), is_open(app, token)) == (None, False)


def test_an_authenticator_is_added_asked_for_and_removed(app, device):
    app.account()
    device.logIn(KIM)
    proof = proof_of(app, device, EMAIL, "add_authenticator")
    enrolment = device.addAuthenticator({"password": PASSWORD, "proof": proof})
    backup_codes = device.confirmAuthenticator(app.totp(enrolment))["backup_codes"]
    app.advance(60)

    assert device.logIn(KIM)["code"] == "CODE_REQUIRED"
    assert "account_id" in device.logIn(KIM | {"code": app.totp(enrolment)})
    assert "app’s next code" in device.logIn(KIM | {"code": app.totp(enrolment)})["message"]
    assert device.removeAuthenticator(backup_codes[0]) is None
    assert device.me()["has_authenticator"] is False


def test_a_passkey_is_added_after_a_cancel_and_a_lost_answer_and_logs_in(app, network, device):
    kim, _ = two_accounts(app)
    device.logIn(KIM)
    adding = {"owner_proof": proof_of(app, device, EMAIL, "owner"), "name": "Phone"}
    phone, made = Device(), []
    network.person["create"] = lambda _: None
    assert device.addPasskey(adding)["message"] == "No passkey was added. You can try again."
    network.person["create"] = lambda options: made.append(1) or phone.make({"options": options})
    network.person["get"] = lambda options: phone.use({"options": options})
    network.lose_answers("/v1/me/passkeys", times=2)
    assert device.addPasskey(adding)["code"] == "NO_ANSWER"

    added = device.addPasskey(adding)
    device.logOut()

    assert (added["name"], made) == ("Phone", [1])
    assert device.logInWithPasskey()["account_id"] == kim
    assert device.renamePasskey(added["id"], "내 폰")["name"] == "내 폰"
    assert (device.removePasskey(added["id"]), device.listPasskeys()) == (None, [])


@with_code_login
def test_a_code_login_says_that_it_made_the_account_and_a_change_can_be_withdrawn(app, device):
    def by_code():
        return proof_of(app, device, PHONE, "log_in")

    assert device.logIn({"proof": by_code()})["new_account"] is True
    device.changeEmail({"email": EMAIL, "login_proof": by_code()})
    assert device.me()["pending_email"] == EMAIL

    device.changeEmail({"email": None, "login_proof": by_code()})

    assert device.me()["pending_email"] is None
    assert not device.logIn({"proof": by_code()}).get("new_account")
