"""SNS accepts an SMS to a number that has opted out, and only reports that afterwards.

The report is noted, or the next message would go round the opt-out, through another provider.
"""

from onetime.core.clock import DAY
from onetime.storage.items import Item
from onetime.storage.writes import Key, Put

OPT_OUT_SK = "opted-out"
# The person may opt in again, and has no failover while the note lasts. A new report renews it.
_LIFE = DAY


def opt_out_key(recipient_id: str) -> Key:
    return Key(f"to#{recipient_id}", OPT_OUT_SK)


def noting_opt_out(recipient_id: str, provider: str, now: int) -> Put:
    return Put(opt_out_key(recipient_id), {"provider": provider, "ttl": now + _LIFE})


def provider_of_opt_out(note: Item, now: int) -> str | None:
    """Name the only provider to use. It alone knows when the person has opted in again."""
    return note["provider"] if note and note["ttl"] > now else None
