"""Bring the items of earlier versions up to date. CloudFormation and `onetime migrate` call it."""

import json

import urllib3

from onetime.accounts.store import account_listing
from onetime.core import telemetry
from onetime.core.building import built
from onetime.core.clock import Clock
from onetime.core.function import background
from onetime.core.keys import RootKey
from onetime.delivery.history import addressed_listing
from onetime.redeem.migration import RedeemMigration
from onetime.storage.lists import Lists
from onetime.storage.migration import Migration, Step
from onetime.storage.writes import Item

_SECONDS_IN_A_DEPLOY, _SECONDS_FOR_THE_COMMAND = 600, 20
_TRIES, _SECONDS_BETWEEN_TRIES = 4, 5


@background()
def handler(event: Item, *, migration: Migration, clock: Clock) -> Item:
    if "ResponseURL" not in event:
        return {"finished": migration.run(_steps(), seconds=_SECONDS_FOR_THE_COMMAND)}
    stop_at = clock.now() + _SECONDS_IN_A_DEPLOY
    for _ in range(_TRIES):  # A new role's permissions can take a moment to apply.
        try:
            if event["RequestType"] == "Delete":
                migration.forget()
            else:
                migration.run(_steps(), seconds=stop_at - clock.now())
            break
        except Exception as error:  # noqa: BLE001 - It can be resumed, so the deploy need not fail.
            telemetry.record_fault(error)
            clock.wait_until(clock.now() + _SECONDS_BETWEEN_TRIES)
    answer = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    body = json.dumps(answer | {"Status": "SUCCESS", "PhysicalResourceId": "migration"})
    retries = urllib3.Retry(status_forcelist=range(500, 600), total=4)
    urllib3.request("PUT", event["ResponseURL"], body=body, timeout=10, retries=retries)
    return {}


def _steps() -> list[Step]:
    lists, root = built(Lists), built(RootKey)
    listings = account_listing(root), addressed_listing(root)
    return [*map(lists.migration, listings), *built(RedeemMigration).steps]
