"""Each item's share of the table's writes, on a stack that is sized for a very large load."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from werkzeug import Response

from onetime.core.clock import DAY, MINUTE
from onetime.storage.writes import Key
from onetime_tools.command.capacity import Traffic, size
from onetime_tools.contributors.bench.cost import write_units
from onetime_tools.contributors.bench.harness import Figure, call, right_guess
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.wire import Call

PER_SECOND = 5000
_SIZING = size(Traffic(PER_SECOND * DAY, PER_SECOND * MINUTE))
PARAMETERS = {name: str(value) for name, value in _SIZING.parameters.items()}


def hot_items(stack: LocalStack, verifications: int = 1000) -> Iterator[Figure]:
    """The relay runs after each verification. Under load its batches are larger, and cost less."""
    units: Counter[Key] = Counter()

    def meter(made: Call, proceed: Callable[[], Response]) -> Response:
        response = proceed()
        units.update(write_units(made))
        return response

    stack.wire.interceptors.append(meter)
    for _ in range(verifications):
        call(stack, "check_code", right_guess(stack))
        stack.sources.drain()

    by_kind: dict[str, list[int]] = defaultdict(list)
    for key, written in units.items():
        by_kind[key.pk.partition("#")[0]].append(written)
    for kind, items in sorted(by_kind.items(), key=lambda entry: -max(entry[1])):
        yield Figure(
            f"Busiest `{kind}` item, at {PER_SECOND:,} a second",
            PER_SECOND * max(items) / verifications,
            " WCU",
            500,
            f"{max(items) / units.total():.2%} of all writes; its kind takes "
            f"{sum(items) / verifications:.1f} units a verification, over {len(items):,} items",
        )
