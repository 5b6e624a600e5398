"""The AWS bill for a million SMS verifications, from what one of them is seen to use."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextvars import Context

from werkzeug import Response

from onetime.core.building import built
from onetime.storage.table import Table
from onetime.storage.writes import Key, from_wire, key_of
from onetime_tools.contributors.bench.harness import Figure, call, right_guess
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.template import document
from onetime_tools.local.wire import Call, Invocation, current_invocation

# US dollars for one of each, in us-east-1.
PRICES = {
    "API requests": 3.50e-6,
    "WAF requests": 0.60e-6,
    "invocations": 0.20e-6,
    "GB-seconds": 0.0000133334,
    "write units": 0.625e-6,
    "read units": 0.125e-6,
    "stored bytes": 0.25e-9,  # A code's item lasts a month.
    "events": 1.00e-6,
    "log bytes": 0.50e-9,
}
# No emulator can say how long AWS takes, so these are assumed.
_SECONDS = {"dynamodb": 0.010, "sns": 0.100, "events": 0.030, "invocation": 0.010}
_LAMBDAS_OWN_LOG_BYTES = 350


def cost(stack: LocalStack) -> Iterator[Figure]:
    used: Counter[str] = Counter()
    invocations: dict[int, Invocation] = {}

    def meter(made: Call, proceed: Callable[[], Response]) -> Response:
        response = proceed()
        if invocation := current_invocation.get():
            invocations[id(invocation)] = invocation
        used.update(_units(made, response))
        return response

    stack.wire.interceptors.append(meter)
    call(stack, "check_code", right_guess(stack))
    stack.sources.drain()

    calls = [made.action for invocation in invocations.values() for made in invocation.calls]
    seconds = len(invocations) * _SECONDS["invocation"] + sum(
        _SECONDS[c.partition(":")[0]] for c in calls
    )
    requests = sum(
        stack.template.functions[i.operation].route is not None for i in invocations.values()
    )
    logged = sum(len(line["message"].encode()) + 26 for line in stack.account.logs.events)
    usage = {
        **used,
        "API requests": requests,
        "WAF requests": requests,
        "invocations": len(invocations),
        "GB-seconds": seconds * document()["Globals"]["Function"]["MemorySize"] / 1024,
        "stored bytes": sum(
            _size(item) + 100
            for item in stack.items()
            if item["pk"].startswith(("to#", "report#", "counted#"))
        ),
        "events": len(stack.providers.events),
        "log bytes": logged + len(invocations) * _LAMBDAS_OWN_LOG_BYTES,
    }
    dollars = {name: 1e6 * usage[name] * price for name, price in PRICES.items()}
    detail = "; ".join(f"{usage[name]:g} {name} ${amount:.2f}" for name, amount in dollars.items())
    yield Figure("A million verifications", sum(dollars.values()), " USD", 27, detail)


def write_units(made: Call) -> dict[Key, int]:
    """Say what a call that has just been made has cost on each item."""
    writes, factor = [], 1
    if made.action in ("dynamodb:UpdateItem", "dynamodb:PutItem"):
        writes = [made.request.get_json(force=True)]
    elif made.action == "dynamodb:TransactWriteItems":  # A transaction costs double.
        actions = made.request.get_json(force=True)["TransactItems"]
        writes, factor = [write for action in actions for write in action.values()], 2
    keys = (key_of(from_wire(write.get("Key") or write["Item"])) for write in writes)
    unmetered = Context()
    return {
        key: factor * math.ceil(_size(unmetered.run(built(Table).get, key)) / 1024) for key in keys
    }


def _units(made: Call, response: Response) -> dict[str, int]:
    if not made.action.startswith("dynamodb:"):
        return {}
    asked = made.request.get_json(force=True)
    match made.action.removeprefix("dynamodb:"):
        case "UpdateItem" | "PutItem" | "TransactWriteItems":
            return {"write units": sum(write_units(made).values())}
        case "GetItem" | "Query":
            return {"read units": math.ceil(len(response.get_data()) / 4096)}
        case "BatchGetItem":  # None of its items is near a unit's 4 KB.
            return {"read units": sum(len(each["Keys"]) for each in asked["RequestItems"].values())}
    raise NotImplementedError(f"{made.action} is not priced.")


def _size(item: object) -> int:
    """Measure an item as compact JSON, which is a little more than DynamoDB counts."""
    return len(json.dumps(item, separators=(",", ":")))
