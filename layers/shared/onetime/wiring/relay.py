"""The relay, and who subscribes to it."""

from onetime.codes.events import code_counts, code_verified
from onetime.core import aws
from onetime.delivery.counting import KeepCounts
from onetime.delivery.daily_counts import DailyCounts
from onetime.outbox.changes import Subscriber
from onetime.outbox.queue import Queue
from onetime.outbox.relay import Relay
from onetime.outbox.subscribers import PublishEvents, QueueJobs, QueueWebhooks
from onetime.redeem.state import LAPSE
from onetime.redeem.totals import CountRedemptions
from onetime.wiring.abuse import allowances, counters
from onetime.wiring.queues import event_bus, job_queue, lapse_queue
from onetime.wiring.stack import clock, once, settings, table


@once
def relay() -> Relay:
    subscribers: list[Subscriber] = [
        QueueJobs(job_queue(), lambda kind: kind != LAPSE),
        QueueJobs(lapse_queue(), lambda kind: kind == LAPSE),
        PublishEvents(event_bus(), job_queue()),
        CountRedemptions(table()),
        KeepCounts(code_counts, DailyCounts(table(), clock()), counters(), allowances(), clock()),
    ]
    if webhook_queue := settings().webhook_queue:
        subscribers.append(QueueWebhooks(Queue(aws.client("sqs"), webhook_queue), clock()))
    return Relay(event_readers=[code_verified], subscribers=subscribers)
