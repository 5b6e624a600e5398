"""Bring up to date a table that is of an earlier version, or that the stack has taken over.

CloudFormation and `onetime migrate` call it.
"""

from onetime.accounts.store import account_listing
from onetime.accounts.work import InviteWork, NumberProvedWork
from onetime.core import deploys
from onetime.core.building import built
from onetime.core.clock import Clock
from onetime.core.errors import ConfigurationError
from onetime.core.function import background
from onetime.core.keys import RootKey
from onetime.core.settings import Settings
from onetime.delivery.history import addressed_listing
from onetime.outbox.jobs import JOB_PREFIX
from onetime.outbox.queue import Queues
from onetime.outbox.relay import QueueJobs
from onetime.redeem.ledger import LapseWork
from onetime.redeem.migration import RedeemMigration
from onetime.storage.lists import Lists
from onetime.storage.migration import Migration, Step
from onetime.storage.writes import Item

_SECONDS_IN_A_DEPLOY, _SECONDS_FOR_THE_COMMAND = 600, 20


@background()
def handler(event: Item, *, clock: Clock) -> Item:
    if "ResponseURL" not in event:
        return {"finished": built(Migration).run(_steps(), seconds=_SECONDS_FOR_THE_COMMAND)}
    stop_at = clock.now() + _SECONDS_IN_A_DEPLOY

    def work() -> None:
        migration = built(Migration)  # Built here, so that an unreadable key gets an answer too.
        if event["RequestType"] == "Delete":
            migration.forget()
        else:
            migration.run(_steps(), seconds=stop_at - clock.now())

    try:
        deploys.succeeds(work, clock)  # It can be resumed, so an outage need not fail the deploy.
    except ConfigurationError as error:
        deploys.answer(event, "migration", str(error))
    else:
        deploys.answer(event, "migration")
    return {}


def _steps() -> list[Step]:
    lists, root = built(Lists), built(RootKey)
    listings = account_listing(root), addressed_listing(root)
    steps = [*map(lists.migration, listings), *built(RedeemMigration).steps]
    if built(Settings).taken_over_at:
        jobs = QueueJobs(built(Queues), kinds_apart=[InviteWork, LapseWork, NumberProvedWork])
        steps.append(Step([JOB_PREFIX], jobs.queue_again))
    return steps
