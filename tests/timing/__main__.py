"""Times every operation and the command's bulk jobs, with 5 ms added to each AWS call.

It is among the tests because they know how to take each function down its success path.
"""

import logging
import secrets
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from onetime.core import telemetry
from onetime_tools.local.app import served_stack
from onetime_tools.local.stack import local_stack
from onetime_tools.local.turnstile import CAPTCHA_ON
from onetime_tools.local.wire import current_invocation
from tests.support.app import App, StoppedClock
from tests.support.command import run
from tests.support.event_files import FUNCTIONS, policy_for, prepared_event

ADDED_SECONDS, ROUNDS = 0.005, 3


@contextmanager
def on_a_network(stack):
    """Delay each call. Yields the calls by function, and the seconds that the emulator takes."""
    calls, emulator = Counter(), []

    def delay(call, proceed):
        calls[current_invocation.get().operation] += 1
        time.sleep(ADDED_SECONDS)
        started = time.perf_counter()
        try:
            return proceed()
        finally:
            emulator.append(time.perf_counter() - started)

    stack.wire.interceptors.append(delay)
    yield calls, emulator
    stack.wire.interceptors.remove(delay)


def with_history(app):
    """Give the lookup something to find: an account, with ten codes, a link and a session."""
    app.account()
    app.log_in()
    app.link()
    for _ in range(10):
        app.advance(60)
        app.check(app.send())
    app.drain()


def time_once(operation):
    options = {"parameters": CAPTCHA_ON, "policy": policy_for(operation), "clock": StoppedClock()}
    with local_stack(**options) as stack:
        app = App(stack)
        if operation in ("look_up", "erase_address"):
            with_history(app)
        event = prepared_event(app, operation)
        event["headers"]["Idempotency-Key"] = "as every client sends one"
        stack.start(operation)
        stack.warm_up()
        app.listed("/campaigns")  # A process checks once that the lists are whole.
        with on_a_network(stack) as (_, emulator):
            started = time.perf_counter()
            result, invocation = stack.invoke(operation, event)
            seconds = time.perf_counter() - started - sum(emulator)
        assert result["statusCode"] < 300, result
        return seconds, [call.action.partition(":")[2] for call in invocation.calls]


def operations(names):
    timed = {name: [time_once(name) for _ in range(ROUNDS)] for name in names}
    medians = {name: median(seconds for seconds, _ in runs) for name, runs in timed.items()}
    for name in sorted(medians, key=medians.get, reverse=True):
        calls = timed[name][-1][1]
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(calls).items())
        print(f"{name:26}{medians[name] * 1000:5.0f} ms {len(calls):3} calls  {kinds}")


def bulk_jobs(folder, times):
    people, codes = 200 * times, 1000 * times
    staff, chosen = folder / f"staff-{times}.csv", folder / f"chosen-{times}.csv"
    rows = (f"person{n}@example.com,+8210{20_000_000 + n * 37}" for n in range(people))
    staff.write_text("\n".join(["email,mobile", *rows]))
    chosen.write_text("\n".join(["code", *(secrets.token_hex(8) for _ in range(codes))]))
    issue, out = ["redeem", "issue"], ["--out", folder / f"out-{times}.csv"]
    jobs = {
        "accounts import": (people, ["accounts", "import", staff]),
        "accounts import, again": (people, ["accounts", "import", staff]),
        "accounts export": (people, ["accounts", "export", "--out", folder / f"all-{times}.csv"]),
        "redeem issue --count": (codes, [*issue, "made", "--count", codes, *out]),
        "redeem issue --codes": (codes, [*issue, "chosen", "--codes", chosen]),
    }
    with served_stack() as stack:
        App(stack).campaign("made", size=codes)
        App(stack).campaign("chosen", size=codes, method="chosen")
        for name, (size, arguments) in jobs.items():
            stack.sources.drain()
            with on_a_network(stack) as (calls, _):
                started = time.perf_counter()
                result = run(*arguments, "--url", stack.url)
                seconds = time.perf_counter() - started
            assert result.returncode == 0, result.stdout + result.stderr
            own = sum(count for function, count in calls.items() if FUNCTIONS[function].route)
            print(f"{name:26}{size:6} rows {seconds:5.1f} s {own:6} calls", flush=True)


telemetry.logger().setLevel(logging.CRITICAL)
wanted = sys.argv[1:] or ["operations", "bulk"]
endpoints = [name for name, function in FUNCTIONS.items() if function.route]
operations([name for name in endpoints if name in wanted or "operations" in wanted])
for times in (1, 10) if "bulk" in wanted else ():
    with tempfile.TemporaryDirectory() as scratch:
        bulk_jobs(Path(scratch), times)
