"""Takes one measurement in a new Python, with only the built function and its layer on the path.

It reads its orders as JSON on standard input, and prints its result as the last line.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

Handler = Callable[[Any, Any], Any]

CONTEXT = SimpleNamespace(
    function_name="bench", memory_limit_in_mb=512, invoked_function_arn="", aws_request_id="0" * 36
)


def bare_handler(table: str) -> Handler:
    """Make the baseline: boto3 and one UpdateItem."""
    client = importlib.import_module("boto3").client("dynamodb")
    return lambda event, context: client.update_item(
        TableName=table,
        Key={"pk": {"S": "bare"}, "sk": {"S": "-"}},
        UpdateExpression="ADD n :one",
        ExpressionAttributeValues={":one": {"N": "1"}},
    )


def cold(table: str, module: str | None, event: Any) -> dict[str, Any]:
    started = time.perf_counter()
    handler = importlib.import_module(module).handler if module else bare_handler(table)
    cpu_after_import = time.process_time()
    result = handler(event, CONTEXT) or {}
    request_cpu, seconds = time.process_time() - cpu_after_import, time.perf_counter() - started
    with open("/proc/self/status") as status:  # noqa: PTH123 - pathlib would be one more import.
        peak = next(line for line in status if line.startswith("VmHWM")).split()[1]
    return {
        "seconds": seconds,
        "request_cpu": request_cpu,
        "status": result.get("statusCode"),
        "megabytes": int(peak) / 1024,
    }


def warm(
    table: str, module: str, events: list[Any], delay: float = 0
) -> list[tuple[int, float, float]]:
    """Time each event, and the baseline right after it. Every call to AWS takes `delay` longer."""
    connection = importlib.import_module("botocore.httpsession").URLLib3Session
    send = connection.send
    connection.send = lambda *given: time.sleep(delay) or send(*given)  # type: ignore[func-returns-value]
    handlers = importlib.import_module(module).handler, bare_handler(table)
    timings = []
    for event in events:
        started = time.perf_counter()
        status = handlers[0](event, CONTEXT)["statusCode"]
        between = time.perf_counter()
        handlers[1](event, CONTEXT)
        timings.append((status, between - started, time.perf_counter() - between))
    return timings


if __name__ == "__main__":
    orders = json.load(sys.stdin)
    print(json.dumps(warm(**orders) if "events" in orders else cold(**orders)))
