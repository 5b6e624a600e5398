"""What only a deployed function can say: that it runs, and which policy it was built with."""

from datetime import date

from pydantic import Field

from onetime.core.models import Model
from onetime.core.policy import Policy
from onetime.storage.table import Table
from onetime.storage.writes import Key


class Status(Model):
    sms_recovery: bool
    test_recipients_until: list[date] = Field(description="The last day of each one that is live.")


def status(policy: Policy, table: Table, now: int) -> Status:
    table.get(Key("status"))  # Answers 503 if the table cannot be reached.
    until = [listed.until for listed in policy.codes.live_test_recipients(now)]
    return Status(sms_recovery=policy.recovery.sms, test_recipients_until=until)
