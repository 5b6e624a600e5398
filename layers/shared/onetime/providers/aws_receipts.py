"""Tells accepted, refused and unknown apart for any AWS service that sends."""

from collections.abc import Mapping

from botocore import exceptions

from onetime.core.aws import error_name
from onetime.providers.port import Outcome, Receipt

_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)


def receipt_for_answer(answer: Mapping[str, str]) -> Receipt:
    return Receipt(Outcome.ACCEPTED, provider_id=answer.get("MessageId"))


def receipt_for_error(error: Exception) -> Receipt:
    """Only a 4xx answer, or a request that never left, proves that nothing was sent."""
    reason = error_name(error)
    if isinstance(error, _NEVER_LEFT):
        return Receipt(Outcome.REFUSED, reason=reason, retryable=True)
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if 400 <= status < 500:
            throttled = status == 429 or reason.startswith("Throttl")
            return Receipt(Outcome.REFUSED, reason=reason, retryable=throttled)
    return Receipt(Outcome.UNKNOWN, reason=reason)
