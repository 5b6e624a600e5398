"""The relay, and who subscribes to it."""

from onetime.accounts.work import InviteWork
from onetime.codes.events import code_tallies, code_verified
from onetime.core import aws
from onetime.delivery.counting import KeepTotals, delivery_tallies
from onetime.outbox.changes import Subscriber
from onetime.outbox.queue import Queue
from onetime.outbox.relay import Relay
from onetime.outbox.subscribers import PublishEvents, QueueJobs, QueueWebhooks
from onetime.redeem.state import LAPSE
from onetime.redeem.totals import campaign_tallies
from onetime.wiring.queues import bulk_queue, event_bus, job_queue, lapse_queue
from onetime.wiring.stack import clock, once, settings
from onetime.wiring.totals import totals


@once
def relay() -> Relay:
    subscribers: list[Subscriber] = [
        QueueJobs(job_queue(), lambda kind: kind not in (LAPSE, InviteWork.kind)),
        QueueJobs(bulk_queue(), lambda kind: kind == InviteWork.kind, is_bulk=True),
        QueueJobs(lapse_queue(), lambda kind: kind == LAPSE),
        PublishEvents(event_bus(), job_queue()),
        KeepTotals([code_tallies, delivery_tallies, campaign_tallies], totals(), job_queue()),
    ]
    if webhook_queue := settings().webhook_queue:
        subscribers.append(QueueWebhooks(Queue(aws.client("sqs"), webhook_queue), clock()))
    return Relay(event_readers=[code_verified], subscribers=subscribers)
