"""What became of the last week's messages, for support. It holds no address and no text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.clock import DAY, MINUTE
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.outbox.events import EVENT_PREFIX
from onetime.outbox.jobs import JOB_PREFIX, Job, job_key
from onetime.providers.port import Fate, Outcome
from onetime.storage.lists import Listing, entering
from onetime.storage.table import Table, new_marker
from onetime.storage.writes import ABSENT, PRESENT, Item, Key, Put, Update, Write

REMEMBERED = 7 * DAY
_MOST_PACKED = 20

OPT_OUT_SK = "opted-out"
# Short, since the note disables failover and the person may opt in again. A report renews it.
_OPT_OUT_LIFE = DAY

FATES: tuple[Fate, ...] = ("delayed", "delivered", "failed", "complained")
"""Reports come in any order. If a message has several, the fate latest in this list wins."""


class SendAttempt(Model):
    """One attempt to send. Entries of earlier stored formats lack channel, country and provider."""

    at: int
    kind: str
    outcome: Outcome
    marker: str | None = None
    """For a code: the marker of the send that this attempt belongs to."""
    channel: Channel | None = None
    country: str | None = None
    provider: str | None = None
    provider_id: str | None = None
    will_report: bool | None = None
    reason: str | None = None
    about: dict[str, str] | None = None
    """The link, the account or the code's reference that the message was for."""
    topic: str | None = None
    """A notice's topic. It is kept out of `about`, because `about` is copied into events."""


class Tracked(Model):
    """Says whose message an id is, for the reports that name no recipient."""

    to: str
    """The recipient's digest."""
    provider_kind: str
    attempt: SendAttempt

    def recording(self) -> Put:
        item = self.model_dump(exclude_none=True) | {"ttl": self.attempt.at + REMEMBERED}
        return Put(_tracking_key(str(self.attempt.provider_id)), item)


def _tracking_key(provider_id: str) -> Key:
    return Key(f"message#{provider_id}")


def report_key(provider_id: str, fate: Fate) -> Key:
    return Key(f"report#{provider_id}", fate)


class Report(Model):
    """What a provider reported about a message after accepting it."""

    provider_id: str
    fate: Fate
    reason: str | None = None
    at: int

    @property
    def is_final(self) -> bool:
        """False for a soft bounce, such as an out-of-office reply: the mail may have arrived."""
        return not (self.reason or "").startswith(("bounce:Transient", "bounce:Undetermined"))

    def recording(self, marker: str, now: int) -> Put:
        """Make the write that stores the report, which fails if the report is a duplicate."""
        return Put(
            report_key(self.provider_id, self.fate),
            self.model_dump(exclude_none=True) | {"marker": marker, "ttl": now + REMEMBERED},
            when=[f"{ABSENT} OR #marker = :marker"],
            values={"marker": marker},
        )


def keys_of_reports(provider_id: str) -> list[Key]:
    """List the keys that a message's reports may have written, including its failure event."""
    reports = (report_key(provider_id, fate) for fate in FATES)
    return [*reports, _tracking_key(provider_id), Key(f"{EVENT_PREFIX}failed-{provider_id}")]


def unpack(packed: str) -> list[SendAttempt]:
    return [SendAttempt.model_validate_json(line) for line in packed.splitlines()]


def pack(packed: str, newest: Sequence[SendAttempt]) -> str:
    """Append attempts to a packed history. It rides on a code's item, which saves a write."""
    recent = [attempt for attempt in unpack(packed) if attempt.at > newest[-1].at - REMEMBERED]
    while recent and len(recent) + len(newest) > _MOST_PACKED:
        # Refusals cost nothing, so many can come. They must not push out a real send.
        recent.remove(next((old for old in recent if old.outcome is Outcome.REFUSED), recent[0]))
    kept = [*recent, *newest]
    return "\n".join(attempt.model_dump_json(exclude_none=True) for attempt in kept)


def new_entry(recipient_id: str, now: int) -> Key:
    return Key(f"to#{recipient_id}", f"sent#{now}#{new_marker()}")


def noting(entry: Key, send_attempts: Sequence[SendAttempt]) -> Put:
    """Make the write that sets the history entry of a job's message, replacing what it held."""
    return Put(
        entry, {"history": pack("", send_attempts), "ttl": send_attempts[-1].at + REMEMBERED}
    )


def opt_out_key(recipient_id: str) -> Key:
    return Key(f"to#{recipient_id}", OPT_OUT_SK)


def noting_opt_out(recipient_id: str, provider: str, now: int) -> Update:
    """Make the write that notes an opt-out, which a provider has refused or reported.

    Without this note, the next message would go round the opt-out, through another provider.
    """
    return Update(
        opt_out_key(recipient_id),
        "SET #provider = :provider, #ttl = :ttl",
        names={"provider": f"provider:{provider}"},
        values={"provider": provider, "ttl": now + _OPT_OUT_LIFE},
    )


def providers_of_opt_outs(note: Item, now: int) -> set[str]:
    """Name the only providers to use after an opt-out: they alone learn of a new opt-in."""
    is_live = note.get("ttl", 0) > now
    return {value for name, value in note.items() if is_live and name.startswith("provider")}


def untraced(sent_at: int, about: dict[str, str] | None = None) -> SendAttempt:
    """Make a placeholder for a message that this stack sent but the history lacks."""
    return SendAttempt(at=sent_at, kind="", outcome=Outcome.UNKNOWN, about=about)


def _send_attempts_in(items: list[Item]) -> list[SendAttempt]:
    found = (attempt for item in items for attempt in unpack(item.get("history", "")))
    return sorted(found, key=lambda attempt: attempt.at)


def _winning_reports(items: Iterable[Item]) -> dict[str | None, Report]:
    reports = sorted(map(Report.model_validate, items), key=lambda r: FATES.index(r.fate))
    return {report.provider_id: report for report in reports}


@dataclass(frozen=True)
class History:
    table: Table

    def send_attempts(self, recipient_id: str, now: int) -> list[SendAttempt]:
        found = _send_attempts_in(self.table.query(f"to#{recipient_id}"))
        return [attempt for attempt in found if attempt.at > now - REMEMBERED]

    def trace(self, recipient_id: str, provider_id: str, sent_at: int) -> SendAttempt | None:
        """Find the message that a report is about. None if it cannot have been this stack's."""
        items = self.table.query(f"to#{recipient_id}")
        send_attempts = _send_attempts_in(items)
        for attempt in send_attempts:
            if attempt.provider_id == provider_id:
                return attempt
        # The provider's id may have been lost or not yet stored, so match by time instead.
        unanswered = [attempt for attempt in send_attempts if attempt.outcome is Outcome.UNKNOWN]
        nearest = min(unanswered, key=lambda attempt: abs(attempt.at - sent_at), default=None)
        if nearest and abs(nearest.at - sent_at) < MINUTE:
            return nearest
        under_way = [item for item in items if "lease" in item]
        sending = min(under_way, key=lambda item: abs(item["lease"]["at"] - sent_at), default={})
        reference = sending.get("lease_reference")
        about = {"reference": reference} if reference else None
        return untraced(sent_at, about) if nearest or sending else None

    def tracked(self, provider_kind: str, provider_ids: Iterable[str]) -> dict[str, Tracked]:
        """Find those of the ids that are of this stack's messages through this kind of provider."""
        items = self.table.get_all(map(_tracking_key, provider_ids)).values()
        found = (Tracked.model_validate(item) for item in items if item)
        return {str(t.attempt.provider_id): t for t in found if t.provider_kind == provider_kind}

    def latest_report(self, provider_id: str | None) -> Report | None:
        # One query costs one read unit, where a batch pays for each fate's key.
        items = self.table.query(f"report#{provider_id}") if provider_id else []
        return _winning_reports(items).get(provider_id)

    def latest_reports(self, provider_ids: Iterable[str]) -> dict[str | None, Report]:
        """Map each message that has any report to the one whose fate wins."""
        keys = [report_key(provider_id, fate) for provider_id in provider_ids for fate in FATES]
        return _winning_reports(filter(None, self.table.get_all(keys).values()))


def addressed_to(recipient_id: str) -> str:
    return f"list#addressed#{recipient_id}"


def listing_job(job: Job, recipient_id: str) -> list[Write]:
    """Make the writes that list a stored job under the address that it turns out to be for."""
    key = job_key(job.id)
    return [
        Update(key, "SET #recipient_id = :to", when=[PRESENT], values={"to": recipient_id}),
        entering(Key(addressed_to(recipient_id), key.pk), key, job.kept_until),
    ]


def addressed_listing(root: RootKey) -> Listing:
    def entries_of(item: Item) -> list[Key]:
        data = item.get("data", {})
        if address := data.get("email") or data.get("address"):
            to = Address.email(address) if "@" in address else Address.phone(address)
            recipient_id = to.id(root)
        else:
            recipient_id = item.get("recipient_id") or data.get("phone")  # A digest already.
        return [Key(addressed_to(recipient_id), item["pk"])] if recipient_id else []

    return Listing(["link#", JOB_PREFIX], entries_of)
