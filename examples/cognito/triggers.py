"""Cognito's three custom-auth triggers, which log a user in by a code that Onetime texts.

Cognito waits five seconds for a trigger, and then runs it again, up to three times. An event has
no id by which a repeat could be recognised. So each login starts with an empty challenge, whose
only job is to make one. That id is the send's Idempotency-Key.
"""

import logging
import os
import uuid
from functools import cache
from typing import Any

import boto3

from onetime_client import Onetime, OnetimeError, RefusedError

PURPOSE = "cognito_login"
MOST_GUESSES = 5
# These are faults in the set-up, and not verdicts on a user.
OUR_FAULTS = ("UNAUTHORIZED", "FORBIDDEN", "NOT_FOUND")

Event = dict[str, Any]


@cache
def onetime() -> Onetime:
    secret = boto3.client("secretsmanager").get_secret_value(SecretId=os.environ["KEY_SECRET"])
    return Onetime(key=secret["SecretString"])


def define(event: Event, _: object) -> Event:
    steps = event["request"]["session"]
    is_ours = all(step["challengeName"] == "CUSTOM_CHALLENGE" for step in steps)
    is_proven = is_ours and bool(steps) and steps[-1]["challengeResult"] is True
    has_failed = not is_proven and (not is_ours or len(steps) > MOST_GUESSES)
    event["response"] = {"issueTokens": is_proven, "failAuthentication": has_failed}
    if not (is_proven or has_failed):
        event["response"]["challengeName"] = "CUSTOM_CHALLENGE"
    return event


def create(event: Event, _: object) -> Event:
    request, challenge_id = event["request"], str(uuid.uuid4())
    steps, phone = request["session"], verified_phone(request)
    if len(steps) == 1 and phone:  # Later calls follow a wrong code, and send nothing.
        locale = (request.get("clientMetadata") or {}).get("locale", "")
        text_code(phone, locale, login_id=steps[0]["challengeMetadata"])
    step = "code" if steps else "start"
    event["response"] = {
        "publicChallengeParameters": {"step": step},
        "privateChallengeParameters": {"step": step, "id": challenge_id},
        "challengeMetadata": challenge_id,
    }
    return event


def verify(event: Event, _: object) -> Event:
    request = event["request"]
    challenge, phone = request["privateChallengeParameters"], verified_phone(request)
    is_asked = challenge["step"] == "code" and bool(phone)
    is_right = is_asked and check_code(phone, request["challengeAnswer"], challenge["id"])
    event["response"] = {"answerCorrect": is_right}
    return event


def verified_phone(request: Event) -> str:
    """An unverified number may be a typo, whose owner would then get the account."""
    user = request.get("userAttributes") or {}
    return user.get("phone_number", "") if user.get("phone_number_verified") == "true" else ""


def text_code(phone: str, locale: str, login_id: str) -> None:
    try:
        onetime().send_code(
            channel="sms", to=phone, purpose=PURPOSE, locale=locale[:35], idempotency_key=login_id
        )
    except OnetimeError as error:
        if error.code != "IDEMPOTENCY_CONFLICT":  # That means an earlier attempt is still sending.
            pass_over(error)


def check_code(phone: str, code: str, challenge_id: str) -> bool:
    """Check by address, so that an earlier login's code works if this login's send was refused."""
    try:
        onetime().check_code(
            channel="sms", to=phone, purpose=PURPOSE, code=code, idempotency_key=challenge_id
        )
    except RefusedError as error:
        pass_over(error)
        return False
    return True


def pass_over(error: OnetimeError) -> None:
    """Keep a refusal from the app, since it shows that the user exists. Raise anything else."""
    is_throttled = error.code == "RATE_LIMITED" and "reason" not in error.problem
    if not isinstance(error, RefusedError) or error.code in OUR_FAULTS or is_throttled:
        raise error
    logging.warning("Onetime refused: %s", error.code)
