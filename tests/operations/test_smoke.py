"""`onetime smoke` on the local stack. tests/deployment runs it on a deployed one."""

from contextlib import suppress

import pytest

from onetime.redeem.state import IssuedCode
from onetime_tools.command.smoke import listener, trial
from onetime_tools.command.smoke.steps import STEPS
from onetime_tools.local import wire
from onetime_tools.local.stand_ins import Solapi
from onetime_tools.local.turnstile import CAPTCHA_ON
from onetime_tools.local.wire import current_invocation
from tests.support.app import PHONE, routed
from tests.support.command import onetime
from tests.support.faults import aws_error, fault


def smoke(served, *arguments, only=STEPS):
    skipping = [word for step in STEPS if step not in only for word in ("--skip", step)]
    return onetime("smoke", "--url", served.stack.url, "--json", *skipping, *arguments)


@pytest.mark.stack(PublicSignUp="false", PublicSending="false", **CAPTCHA_ON)
def test_it_passes_sends_nothing_and_leaves_the_stack_as_it_was(served):
    served.account()
    served.coupons()
    served.drain()
    served.stack.providers.events.clear()
    before = served.stack.items()

    result = smoke(served)
    served.drain()

    unpassed = {s["step"]: s["result"] for s in result.json["steps"] if s["result"] != "passed"}
    assert (result.status, unpassed) == (0, {"message": "skipped"})
    assert (served.stack.items(), served.messages()) == (before, [])
    assert {(e["type"], e["detail"]["purpose"]) for e in served.stack.providers.events} == {
        ("code.verified", "onetime_smoke")
    }
    assert [url for url in wire.client("sqs").list_queues()["QueueUrls"] if "smoke" in url] == []


def test_only_the_address_that_is_named_is_sent_a_code(served):
    result = smoke(served, "--to", PHONE, only=["message"])

    assert [step["result"] for step in result.json["steps"]] == ["skipped"] * 9 + ["passed"] * 2
    assert [message["to"] for message in served.messages()] == [PHONE]
    assert "The steps: api, codes" in smoke(served, "--skip", "nonsense").output


@pytest.mark.parametrize(
    ("result", "detail"),
    [
        pytest.param("passed", "a report came back: delivered.", marks=routed(alimtalk="solapi")),
        pytest.param("failed", "came back: failed (unreachable).", marks=routed(alimtalk="own")),
        pytest.param("passed", "no report came back in", marks=routed(alimtalk="solapi")),
        pytest.param("passed", "No report will", marks=pytest.mark.stack(SmsDeliveryLogs="off")),
    ],
)
def test_it_says_whether_a_report_came_back(served, monkeypatch, result, detail):
    served.faults["alimtalk"] = "drop" if result == "failed" else "ok"
    if "no report" in detail:
        monkeypatch.setattr(trial, "PATIENCE", 0)
        monkeypatch.setattr(Solapi, "report", lambda *_: None)
    channel = "sms" if "No report" in detail else "alimtalk"

    *_, step, _ = smoke(served, "--to", PHONE, "--channel", channel, only=["message"]).json["steps"]

    assert (step["result"], detail in step["detail"]) == (result, True)


@pytest.mark.parametrize(
    ("step", "operation", "action"),
    [
        ("codes", "check_code", "dynamodb:UpdateItem"),
        ("redemptions", "release_redemption", "dynamodb:TransactWriteItems"),
        ("accounts", "revoke_session", "dynamodb:TransactWriteItems"),
        ("permissions", "look_up", "dynamodb:Query"),
        ("permissions", "send_code", "dynamodb:BatchGetItem"),
        ("permissions", "check_verification", "dynamodb:GetItem"),
        ("stream", "relay_stream run_jobs", "dynamodb:TransactWriteItems"),
        ("queue", "run_jobs", "dynamodb:DeleteItem"),
        ("events", "", "events:PutEvents"),
    ],
)
def test_a_denied_call_fails_its_step_which_still_cleans_up(
    served, monkeypatch, step, operation, action
):
    monkeypatch.setattr(trial, "PATIENCE", 0)
    monkeypatch.setattr(trial, "_TRIES", 1)
    monkeypatch.setattr(listener, "_SECONDS_PER_WAIT", 0)
    waiting, before = trial.Trial.wait_for, served.stack.items()

    def after_the_workers(self, look, otherwise):
        look()
        served.drain()
        return waiting(self, look, otherwise)

    def deny(call, proceed):
        is_meant = not operation or current_invocation.get().operation in operation.split()
        return aws_error("AccessDeniedException", 403)(call, proceed) if is_meant else proceed()

    monkeypatch.setattr(trial.Trial, "wait_for", after_the_workers)
    with fault(served, action, deny):
        result = smoke(served, only=[step])
    served.advance(30)  # The worker tries again what it could not count.
    served.drain()

    assert (result.status, result.json["failed"], served.stack.items()) == (1, [step], before)


def test_a_code_that_works_twice_is_caught(served, monkeypatch):
    monkeypatch.setattr("onetime.codes.store._unused_at", lambda location: [])

    assert smoke(served, only=["codes"]).json["failed"] == ["codes"]


def test_a_redeem_code_that_gives_too_many_uses_is_caught(served, monkeypatch):
    monkeypatch.setattr(IssuedCode, "counters_with_room", lambda *_: {0: 10**9})
    monkeypatch.setattr(IssuedCode, "state", lambda *_: "live")

    assert smoke(served, only=["redemptions"]).json["failed"] == ["redemptions"]


def test_one_503_in_the_rush_is_caught(served):
    failures = [aws_error("ValidationException")]

    def fail_once(call, proceed):
        if current_invocation.get().operation == "redeem_code":
            with suppress(IndexError):
                return failures.pop()(call, proceed)
        return proceed()

    with fault(served, "dynamodb:TransactWriteItems", fail_once):
        assert smoke(served, only=["redemptions"]).json["failed"] == ["redemptions"]


def test_a_hold_that_is_refused_does_not_pass_for_one_that_has_lapsed(served, monkeypatch):
    monkeypatch.setattr(IssuedCode, "state", lambda *_: "revoked")

    assert smoke(served, only=["queue"]).json["failed"] == ["queue"]
