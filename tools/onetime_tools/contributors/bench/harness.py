"""What the benchmarks share: a figure, and a local stack that is called without HTTP."""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any

from onetime_tools import project
from onetime_tools.local.stack import LocalStack

_serial = count()


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: float | None
    detail: str = ""

    @property
    def met(self) -> bool:
        return self.target is None or self.value <= self.target


def event(operation: str, body: object = None, **changes: Any) -> dict[str, Any]:
    """Return the operation's event from events/, from a source address of its own."""
    loaded: dict[str, Any] = json.loads((project.ROOT / "events" / f"{operation}.json").read_text())
    if "requestContext" in loaded:
        number = next(_serial)
        loaded["requestContext"]["identity"]["sourceIp"] = (
            f"10.0.{number // 256 % 256}.{number % 256}"
        )
    return loaded | changes | ({"body": json.dumps(body)} if body else {})


def call(stack: LocalStack, operation: str, body: object = None, **changes: Any) -> Any:
    result, _ = stack.invoke(operation, event(operation, body, **changes))
    if result["statusCode"] >= 400:
        raise RuntimeError(f"{operation}: {result['body']}")
    return json.loads(result["body"])


def new_sms() -> dict[str, str]:
    """Return a send to a number in a block of its own."""
    return {"channel": "sms", "to": f"+82102{next(_serial) % 10000:04}000"}


def right_guess(stack: LocalStack) -> dict[str, str]:
    sent = call(stack, "send_code", new_sms())
    return {"verification_id": sent["verification_id"], "code": stack.providers.inbox[-1]["code"]}
