"""Tells accepted, refused and unknown apart for any AWS service that sends."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from botocore import exceptions

from onetime.core.aws import AWS_ERRORS, error_name
from onetime.providers.port import OPTED_OUT, Outcome, Receipt, if_shaped

_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)


def receipt_of(send: Callable[[], Mapping[str, str]], *, will_report: bool) -> Receipt:
    """Make the call, which answers with a `MessageId`."""
    try:
        receipt = Receipt(Outcome.ACCEPTED, provider_id=send().get("MessageId"))
    except AWS_ERRORS as error:
        receipt = receipt_for_error(error)
    return replace(receipt, will_report=will_report)


def receipt_for_error(error: Exception) -> Receipt:
    """Only a 4xx answer, or a request that never left, proves that nothing was sent."""
    reason = error_name(error)
    if isinstance(error, _NEVER_LEFT):
        return Receipt(Outcome.REFUSED, reason=reason, retryable=True)
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if 400 <= status < 500:
            throttled = status == 429 or reason.startswith("Throttl")
            # End User Messaging has one error for many causes, and names the cause apart.
            cause = if_shaped(error.response.get("Reason"), r"[A-Z_]+")
            reason = OPTED_OUT if cause == "DESTINATION_PHONE_NUMBER_OPTED_OUT" else cause or reason
            return Receipt(Outcome.REFUSED, reason=reason, retryable=throttled)
    return Receipt(Outcome.UNKNOWN, reason=reason)
