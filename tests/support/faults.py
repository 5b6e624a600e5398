"""Things that go wrong between a function and AWS, injected below the SDK's retries."""

import contextvars
import json
import threading
import time
from contextlib import contextmanager

from botocore.exceptions import ReadTimeoutError
from werkzeug import Response

from tests.support.calls import Named


class Crash(BaseException):
    """The execution environment is gone: no handler of exceptions gets to run."""


@contextmanager
def fault(app, target, effect, *, once=False):
    """Apply an effect to a call named in `calls`, or to all calls whose action starts so."""
    target = Named(target) if isinstance(target, str) else target
    seen = []

    def interceptor(call, proceed):
        if not target.matches(call) or (once and seen):
            return proceed()
        seen.append(call)
        return effect(call, proceed)

    app.stack.wire.interceptors.append(interceptor)
    try:
        yield
    finally:
        app.stack.wire.interceptors.remove(interceptor)
    assert seen, f"The fault at {target} was never reached."


def aws_error(code, status=400, **fields):
    def effect(call, proceed):
        if call.action.startswith("sns:"):
            xml = f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"
            return Response(xml, status)
        body = json.dumps({"__type": code, "message": "Injected.", **fields})
        return Response(body, status, {"X-Amzn-ErrorType": code})

    return effect


def raises(error):
    def effect(call, proceed):
        raise error

    return effect


outage = aws_error("InternalServerError", 500)
crash = raises(Crash())


def conflict(call, proceed):
    """The write met another transaction, which no emulator does by itself."""
    actions = call.request.get_json(force=True).get("TransactItems")
    if actions is None:
        return aws_error("TransactionConflictException")(call, proceed)
    reasons = [{"Code": "TransactionConflict"}] + [{"Code": "None"}] * (len(actions) - 1)
    return aws_error("TransactionCanceledException", CancellationReasons=reasons)(call, proceed)


def lost_answer(call, proceed):
    proceed()
    raise ReadTimeoutError(endpoint_url="")


def never_answered(call, proceed):
    """The call takes effect, but its caller is told of an outage."""
    proceed()
    return outage(call, proceed)


def lost_answer_then(meanwhile):
    """The call takes effect, something else happens, and only then does the SDK time out."""

    def effect(call, proceed):
        proceed()
        contextvars.Context().run(meanwhile)
        raise ReadTimeoutError(endpoint_url="")

    return effect


def after(meanwhile):
    """Something else happens just before the call."""

    def effect(call, proceed):
        contextvars.Context().run(meanwhile)
        return proceed()

    return effect


def overlapping(milliseconds=5):
    """Cancel a write to an item that a transaction is still at work on, as DynamoDB does."""
    busy, lock = set(), threading.Lock()

    def effect(call, proceed):
        body = call.request.get_json(force=True)
        actions = [next(iter(action.values())) for action in body.get("TransactItems", [])]
        is_single_write = call.action.endswith(("PutItem", "UpdateItem", "DeleteItem"))
        keys = [_key_of(write) for write in ([body] if is_single_write else actions)]
        with lock:
            met = busy.intersection(keys)
            busy.update(keys if actions and not met else [])
        if met:
            effect.cancelled += 1
            return conflict(call, proceed)
        if not actions:
            return proceed()
        try:
            time.sleep(milliseconds / 1000)  # This is the overlap, not a wait for something.
            return proceed()
        finally:
            with lock:
                busy.difference_update(keys)

    effect.cancelled = 0
    return effect


def _key_of(write):
    item = write.get("Key") or write["Item"]
    return item["pk"]["S"], item["sk"]["S"]


def requests_of(app, action, send):
    """Return the first such call that a successful send makes."""
    made = []
    with fault(app, action, lambda call, proceed: made.append(call) or proceed()):
        assert send().status == 201
    return made[0]
