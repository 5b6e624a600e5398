"""The queues and the bus, which the relay and the workers share."""

from onetime.core import aws
from onetime.outbox.bus import EventBus
from onetime.outbox.queue import Queue
from onetime.wiring.stack import once, settings


@once
def job_queue() -> Queue:
    return Queue(aws.client("sqs"), settings().job_queue)


@once
def bulk_queue() -> Queue:
    return Queue(aws.client("sqs"), settings().bulk_queue)


@once
def lapse_queue() -> Queue:
    return Queue(aws.client("sqs"), settings().lapse_queue)


@once
def event_bus() -> EventBus:
    return EventBus(aws.client("events"), settings().event_bus)
