"""What has happened to redeem codes since the restored moment."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from onetime.outbox.jobs import job_key
from onetime.redeem.ledger import USES_LISTING, allowance_key, grant_key
from onetime.redeem.state import Campaign, Grant, IssuedCode, StoredRedemption
from onetime.redeem.store import CAMPAIGN_LISTING, campaign_key, code_key, totals_key
from onetime.storage.writes import Delete, Item, Key, Put, Update, Write, key_of
from onetime_tools.command.restoring.changes import Change, Kind, Tables
from onetime_tools.command.restoring.short_lived import paused_note, pausing

_STAGES = [None, "held", "granted", "released"]


def redemptions(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    redemption = StoredRedemption(**now)
    if not _has_gone_further(now, then):
        return
    if now["pk"] != f"redemption#{redemption.id}":  # The copy that answers a retry from 0.1.0.
        yield Change(Kind.SPENT, "", redemption.id, partial(tables.carry, now))
    else:
        what = f"redemptions {redemption.status} in {redemption.campaign}"
        yield Change(Kind.SPENT, what, redemption.id, partial(_redeem, tables, now))


def revocations(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    """Find a code that was revoked since, even if it has then been issued again."""

    def revoke() -> None:
        if _bring_back(tables, code.id):
            tables.carry(tables.restored.get(key_of(now)) | {"revoked": code.revoked})

    code = IssuedCode(**now)
    is_issued_again = then.get("origin") in code.earlier_origins
    if (code.revoked or is_issued_again) and not then.get("revoked"):
        campaign = then.get("campaign", code.campaign)
        yield Change(Kind.SUSPENDED, f"redeem codes revoked in {campaign}", code.id, revoke)


def campaigns(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    campaign = Campaign(**now)
    if not then:
        yield Change(None, "campaigns made", campaign.id)
        return
    earlier, later = ((item.get("starts_at") or 0, item["expires_at"]) for item in (then, now))
    start, end = max(earlier[0], later[0]), min(earlier[1], later[1])
    if start >= end:  # Its new days lie wholly outside the earlier ones, so it has moved to them.
        start, end = later
    if (start, end) != earlier:
        apply_dates = partial(_set_dates, tables, campaign.id, start or None, end)
        yield Change(Kind.SUSPENDED, "campaigns shortened or put off", campaign.id, apply_dates)
    if (start, end) != later:
        yield Change(None, "extensions of campaigns", campaign.id)
    if campaign.paused and not then.get("paused"):
        no_advice_to_resume = Delete(paused_note(tables.journal, campaign.id))
        apply = partial(tables.restored.delete, no_advice_to_resume)
        yield Change(Kind.SUSPENDED, "campaigns paused", campaign.id, apply)


def totals(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    if now.get("issued", 0) > then.get("issued", 0):
        yield Change(None, "unused redeem codes issued in", now["pk"].partition("#")[2])


def _set_dates(tables: Tables, campaign_id: str, start: int | None, end: int) -> None:
    dates = {"starts_at": start, "expires_at": end}
    tables.carry(tables.restored.get(campaign_key(campaign_id)) | dates)


def _redeem(tables: Tables, item: Item) -> None:
    """Store the redemption with what it changes in the counts, which makes it apply only once."""
    table, later = tables.restored, StoredRedemption(**item)
    if not _bring_back(tables, later.code):
        return
    own_grant = grant_key(later.binding, later.code)
    kept, grant, campaign = table.get_all(
        [key_of(item), own_grant, campaign_key(later.campaign)]
    ).values()
    if not _has_gone_further(item, kept):
        return
    has_the_grant = grant.get("id") == later.id
    counts = _counts(later)
    if kept or has_the_grant:  # Stored format 1 kept only the grant.
        counts.subtract(_counts(StoredRedemption(**kept) if kept else later.but(status="granted")))
    uses = counts.pop("uses")
    counters = [code_key(later.code, later.counter)]
    if campaign.get("max_per_subject"):
        counters.append(allowance_key(later.binding, later.campaign))
    writes: list[Write] = [Put(key_of(item), item), *USES_LISTING.entering(item)]
    writes += [_adding(key, {"uses": uses}) for key in counters]
    writes.append(_adding(totals_key(later.campaign), counts))
    if later.status != "released":
        writes.append(Put(own_grant, Grant(id=later.id, at=later.at, recorded=True).model_dump()))
    elif has_the_grant:
        writes.append(Delete(own_grant))
    if later.status == "held" and (lapse := tables.replaced.get(job_key(f"lapse-{later.id}"))):
        writes.append(Put(key_of(lapse), lapse))
    table.transact(*writes)


def _has_gone_further(now: Item, then: Item) -> bool:
    return _STAGES.index(now["status"]) > _STAGES.index(then.get("status"))


def _counts(redemption: StoredRedemption) -> Counter[str]:
    """Say what a redemption adds to its code's uses, and to its campaign's totals."""
    is_released = redemption.status == "released"
    was_granted = bool(redemption.committed_at or not redemption.held_until)
    return Counter(
        uses=int(not is_released),
        held=int(redemption.status == "held"),
        redeemed=int(was_granted),
        released=int(was_granted and is_released),
    )


def _bring_back(tables: Tables, code_id: str) -> bool:
    """Keep a used or revoked code that was issued since, or the same list would issue it again.

    Returns whether the restored table has the code now.
    """
    kept, code = (table.get(code_key(code_id)) for table in (tables.restored, tables.replaced))
    if kept and kept["origin"] not in code.get("earlier_origins", []):
        return True
    campaign = code and tables.replaced.get(campaign_key(code["campaign"]))
    if not campaign:
        return bool(kept)
    # Its uses start as they were, and follow from the redemptions that are applied.
    writes: list[Write] = [
        Put(key_of(code), code | {"uses": kept.get("uses", 0), "revoked": False})
    ]
    moved = Counter([code["campaign"]])
    moved.subtract([kept["campaign"]] if kept else [])
    writes += [_adding(totals_key(c), {"issued": n, "reserved": n}) for c, n in moved.items()]
    if not tables.restored.get(key_of(campaign)):
        writes += [*pausing(campaign, tables.journal), *CAMPAIGN_LISTING.entering(campaign)]
    tables.restored.transact(*writes)
    return True


def _adding(key: Key, amounts: dict[str, int]) -> Update:
    return Update(key, "ADD " + ", ".join(f"#{name} :{name}" for name in amounts), values=amounts)
