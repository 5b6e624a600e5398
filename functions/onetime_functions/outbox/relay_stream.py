"""Pass the table's changes on: jobs to their queues, events to the team, counts to the totals."""

from onetime.accounts.work import InviteWork, NumberProvedWork
from onetime.codes.events import code_tallies, code_verified
from onetime.core.function import background
from onetime.core.settings import Settings
from onetime.delivery.counts import KeepTotals, Totals, delivery_tallies
from onetime.outbox.queue import Queues
from onetime.outbox.relay import PublishEvents, QueueJobs, QueueWebhooks, Relay
from onetime.redeem.ledger import LapseWork, campaign_tallies
from onetime.storage.writes import Item


@background()
def handler(
    event: Item,
    *,
    queues: Queues,
    events: PublishEvents,
    totals: Totals,
    webhooks: QueueWebhooks,
    stack: Settings,
) -> Item:
    relay = Relay(
        event_readers=[code_verified],
        subscribers=[
            QueueJobs(queues, kinds_apart=[InviteWork, LapseWork, NumberProvedWork]),
            events,
            KeepTotals([code_tallies, delivery_tallies, campaign_tallies], totals),
            webhooks,
        ],
        taken_over_at=stack.taken_over_at,
    )
    # Powertools' batch processor takes one record at a time, which would be one call for each.
    failed = relay.relay(event["Records"])
    return {"batchItemFailures": [{"itemIdentifier": number} for number in failed]}
