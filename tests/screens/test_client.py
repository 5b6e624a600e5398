"""The JavaScript client, in a page of another origin, against the real handlers."""

import re

import pytest
from playwright.sync_api import expect

from onetime.core.errors import Refusal
from onetime_tools import project
from onetime_tools.contributors.openapi.problems import example
from tests.screens.client import LOGIN, requests_to
from tests.support.app import EMAIL, PASSWORD, PHONE, US_PHONE, limits, with_captcha, with_routes

pytestmark = pytest.mark.slow

SMS = {"channel": "sms", "to": "010-2345-6789"}


def test_the_guides_example_verifies_a_number(served, page, site):
    guide = (project.ROOT / "clients/javascript/README.md").read_text(encoding="utf-8")
    script, *_ = re.findall(r"```js\n(.*?)```", guide, re.DOTALL)
    script = script.replace("onetime-client", "/onetime.js").replace(
        "https://id.example.com", served.stack.url
    )
    page.expose_function("askForCode", lambda _: served.code())
    page.goto(site)
    page.evaluate("window.useProof = window.showError = (text) => document.title = text; null")

    page.add_script_tag(content=script, type="module")

    expect(page).to_have_title(re.compile("^ey"))


def test_an_expired_code_is_not_offered_because_a_strangers_is_live(served, client):
    client.page.clock.install()
    client.sendCode(SMS)
    client.page.clock.fast_forward(600_000)
    served.advance(600)
    served.send()

    refused = client.sendCode(SMS)

    assert (refused["earlier"], "earlier" in refused["message"]) == (None, False)


def test_a_hanging_request_is_given_up_and_retried(served, client):
    client.page.clock.install()
    client.page.route("**/v1/codes", lambda _: None, times=1)
    with client.page.expect_request("**/v1/codes"):
        client.page.evaluate("(sms) => { window.sending = onetime.sendCode(sms) }", SMS)

    client.page.clock.run_for(26_000)

    assert client.page.evaluate("sending")["to"] == PHONE


def test_a_double_press_is_one_request_and_a_resend_is_another(served, client):
    both = client.page.evaluate("(s) => Promise.all([s, s].map(onetime.sendCode))", SMS)
    served.advance(5)
    client.sendCode(SMS)

    assert (both[0], len(served.messages())) == (both[1], 2)


def test_a_refused_message_is_not_retried_and_an_earlier_code_is_offered_only_if_usable(
    served, client
):
    sends = requests_to(client.page, "/v1/codes")
    served.faults["sms"] = "refuse"
    assert client.sendCode(SMS)["message"] == "We could not send it. Try again."
    assert len(sends) == 1

    served.faults["sms"] = "ok"
    served.send()  # A stranger's, whose id this device does not have.
    served.advance(5)
    served.faults["sms"] = "refuse"
    assert "earlier" not in client.sendCode(SMS)["message"]

    served.faults["sms"] = "ok"
    sent = client.sendCode(SMS)
    served.advance(5)
    served.faults["sms"] = "refuse"
    client.reload()
    refused = client.sendCode(SMS | {"to": PHONE})
    assert refused["message"].endswith("The code that we sent earlier still works.")
    assert refused["earlier"] == sent

    served.guess_wrong(sent, times=5)
    assert client.sendCode(SMS)["earlier"] is None


@pytest.mark.parametrize(
    ("channel", "address", "spellings"),
    [
        ("sms", PHONE, ["010-2345-6789", "+82 10 2345 6789", "Kim <tel:+82-10-2345-6789>"]),
        ("email", "o'neil@example.com", ["O’Neil@Example.com ", "Pat <o'neil@example.com>"]),
    ],
)
def test_the_recipient_token_outlasts_a_reload_and_a_stranger(
    served, client, channel, address, spellings
):
    sent = client.sendCode({"channel": channel, "to": address})
    client.checkCode(sent, served.code(address))
    for _ in range(6):
        served.advance(5)
        stranger = served.send(address)
    assert stranger.status == 429
    client.reload()

    for to in spellings:
        served.advance(5)
        assert client.sendCode({"channel": channel, "to": to})["to"] == address


@with_captcha
def test_the_captcha_is_shown_across_origins_and_the_request_repeated(served, client):
    sent = client.sendCode(SMS)
    served.guess_wrong(sent, times=3)

    client.page.evaluate(
        "(a) => { window.checking = onetime.checkCode(...a) }", [sent, served.code()]
    )
    client.page.frame_locator("iframe").frame_locator("iframe").get_by_label("I am human").click()

    assert client.page.evaluate("checking")["to"] == PHONE
    expect(client.page.get_by_role("dialog")).to_have_count(0)


def test_real_refusals_become_sentences_with_waits_in_minutes(served, client):
    for _ in range(3):
        sent = served.send().json
        served.advance(5)
    assert client.sendCode(SMS)["message"].endswith("You can ask again in 10 minutes.")
    assert client.checkCode(sent, "abc")["message"].startswith("That is not a code.")
    assert client.sendCode(SMS | {"to": "02-123-4567"})["message"].endswith("a mobile number.")
    assert "e-mail address" in client.sendCode({"channel": "email", "to": "kim@"})["message"]

    client.reload(locale="ko-KR")
    assert client.sendCode(SMS)["message"].endswith("10분 후에 다시 요청할 수 있습니다.")
    assert client.checkCode(sent, "00000")["message"].endswith("남은 기회는 4번입니다.")
    client.sendCode({"channel": "email", "to": EMAIL})
    assert "인증번호" in served.messages()[-1]["subject"]


@pytest.mark.parametrize(
    ("addresses", "english", "korean"),
    [
        pytest.param(
            ["kim@example.com", "lee@example.com"],
            "too many requests from your network",
            "네트워크에서 요청이",
            marks=limits(messages_per_source=(1, 1)),
            id="source",
        ),
        pytest.param(
            ["kim+1@example.com", "kim+2@example.com"],
            "too many requests for this address",
            "이 연락처에 대한 요청이",
            marks=limits(requests_per_inbox=(1, 1)),
            id="inbox",
        ),
        pytest.param(
            [f"+8210555500{number:02}" for number in range(11)],
            "to this number or to similar ones",
            "이 번호나 비슷한 번호로",
            id="range",
        ),
        pytest.param(
            ["+12025550143", "+13125550143"],
            "more messages to this country",
            "이 국가로",
            marks=pytest.mark.stack("[allowances]\ncountry = { start = 1, refill_every = 360 }"),
            id="country",
        ),
        pytest.param(
            ["kim@example.com", "lee@example.com"],
            "our own limit",
            "서비스의 발송 한도",
            marks=pytest.mark.stack(MailsPerHour="1"),
            id="budget",
        ),
    ],
)
def test_a_refused_message_says_which_limit_it_met(client, addresses, english, korean):
    *allowed, last = ({"channel": "email" if "@" in to else "sms", "to": to} for to in addresses)
    for request in allowed:
        assert client.sendCode(request)["to"] == request["to"]

    assert re.search(rf"{english}.*\. Try again in \d+ ", client.sendCode(last)["message"])
    client.reload(locale="ko")
    assert re.search(rf"{korean}.*\. \d+\w+ 후에 다시", client.sendCode(last)["message"])


def test_a_refusal_that_trying_again_cannot_mend_does_not_advise_it(served, client):
    served.account()
    assert (
        "cannot stand in for a password" in client.logIn({"proof": served.fresh_proof()})["message"]
    )

    client.logIn(LOGIN)
    other = served.fresh_proof("lee@example.com", "add_authenticator")
    refused = client.addAuthenticator({"password": PASSWORD, "proof": other})
    assert refused["message"].startswith("Verify an address that your account has had for a week.")


@with_routes
def test_a_number_that_has_opted_out_is_told_so(served, client):
    served.faults["sms"] = "opt_out"

    assert client.sendCode(SMS | {"to": US_PHONE})["message"].startswith(
        "This number has opted out"
    )


def test_the_authenticators_refusals_name_what_can_work(served, client):
    served.account()
    enrolment, _ = served.add_authenticator(served.log_in())
    assert client.logIn(LOGIN)["code"] == "CODE_REQUIRED"
    with_code = LOGIN | {"code": served.totp(enrolment)}
    client.logIn(with_code)

    used = client.logIn(with_code)["message"]
    *_, last, waiting = (client.logIn(LOGIN | {"code": "00000"})["message"] for _ in range(6))

    assert used == "This code has been used. Enter your app’s next code, or another backup code."
    for sentence in (last, waiting):
        assert sentence.endswith("Try again in 15 minutes. A backup code works right away.")


def sentences(page, site, problems, locale):
    page.goto(site)
    say = """async ([problems, locale]) => {
        const { sentenceFor } = await import("/errors.js");
        return problems.map((problem) => sentenceFor(problem, locale));
    }"""
    return page.evaluate(say, [problems, locale])


@pytest.mark.parametrize(("locale", "letters"), [("en", "[A-Za-z]"), ("ko", "[가-힣]")])
def test_every_refusal_has_a_whole_sentence_and_a_type(page, site, locale, letters):
    types = (project.CLIENT / "onetime.d.ts").read_text(encoding="utf-8")

    said = sentences(page, site, [example(code) for code in Refusal], locale)

    assert [
        text
        for text in said
        if not re.fullmatch(rf"[^`{{]*{letters}\d*\.", text.replace(": 4", ""))
    ] == []
    assert [text for text in said if "undefined" in text] == []
    assert [code for code in Refusal if f'"{code}"' not in types] == []


def test_a_wait_is_never_told_shorter_than_it_is(page, site):
    waits = {1: "1 second", 59: "59 seconds", 60: "1 minute", 61: "2 minutes", 7201: "3 hours"}
    problems = [{"code": "RATE_LIMITED", "retry_after": seconds} for seconds in waits]

    said = sentences(page, site, problems, "de")

    assert [text.partition(" in ")[2] for text in said] == [f"{w}." for w in waits.values()]
