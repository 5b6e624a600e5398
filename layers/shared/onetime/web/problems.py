"""Refusals as RFC 9457 problems. This is the only place that gives them a status."""

import json
from http import HTTPStatus

from onetime.core.errors import Refusal, RefusedError
from onetime.web.http import HttpResponse

STATUS = {
    Refusal.CODE_INVALID: 400,
    Refusal.LINK_INVALID: 400,
    Refusal.PROOF_INVALID: 400,
    Refusal.WRONG_CODE: 400,
    Refusal.INVALID_CREDENTIALS: 401,
    Refusal.UNAUTHORIZED: 401,
    Refusal.CAPTCHA_REQUIRED: 403,
    Refusal.DESTINATION_NOT_ALLOWED: 403,
    Refusal.ORIGIN_NOT_ALLOWED: 403,
    Refusal.SIGN_UP_CLOSED: 403,
    Refusal.NOT_FOUND: 404,
    Refusal.ALREADY_REDEEMED: 409,
    Refusal.ALREADY_USED: 409,
    Refusal.CAMPAIGN_EXISTS: 409,
    Refusal.CAMPAIGN_FULL: 409,
    Refusal.CODE_SPACE_EXHAUSTED: 409,
    Refusal.IDEMPOTENCY_CONFLICT: 409,
    Refusal.LOGIN_TAKEN: 409,
    Refusal.SUPERSEDED: 409,
    Refusal.TOO_GUESSABLE: 409,
    Refusal.ATTEMPTS_EXCEEDED: 410,
    Refusal.EXPIRED: 410,
    Refusal.TOO_LARGE: 413,
    Refusal.INVALID_RECIPIENT: 422,
    Refusal.INVALID_REQUEST: 422,
    Refusal.PASSWORD_REQUIRED: 422,
    Refusal.WEAK_PASSWORD: 422,
    Refusal.RATE_LIMITED: 429,
    Refusal.SEND_LIMIT_EXCEEDED: 429,
    Refusal.INTERNAL_ERROR: 500,
    Refusal.DELIVERY_FAILED: 502,
    Refusal.UNAVAILABLE: 503,
}


def problem(error: RefusedError) -> HttpResponse:
    status = STATUS[error.code]
    body = {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": error.code,
        "detail": error.detail,
        **error.fields,
    }
    headers = {"Content-Type": "application/problem+json"}
    if "retry_after" in error.fields:
        headers["Retry-After"] = str(error.fields["retry_after"])
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return HttpResponse(status, json.dumps(body), headers)
