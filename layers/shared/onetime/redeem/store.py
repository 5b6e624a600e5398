"""Campaigns and codes in the table."""

from collections.abc import Sequence

from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.typed_text import visible
from onetime.redeem.alphabets import without_look_alikes
from onetime.redeem.state import Campaign, Grant, IssuedCode, Totals
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put, Update, Write


def campaign_key(campaign_id: str) -> Key:
    return Key(f"campaign#{campaign_id}")


def totals_key(campaign_id: str) -> Key:
    # Apart from the campaign, which every redemption reads.
    return Key(f"totals#{campaign_id}")


@component
class RedeemStore:
    table: Table
    root: RootKey

    def campaign(self, campaign_id: str) -> Campaign:
        """Return the campaign, or refuse as NOT_FOUND."""
        campaign = self.table.find(Campaign, campaign_key(campaign_id[:100]))
        if campaign is None:
            raise RefusedError(Refusal.NOT_FOUND, "There is no campaign with this id.")
        return campaign

    def totals(self, campaign_id: str) -> Totals:
        return Totals.model_validate(self.table.get(totals_key(campaign_id)))

    def set_paused(self, campaign: Campaign, paused: bool) -> Campaign:
        write = Update(
            campaign_key(campaign.id), "SET #paused = :paused", values={"paused": paused}
        )
        return Campaign.model_validate(self.table.update(write))

    def code_id(self, code: str) -> str:
        return self.root.digest("redeem-code", code)

    def binding_id(self, value: str | None) -> str | None:
        return self.spellings(value)[0]

    def spellings(self, value: str | None) -> tuple[str | None, str | None]:
        """Digest an id as it looks, and as stored format 1 did: with any invisible characters."""
        if value is None:
            return None, None
        plain, as_typed = (self.root.digest("redeem-binding", v) for v in (visible(value), value))
        return plain, as_typed

    def find(self, code: str) -> IssuedCode | None:
        """Find a code in its normal form. Only the item proves that it was ever issued."""
        issued = self.table.find(IssuedCode, _code_key(self.code_id(code)))
        if issued is None and (meant := without_look_alikes(code)) != code:
            issued = self.table.find(IssuedCode, _code_key(self.code_id(meant)))
            return issued if issued and issued.alphabet == "unambiguous" else None
        return issued

    def add_codes(self, codes: Sequence[IssuedCode]) -> dict[str, str]:
        """Store and count all of the codes, or none and return the origin of each that exists.

        The items have no TTL, so that a code is never issued twice.
        """
        puts = [Put(_code_key(c.id), c.model_dump(exclude_none=True), when=[ABSENT]) for c in codes]
        counting = Update(totals_key(codes[0].campaign), "ADD #issued :n", values={"n": len(codes)})
        try:
            self.table.transact(*puts, counting)
        except ConditionFailedError as error:
            return {item["id"]: item["origin"] for item in error.found.values()}
        return {}

    def revoke(self, code: IssuedCode) -> IssuedCode:
        write = Update(_code_key(code.id), "SET #revoked = :yes", values={"yes": True})
        return IssuedCode.model_validate(self.table.update(write))

    def grant_to(self, subject: str, code_id: str) -> Grant | None:
        return self.table.find(Grant, self._grant_key(code_id, subject))

    def granting(
        self, grant: Grant, code: IssuedCode, campaign: Campaign, subject: str, order_id: str | None
    ) -> list[Write]:
        """Make the writes that decide a redemption. None is to an item that a campaign shares."""
        (subject_id, typed_subject), (order, typed_order) = map(self.spellings, (subject, order_id))
        in_force = "#revoked = :no"
        unexpired = "#expires_at > :now"
        has_uses = "#uses < :max_uses"
        own_subject = "attribute_not_exists(#subject) OR #subject IN (:subject, :typed_subject)"
        own_order = "attribute_not_exists(#order) OR #order IN (:order, :typed_order)"
        writes: list[Write] = [
            Update(
                _code_key(code.id),
                "ADD #uses :one",
                when=[in_force, unexpired, has_uses, own_subject, own_order],
                values={
                    "one": 1,
                    "no": False,
                    "now": grant.at,
                    "max_uses": campaign.max_uses,
                    "subject": subject_id,
                    "typed_subject": typed_subject,
                    "order": order,
                    "typed_order": typed_order,
                },
            ),
            Put(
                self._grant_key(code.id, subject),
                grant.model_dump(exclude_none=True),
                when=[ABSENT],
            ),
        ]
        if campaign.max_per_subject:
            counting = Update(
                Key(f"subject#{self.binding_id(subject)}", f"campaign#{campaign.id}"),
                "ADD #uses :one",
                when=["attribute_not_exists(#uses) OR #uses < :limit"],
                values={"one": 1, "limit": campaign.max_per_subject},
            )
            writes.append(counting)
        return writes

    def _grant_key(self, code_id: str, subject: str) -> Key:
        return Key(f"subject#{self.binding_id(subject)}", f"grant#{code_id}")


def _code_key(code_id: str) -> Key:
    return Key(f"redeem#{code_id}")
