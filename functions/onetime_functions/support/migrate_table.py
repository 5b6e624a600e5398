"""Bring the items of earlier versions up to date. CloudFormation and `onetime migrate` call it."""

import json

import urllib3

from onetime.accounts.store import account_listing
from onetime.core import telemetry
from onetime.core.building import built
from onetime.core.function import background
from onetime.core.keys import RootKey
from onetime.delivery.history import addressed_listing
from onetime.redeem.migration import RedeemMigration
from onetime.storage.lists import Lists
from onetime.storage.migration import Migration
from onetime.storage.writes import Item

_SECONDS_IN_A_DEPLOY, _SECONDS_FOR_THE_COMMAND = 600, 20


@background()
def handler(event: Item) -> Item:
    if "ResponseURL" not in event:
        return {"finished": _migrate(_SECONDS_FOR_THE_COMMAND)}
    try:
        if event["RequestType"] == "Delete":
            built(Migration).forget()
        else:
            _migrate(_SECONDS_IN_A_DEPLOY)
    except Exception as error:  # noqa: BLE001 - It can be resumed, so the deploy need not fail.
        telemetry.record_fault(error)
    answer = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    body = json.dumps(answer | {"Status": "SUCCESS", "PhysicalResourceId": "migration"})
    urllib3.request("PUT", event["ResponseURL"], body=body, timeout=10)
    return {}


def _migrate(seconds: int) -> bool:
    lists, root = built(Lists), built(RootKey)
    steps = [
        lists.migration(account_listing(root)),
        lists.migration(addressed_listing(root)),
        *built(RedeemMigration).steps,
    ]
    return built(Migration).run(steps, seconds=seconds)
