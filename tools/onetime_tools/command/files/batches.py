"""What issuing generated codes and issuing chosen ones have in common."""

import json
from collections.abc import Iterable, Iterator
from typing import TypeVar

from onetime.redeem.issuing import BATCH_LIMIT

_BATCH_BYTES = 200_000  # Within the API's limit for a body.

T = TypeVar("T")


def in_batches(rows: Iterable[T]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(json.dumps(row, default=vars))
        if len(batch) == BATCH_LIMIT or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
