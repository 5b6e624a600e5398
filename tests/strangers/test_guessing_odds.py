"""The documented odds follow from the policy, and the service gives a guesser no more than that."""

import pytest

from onetime.accounts.temporary_password import LONG_DIGITS
from onetime.core.clock import DAY
from onetime.core.policy import load_policy
from onetime_tools import project
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import NO_ALLOWANCES, PHONE
from tests.support.faults import after, fault

YEAR, PERIODS = 365 * DAY, 13


def test_the_documented_sums_follow_from_the_policy_and_stay_under_a_thousandth(app):
    policy = load_policy()
    mail, tally, recovery = policy.codes.email, policy.codes.lengthening, policy.recovery
    (throttle,) = [
        int(setting["ThrottlingRateLimit"])
        for setting in app.stack.template.resources("AWS::Serverless::Api")["Api"]["MethodSettings"]
        if setting["ResourcePath"].endswith("sessions")
    ]

    longest = YEAR / mail.window * mail.sends_with_captcha * mail.guesses / 10 ** (mail.digits + 4)
    lane = (
        PERIODS * (tally.two_more_digits_from - 1 + 2 * mail.guesses) / 10**mail.digits
        + PERIODS * (tally.four_more_digits_from - 1 + 2 * mail.guesses) / 10 ** (mail.digits + 2)
        + longest
    )
    twilios_lane = PERIODS * (tally.four_more_digits_from - 1 + 2 * mail.guesses) / 10**mail.digits
    twilios_lane += longest
    temporary = (
        PERIODS * (3 * recovery.failures - 1) / 10**recovery.digits
        + YEAR * throttle / 10**LONG_DIGITS
    )

    assert PERIODS * tally.memory >= YEAR
    assert max(lane, temporary) < 0.001
    page = (project.ROOT / "docs/security.md").read_text(encoding="utf-8")
    assert f"**{lane:.3%}**" in page
    assert f"**{twilios_lane:.2%}**" in page
    assert f"**{temporary:.3%}**" in page


@pytest.mark.stack(NO_ALLOWANCES)  # They would only slow the guesser down.
@pytest.mark.parametrize("lane", ["public", "backend"])
def test_the_best_pacing_gets_34_guesses_at_six_digit_codes(app, lane):
    more, judged = {"bearer": ADMIN_KEY} if lane == "backend" else {}, []

    def guess(sent, times):
        replies = [app.guess_wrong(sent) for _ in range(times)]
        judged.extend(sent["code_length"] for reply in replies if reply.outcome == "WRONG_CODE")

    for times in (5, 5, 5, 5, 4, 0):
        app.advance(300)
        guess(sent := app.send(**more), times)
    app.advance(300)
    with fault(app, "sns:", after(lambda: guess(sent, 6))):  # The next code's length is settled.
        last = app.send(**more)
    guess(last, 6)
    app.advance(300)
    guess(app.send(**more), 1)

    assert judged == [6] * 34 + [8]


def test_the_best_pacing_gets_14_guesses_at_six_digit_temporary_passwords(app):
    app.account()

    def ask():
        app.advance(600)
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()

    def guess(times):
        for _ in range(times):
            app.log_in("00000")

    ask()
    guess(4)
    ask()
    with fault(app, "sns:", after(lambda: guess(6))):
        ask()
    guess(6)
    ask()

    (account,) = [item for item in app.stack.items() if "temporary" in item]
    assert [len(message["code"]) for message in app.messages()] == [6, 6, 6, 14]
    assert sum(day["count"] for day in account["tally"]) == 14
