"""The worker that frees lapsed holds. It has its own queue, so that mail never delays it."""

from onetime.outbox.job_store import JobStore
from onetime.outbox.worker import Handlers, Worker
from onetime.redeem.ledger import LapseWork
from onetime.wiring.ledger import settler
from onetime.wiring.queues import event_bus, lapse_queue
from onetime.wiring.stack import clock, once, table


@once
def lapse_handlers() -> Handlers:
    return Handlers({LapseWork: settler().lapse})


@once
def lapse_worker() -> Worker:
    return Worker(
        handlers=lapse_handlers,
        jobs=JobStore(table()),
        queue=lapse_queue(),
        bus=event_bus(),
        clock=clock(),
    )
