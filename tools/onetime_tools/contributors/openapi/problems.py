"""Each error code's meaning and extra members, for the OpenAPI file."""

from typing import Any

from onetime.core.errors import Refusal
from onetime.web.problems import STATUS, TITLES

ANYWHERE = [
    Refusal.UNAUTHORIZED,
    Refusal.FORBIDDEN,
    Refusal.ORIGIN_NOT_ALLOWED,
    Refusal.NOT_FOUND,
    Refusal.TOO_LARGE,
    Refusal.INVALID_REQUEST,
    Refusal.RATE_LIMITED,
    Refusal.INTERNAL_ERROR,
    Refusal.UNAVAILABLE,
]

_MEANINGS: dict[Refusal, tuple[str, dict[str, Any]]] = {
    Refusal.ALREADY_IMPORTED: (
        "An import has had this id or login. Its account may have changed or gone since.",
        {"imported": {"email": "5f0c1e7a"}},
    ),
    Refusal.ALREADY_REDEEMED: (
        "This subject holds or has redeemed this code.",
        {"redemption_id": "0c6a1f", "held": False},
    ),
    Refusal.ALREADY_USED: ("It has been used.", {}),
    Refusal.ATTEMPTS_EXCEEDED: ("The code has had all of its guesses.", {"resend_in": 0}),
    Refusal.CAMPAIGN_EXISTS: ("A campaign has this id.", {}),
    Refusal.CAMPAIGN_FULL: ("The batch would pass the campaign's size.", {"remaining": 3}),
    Refusal.CAPTCHA_REQUIRED: (
        "Repeat with a new `captcha_token`.",
        {"site_key": "0x4AAA", "action": "send_code"},
    ),
    Refusal.CODE_INVALID: (
        "It may be mistyped, used or expired. With `explain`, `reason` says which.",
        {},
    ),
    Refusal.CODE_REQUIRED: ("Repeat with `code`, from the authenticator or a backup.", {}),
    Refusal.CODE_SPACE_EXHAUSTED: ("No unused code of this length could be found.", {}),
    Refusal.CODE_TAKEN: (
        "A chosen code has been issued, and was not revoked unused.",
        {"codes": ["WELCOME10"], "in_this_campaign": []},
    ),
    Refusal.DELIVERY_FAILED: (
        "Every provider refused the message. Nothing has changed.",
        {"code_is_live": True, "other_channels": ["voice"]},
    ),
    Refusal.DESTINATION_NOT_ALLOWED: (
        "The stack does not send there, or there is a block.",
        {"other_channels": ["voice"]},
    ),
    Refusal.EXPIRED: ("It has expired.", {}),
    Refusal.FORBIDDEN: ("The key lacks the scope.", {}),
    Refusal.IDEMPOTENCY_CONFLICT: ("The key has another body, or is still in flight.", {}),
    Refusal.INTERNAL_ERROR: ("The service has a fault.", {}),
    Refusal.INVALID_CREDENTIALS: ("The login or the password is wrong.", {}),
    Refusal.INVALID_RECIPIENT: ("This address cannot take the message.", {}),
    Refusal.INVALID_REQUEST: ("A field is missing, unknown or malformed.", {}),
    Refusal.LINK_INVALID: ("The link is unknown, used, expired or replaced.", {}),
    Refusal.LOGIN_TAKEN: (
        "Another account has this login or id.",
        {"taken": {"email": "5f0c1e7a"}},
    ),
    Refusal.NOT_FOUND: ("There is no such route or resource.", {}),
    Refusal.ORIGIN_NOT_ALLOWED: ("The page's origin is not listed.", {}),
    Refusal.PASSWORD_REQUIRED: ("Repeat with `password`.", {"min_length": 12}),
    Refusal.PROOF_INVALID: ("The proof is expired, spent, foreign or for something else.", {}),
    Refusal.RATE_LIMITED: (
        "A limit is reached. For a message, `reason` is source, inbox, range, country or budget.",
        {"retry_after": 500},
    ),
    Refusal.SEND_LIMIT_EXCEEDED: (
        "The address had a message too recently.",
        {"retry_after": 5, "code_is_live": True},
    ),
    Refusal.SIGN_UP_CLOSED: ("The stack takes no public sign-ups.", {}),
    Refusal.SUPERSEDED: ("A newer code has replaced this one.", {"attempts_left": 4}),
    Refusal.TOO_GUESSABLE: ("Codes of this length would be too easy to guess.", {"length": 8}),
    Refusal.TOO_LARGE: ("The body is too large.", {}),
    Refusal.UNAUTHORIZED: ("The key or token is missing, wrong or ended.", {}),
    Refusal.UNAVAILABLE: ("The service cannot decide right now. Retry.", {}),
    Refusal.WEAK_PASSWORD: (
        "`reason` is too_short, too_long, common, repetitive or login.",
        {"min_length": 12, "reason": "common"},
    ),
    Refusal.WRONG_CODE: ("This is not the code.", {"attempts_left": 4}),
}
_TYPES = {str: "string", int: "integer", bool: "boolean", dict: "object", list: "array"}


def example(code: Refusal) -> dict[str, Any]:
    meaning, more = _MEANINGS[code]
    status = STATUS[code]
    return {"title": TITLES[status], "status": status, "code": code, "detail": meaning, **more}


def schema() -> dict[str, Any]:
    members = {name: value for code in Refusal for name, value in example(code).items()}
    properties: dict[str, Any] = {
        name: {"type": _TYPES.get(type(value))} for name, value in members.items()
    }
    properties["other_channels"]["items"] = {"$ref": "#/components/schemas/Channel"}
    properties["codes"]["items"] = properties["in_this_campaign"]["items"] = {"type": "string"}
    return {
        "description": "RFC 9457. Switch on `code`; the other members come with some codes.",
        "type": "object",
        "required": ["title", "status", "code", "detail"],
        "properties": properties | {"code": {"type": "string", "enum": list(Refusal)}},
    }


def responses(codes: list[Refusal]) -> dict[str, Any]:
    by_status: dict[int, list[Refusal]] = {}
    for code in sorted(codes, key=lambda code: (STATUS[code], code)):
        by_status.setdefault(STATUS[code], []).append(code)
    return {
        str(status): {
            "description": ", ".join(f"`{code}`" for code in group),
            **(
                {"headers": {"Retry-After": {"schema": {"type": "integer"}}}}
                if status == 429
                else {}
            ),
            "content": {
                "application/problem+json": {
                    "schema": {"$ref": "#/components/schemas/Problem"},
                    "examples": {code: {"$ref": f"#/components/examples/{code}"} for code in group},
                }
            },
        }
        for status, group in by_status.items()
    }
