"""What the benchmarks share: a figure, and a local stack that is called without HTTP."""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any

from onetime_tools import project
from onetime_tools.local.stack import LocalStack

_serial, _ranges = count(), count(2000)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: float | None
    detail: str = ""
    is_floor: bool = False
    """The target is the least that will do, and not the most."""

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value >= self.target if self.is_floor else self.value <= self.target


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
    """Return a send to a number in a range of its own."""
    return {"channel": "sms", "to": f"+8210{next(_ranges)}0000"}


def right_guess(stack: LocalStack) -> dict[str, str]:
    sent = call(stack, "send_code", new_sms())
    return {"verification_id": sent["verification_id"], "code": stack.providers.inbox[-1]["code"]}
