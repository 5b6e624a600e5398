"""What only the Kotlin client has: reading an SMS, cancellation, and sealed errors."""

from contextlib import closing

import pytest

from tests.clients.devices import Process, jvm
from tests.clients.test_scenarios import KIM, SMS, is_open
from tests.support.app import ADMIN_KEY, PHONE, with_captcha

pytestmark = pytest.mark.slow

LANGUAGES = "en ko ja es zh-Hans zh-Hant ar de fr hi id pt-BR ru vi"
AUTOFILL = '[messages]\nautofill_host = "123456.example.com"\n'
APP_HASH = 'android_app_hash = "F+654321/Su"\n'


@pytest.fixture
def device(network, tmp_path):
    with closing(Process(network, tmp_path / "device", jvm())) as device:
        yield device


@pytest.mark.parametrize(
    "_",
    [
        pytest.param(None, marks=pytest.mark.stack(policy), id=name)
        for name, policy in [
            ("plain", ""),
            ("hash", "[messages]\n" + APP_HASH),
            ("host_and_hash", AUTOFILL + APP_HASH),
        ]
    ],
)
def test_the_code_is_found_in_every_languages_sms(app, device, _):
    for number, locale in enumerate(LANGUAGES.split()):
        bound = {"reference": "order", "about": "Pay 250000 won"} if number % 2 else {}
        sent = app.send(f"+8210{number + 20}456789", locale=locale, bearer=ADMIN_KEY, **bound)

        assert device.codeIn(sent.json, app.messages()[-1]["text"]) == app.code(sent["to"])


def test_no_code_is_guessed_from_an_sms_that_leaves_doubt(app, device):
    sent = app.send().json
    texts = ["Your parcel is here", "Onetime code: 12345678", "123456 or 654321", ""]

    assert [device.codeIn(sent, text) for text in texts] == [None] * 4


def test_a_cancelled_check_can_be_made_again(app, network, device):
    sent = device.sendCode(SMS)
    held = network.hold_answer("/v1/codes/check")
    first = device.start("checkCode", sent, app.code())
    held.wait()

    device.cancel(first)

    assert device.checkCode(sent, app.code())["to"] == PHONE


def test_a_check_that_is_cancelled_once_its_answer_has_come_still_returns_it(app, device):
    assert device.checkAndCancelOnItsAnswer(device.sendCode(SMS), app.code())["to"] == PHONE


def test_locked_storage_is_an_error_of_its_own_and_loses_nothing(app, device):
    app.account()
    device.logIn(KIM)

    device.lock(True)
    assert [device.me()["kind"], device.logOut()["kind"]] == ["StorageFailed"] * 2
    device.lock(False)

    assert device.me()["phone"] == PHONE


def test_a_second_tap_takes_over_from_one_that_is_cancelled(app, network, device):
    sent = device.sendCode(SMS)
    held = network.hold_answer("/v1/codes/check")
    first = device.start("checkCode", sent, app.code())
    held.wait()
    joining = device.start("checkCode", sent, app.code())

    device.cancel(first)

    assert device.finish(joining)["to"] == PHONE


def test_a_logout_whose_screen_closes_before_its_answer_is_sent_again(app, network, device):
    app.account()
    device.logIn(KIM)
    token = device.accessToken()
    held = network.hold_answer("/v1/sessions/revoke")
    leaving = device.start("logOut")
    held.wait()

    device.cancel(leaving)
    network.forget_requests()

    network.wait_for("/v1/sessions/revoke", lambda: device.let_pass(30))
    assert (device.session(), is_open(app, token)) == (None, False)


@with_captcha
def test_each_refusal_is_of_the_kind_that_names_its_screen(app, network, device):
    sent = device.sendCode(SMS)
    refusals = [
        *(device.checkCode(sent, "00000") for _ in range(3)),
        device.sendCode(SMS),
        device.sendCode(SMS | {"to": "010"}),
        device.sendCode(SMS | {"to": "+447400123458"}),
        device.logIn(KIM),
        device.me(),
    ]
    device.restart(canSolve=False)
    refusals.append(no_captcha := device.checkCode(sent, app.code()))
    app.advance(600)
    refusals.append(device.checkCode(sent, app.code()))
    network.is_down = True
    refusals.append(device.sendCode(SMS))

    assert " ".join(refusal["kind"] for refusal in refusals[2:]) == (
        "WrongCode MustWait InvalidRecipient NotSent WrongCredentials SessionEnded Other "
        "CodeEnded Unreachable"
    )
    assert no_captcha["message"] == "Something is wrong on our side. Contact support."
