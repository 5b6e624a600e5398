"""Who hears of a change to an account. Read off the change itself, so no flow can forget one."""

from collections.abc import Iterator

from onetime.accounts.account import Account
from onetime.accounts.work import NoticeWork
from onetime.addresses.address import Address
from onetime.authenticators.state import events_between
from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.outbox.events import DomainEvent
from onetime.outbox.jobs import Job
from onetime.storage.writes import Write


def changes(old: Account, new: Account) -> list[str]:
    if old.never_activated:
        lost_its_phone = ["phone_changed"] if old.phone and not new.phone else []
        return ["activated", *lost_its_phone] if new.active else []
    happened = {
        "email_changed": new.email != old.email,
        "phone_changed": new.phone != old.phone,
        "password_changed": new.password_hash not in (None, old.password_hash),
    }
    return [change for change, did in happened.items() if did]


def announcing(
    old: Account, new: Account, now: int, link_id: str | None, *, notify: bool
) -> Iterator[Write]:
    """Yield the events for the team and the notices for the owner."""
    to_tell = {
        "activated": [],
        # The backend giving a first address is no news. A session doing so may be a thief's.
        "email_changed": _owners(old) if new.email_set_at else [old.mailbox],
        # Nobody has vouched for a pending account's addresses.
        "phone_changed": [new.mailbox] if old.never_activated else [old.mobile, old.mailbox],
        "password_changed": _owners(old),
    }
    for change in changes(old, new):
        event = DomainEvent.of(f"account.{change}", at=now, account_id=new.id, link_id=link_id)
        yield event.recording()
        for to in filter(None, to_tell[change] if notify else []):
            yield notice(_topic(change, to, old, new), to, old, new, now).recording()
    for event in events_between(old.authenticator, new.authenticator, now, account_id=new.id):
        yield event.recording()
    if topic := _authenticator_topic(old, new):
        for to in filter(None, _owners(old)):
            yield notice(topic, to, old, new, now).recording()


def _owners(account: Account) -> list[Address | None]:
    """An SMS costs money, so it goes only to a login, or where no mail can."""
    return [account.mailbox, account.mobile if account.phone_login or not account.email else None]


def _topic(change: str, to: Address, old: Account, new: Account) -> str:
    """The event says "changed" for a first value and for a removal. A person is told which."""
    match change:
        case "password_changed" if old.password_hash is None:
            return "password_added"
        case "email_changed" if new.email is None:
            return "email_removed"
        case "phone_changed" if old.phone is None:
            return "phone_added"
        case "phone_changed" if old.never_activated:
            return "phone_not_kept"
        # The number itself is told that it was removed, whether or not another took its place.
        case "phone_changed" if new.phone is None and not to.is_phone:
            return "phone_removed"
    return change


def _authenticator_topic(old: Account, new: Account) -> str | None:
    if change := old.authenticator.change_to(new.authenticator):
        return "authenticator_removed" if change == "removed" else "authenticator_added"
    return (
        "authenticator_guessed" if old.authenticator.is_guessed_at_in(new.authenticator) else None
    )


def notice(topic: str, to: Address, old: Account, new: Account, now: int) -> Job:
    work = NoticeWork(
        channel=Channel.default_for(to.kind),
        address=to.value,
        country=to.country,
        topic=topic,
        account_id=new.id,
        earlier_locales=",".join(old.locales),
    )
    return Job(
        data=work,
        created_at=now,
        expires_at=now + DAY,
        locales=new.locales,
        anonymous=True,
    )
