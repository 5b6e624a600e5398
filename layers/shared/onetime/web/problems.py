"""Refusals as RFC 9457 problems. This is the only place that gives them a status."""

import json

from onetime.core.errors import Refusal, RefusedError
from onetime.web.http import HttpResponse

STATUS = {
    Refusal.CODE_INVALID: 400,
    Refusal.LINK_INVALID: 400,
    Refusal.PROOF_INVALID: 400,
    Refusal.WRONG_CODE: 400,
    Refusal.CODE_REQUIRED: 401,
    Refusal.INVALID_CREDENTIALS: 401,
    Refusal.UNAUTHORIZED: 401,
    Refusal.CAPTCHA_REQUIRED: 403,
    Refusal.DESTINATION_NOT_ALLOWED: 403,
    Refusal.FORBIDDEN: 403,
    Refusal.ORIGIN_NOT_ALLOWED: 403,
    Refusal.SIGN_UP_CLOSED: 403,
    Refusal.NOT_FOUND: 404,
    Refusal.ALREADY_REDEEMED: 409,
    Refusal.ALREADY_USED: 409,
    Refusal.CAMPAIGN_EXISTS: 409,
    Refusal.CAMPAIGN_FULL: 409,
    Refusal.CODE_SPACE_EXHAUSTED: 409,
    Refusal.CODE_TAKEN: 409,
    Refusal.IDEMPOTENCY_CONFLICT: 409,
    Refusal.LOGIN_TAKEN: 409,
    Refusal.ALREADY_IMPORTED: 409,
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
    Refusal.DELIVERY_FAILED: 503,  # Cloudflare would put its own page in place of a 502.
    Refusal.UNAVAILABLE: 503,
}
# RFC 9110's reason phrases, written out because Python's differ between its versions.
TITLES = {
    400: "Bad Request",
    401: "Unauthorized",
    403: "Forbidden",
    404: "Not Found",
    409: "Conflict",
    410: "Gone",
    413: "Content Too Large",
    422: "Unprocessable Content",
    429: "Too Many Requests",
    500: "Internal Server Error",
    503: "Service Unavailable",
}


def problem(error: RefusedError) -> HttpResponse:
    status = STATUS[error.code]
    body = {
        "title": TITLES[status],
        "status": status,
        "code": error.code,
        "detail": error.detail,
        **error.fields,
    }
    headers = {"Content-Type": "application/problem+json"}
    if "retry_after" in error.fields:
        headers["Retry-After"] = str(error.fields["retry_after"])
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return HttpResponse(status, json.dumps(body), headers)
