"""Works out a change's events and notices from the change itself, so no flow can forget them."""

from collections.abc import Iterator
from typing import NamedTuple

from onetime.accounts.account import PROVISIONAL_FOR, Account
from onetime.accounts.work import NoticeWork, NumberProvedWork
from onetime.addresses.address import Address
from onetime.authenticators.state import events_between
from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.core.keys import RootKey
from onetime.outbox.events import DomainEvent
from onetime.outbox.jobs import Job
from onetime.passkeys.state import writes_between
from onetime.storage.writes import Write

OWNER, RECOVERY = "owner", "recovery"
_REPORTS = {
    "activated": ["password"],
    "password_changed": ["password"],
    "email_changed": ["email", "pending_email"],
    "phone_changed": ["phone"],
}


class Cause(NamedTuple):
    """Who made a change and why, which the account before and after it does not show."""

    actor: str = OWNER
    """OWNER for a logged-in session, or RECOVERY."""
    link_id: str | None = None
    key_name: str | None = None
    """The API key's name if the backend made the change. Events then name it as `actor`."""
    notify: bool = True
    secured: bool = False
    number_moved: bool = False
    logged_out: bool = False

    @property
    def named(self) -> str:
        return self.key_name or self.actor


def changes(old: Account, new: Account) -> list[str]:
    was_suspended, is_suspended = (account.status == "SUSPENDED" for account in (old, new))
    happened = {
        "suspended": is_suspended and not was_suspended,
        "reinstated": was_suspended and not is_suspended,
    }
    if old.never_activated:
        happened["activated"] = new.active
        happened["phone_changed"] = new.active and bool(old.phone) and not new.phone
    else:
        happened["email_changed"] = new.email != old.email
        happened["phone_changed"] = new.phone != old.phone
        happened["password_changed"] = new.password_hash not in (None, old.password_hash)
    return [change for change, did in happened.items() if did]


def announcing(old: Account, new: Account, now: int, cause: Cause) -> Iterator[Write]:
    """Yield the team's events, the owner's notices, and the deletion of removed passkeys."""
    if old.version is None:
        yield account_event("created", new, now, cause).recording()
    for change in [*changes(old, new), *(["secured"] if cause.secured else [])]:
        yield account_event(change, new, now, cause).recording()
        for to, topic in _to_tell(change, old, new, cause) if cause.notify else []:
            if to:
                yield _notice(topic, to, old, new, now).recording()
    if old.version and (fields := _other_changes(old, new)):
        yield account_event("updated", new, now, cause, fields=fields).recording()
    if cause.logged_out:
        yield sessions_event(new, now, cause).recording()
    whose = {"account_id": new.id, "actor": cause.named}
    for event in events_between(old.authenticator, new.authenticator, now, **whose):
        yield event.recording()
    yield from writes_between(old.passkeys, new.passkeys, now, **whose)
    for topic in filter(None, [_authenticator_topic(old, new), _passkey_topic(old, new)]):
        for to in _owners(new):
            yield _notice(topic, to, old, new, now).recording()


def telling_other_holders(old: Account | None, new: Account, root: RootKey) -> Iterator[Write]:
    """Yield a job for each number that has just been proved, since it may have moved on."""
    for number, at in new.proved_numbers.items():
        if old is None or at > old.proved_numbers.get(number, 0):
            work = NumberProvedWork(number=number.id(root))
            yield Job(data=work, created_at=at, expires_at=at + DAY).recording()


def _other_changes(old: Account, new: Account) -> list[str]:
    """Name what has changed that no event of its own reports."""
    before, after = _settings(old), _settings(new)
    reported = {name for change in changes(old, new) for name in _REPORTS.get(change, ())}
    return [name for name in after if after[name] != before[name] and name not in reported]


def _settings(account: Account) -> dict[str, object]:
    plain = "pending_email", "phone_login", "claims", "brand"
    return {name: getattr(account, name) for name in plain} | {
        "email": (account.mailbox, account.settled_mailbox),
        "phone": (account.mobile, account.settled_mobile),
        "password": account.password_hash,
        "locale": account.locales,
    }


def account_event(
    change: str, account: Account, now: int, cause: Cause, fields: list[str] | None = None
) -> DomainEvent:
    return DomainEvent.of(
        f"account.{change}",
        at=now,
        account_id=account.id,
        link_id=cause.link_id,
        fields=fields,
        actor=cause.named,
    )


def sessions_event(account: Account, now: int, cause: Cause, one: str | None = None) -> DomainEvent:
    return DomainEvent.of(
        "session.ended",
        at=now,
        account_id=account.id,
        session_id=one,
        except_session_id=None if one else account.spared_session,
        actor=cause.named,
    )


def _to_tell(
    change: str, old: Account, new: Account, cause: Cause
) -> list[tuple[Address | None, str]]:
    """List a change's recipients, each with a topic that says added, removed or changed."""
    was_taken_back = cause.secured or (cause.actor == RECOVERY and not cause.number_moved)
    match change:
        case "secured" if new.active:
            return [(to, "account_secured") for to in _owners(new)]
        case "password_changed":
            topic = "password_changed" if old.password_hash else "password_added"
            return [(to, topic) for to in _owners(new)]
        case "phone_changed" if old.never_activated:
            return [(new.mailbox, "phone_not_kept")]  # Nobody has vouched for that number.
        case "phone_changed" if cause.number_moved:
            return [(to, "phone_moved") for to in _inboxes(old)]
        case "email_changed" if was_taken_back:
            return [(old.mailbox, "email_changed"), *((to, "email_undone") for to in _owners(new))]
        case "phone_changed" if was_taken_back:
            return [(old.mobile, "phone_changed"), *((to, "phone_undone") for to in _owners(new))]
        case "email_changed":
            # A first address from the backend needs no notice. From a session, it may be a thief's.
            told = _owners(old) if cause.actor == OWNER and not cause.key_name else _inboxes(old)
            topic = "email_changed" if new.email else "email_removed"
            return [(to, topic) for to in told if to != new.mailbox]
        case "phone_changed":
            topic = "phone_changed" if new.phone else "phone_removed"
            topic = topic if old.phone else "phone_added"
            can_take_back = old.mobile is not None and new.is_settled(old.mobile)
            to_the_number = "phone_replaced" if can_take_back else "phone_changed"
            return [(old.mobile, to_the_number), *((to, topic) for to in _inboxes(old))]
    return []


def _inboxes(account: Account) -> list[Address]:
    return [address for address in account.addresses if not address.is_phone]


def _owners(account: Account) -> list[Address]:
    """An SMS costs money, so it goes only to a login, or where no mail reaches the owner."""
    by_sms_too = account.phone_login or account.settled_mailbox is None
    return account.addresses if by_sms_too else _inboxes(account)


def _authenticator_topic(old: Account, new: Account) -> str | None:
    if change := old.authenticator.change_to(new.authenticator):
        return "authenticator_removed" if change == "removed" else "authenticator_added"
    return (
        "authenticator_guessed" if old.authenticator.is_guessed_at_in(new.authenticator) else None
    )


def _passkey_topic(old: Account, new: Account) -> str | None:
    if new.passkeys.keys() - old.passkeys.keys():
        return "passkey_added"
    return "passkey_removed" if old.passkeys != new.passkeys else None


def _notice(topic: str, to: Address, old: Account, new: Account, now: int) -> Job:
    can_take_back = topic == "email_changed" and new.is_settled(to) and not to.is_phone
    work = NoticeWork(
        channel=Channel.default_for(to.kind),
        address=to.value,
        country=to.country,
        topic=topic,
        account_id=new.id,
        earlier_locales=",".join(old.locales),
        with_a_link=can_take_back or None,
    )
    return Job(
        data=work,
        created_at=now,
        expires_at=now + (PROVISIONAL_FOR if can_take_back else DAY),
        locales=new.locales,
        brand=old.brand,
        anonymous=True,
    )
