"""Campaigns and codes in the table."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.typed_text import visible, without_look_alikes
from onetime.redeem.alphabets import in_capitals
from onetime.redeem.odds import Pattern
from onetime.redeem.state import Campaign, IssuedCode, Totals
from onetime.storage.lists import Listing, entering
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put, Update

CAMPAIGNS = "list#campaigns"
CAMPAIGN_LISTING = Listing(["campaign#"], lambda item: [Key(CAMPAIGNS, item["id"])])
SAME_ISSUE = "#origin = :origin"
_COUNTER = "uses#"


def campaign_key(campaign_id: str) -> Key:
    return Key(f"campaign#{campaign_id}")


def totals_key(campaign_id: str) -> Key:
    # The totals change often, so they are kept out of the campaign, which every redemption reads.
    return Key(f"totals#{campaign_id}")


def code_key(code_id: str, counter: int | None = None) -> Key:
    """Name a code's item, or one of its counters."""
    return Key(f"redeem#{code_id}", "-" if counter is None else f"{_COUNTER}{counter}")


@dataclass(frozen=True)
class RedeemStore:
    table: Table
    root: RootKey

    def campaign(self, campaign_id: str) -> Campaign:
        """Return the campaign, or refuse as NOT_FOUND."""
        campaign = self.table.find(Campaign, campaign_key(campaign_id[:100]))
        if campaign is None:
            raise RefusedError(Refusal.NOT_FOUND, "There is no campaign with this id.")
        return campaign

    def creating(self, campaign: Campaign) -> list[Put]:
        key = campaign_key(campaign.id)
        return [
            Put(key, campaign.model_dump(exclude_none=True), when=[ABSENT]),
            entering(Key(CAMPAIGNS, campaign.id), key),
        ]

    def changing(self, campaign: Campaign) -> Put:
        """Make the write that fails if the campaign has changed since it was read."""
        return Put(
            campaign_key(campaign.id),
            campaign.model_dump(exclude_none=True) | {"revision": campaign.revision + 1},
            when=["attribute_not_exists(#revision) OR #revision = :seen"],
            values={"seen": campaign.revision},
        )

    def totals(self, campaign_ids: Iterable[str]) -> list[Totals]:
        found = self.table.get_all(map(totals_key, campaign_ids))
        return [Totals.model_validate(item) for item in found.values()]

    def patterns(self, campaign: Campaign) -> dict[int, Pattern]:
        stored = (
            unseal(self.root, "redeem-patterns", campaign.patterns) if campaign.patterns else "[]"
        )
        return {len(places): Pattern(places=places) for places in json.loads(stored)}

    def with_patterns(self, campaign: Campaign, patterns: Mapping[int, Pattern]) -> Campaign:
        text = json.dumps([pattern.places for pattern in patterns.values()], separators=(",", ":"))
        return campaign.but(patterns=seal(self.root, "redeem-patterns", text))

    def code_id(self, code: str) -> str:
        return self.root.digest("redeem-code", in_capitals(code))

    def binding_id(self, value: str | None) -> str | None:
        return None if value is None else self.spellings(value)[0]

    def spellings(self, value: str | None) -> list[str]:
        """Digest an id without its invisible characters, and with them as stored format 1 did."""
        forms = [] if value is None else [visible(value), value]
        return [self.root.digest("redeem-binding", form) for form in dict.fromkeys(forms)]

    def find(self, code: str) -> IssuedCode | None:
        """Find a code in its normal form. Only the item proves that it was ever issued."""
        issued = self.code(self.code_id(code))
        if not code.isascii():  # ß is SS in capitals, but may match only a chosen code.
            return issued if issued and self.campaign(issued.campaign).method == "chosen" else None
        if issued is None and (meant := without_look_alikes(code)) != code:
            issued = self.code(self.code_id(meant))
            return issued if issued and issued.alphabet == "unambiguous" else None
        return issued

    def code(self, code_id: str) -> IssuedCode | None:
        """Read a code with its counters, in one call."""
        items = {item["sk"]: item for item in self.table.query(code_key(code_id).pk)}
        own = items.pop("-", None)
        counters = {sk.removeprefix(_COUNTER): item["uses"] for sk, item in items.items()}
        return IssuedCode.model_validate(own | {"counters": counters}) if own else None

    def issued_among(self, codes: Sequence[str]) -> dict[str, IssuedCode]:
        """Map each code to an issued one that is the same or looks alike. Counters are not read."""
        keys = {
            code: [code_key(self.code_id(form)) for form in (code, without_look_alikes(code))]
            for code in codes
        }
        found = self.table.get_all(key for both in keys.values() for key in both)
        return {
            code: IssuedCode.model_validate(item)
            for code, (exact, alike) in keys.items()
            if (item := found[alike if found[alike].get("alphabet") == "unambiguous" else exact])
        }

    def add_codes(
        self, codes: Sequence[IssuedCode], replacing: Mapping[str, IssuedCode]
    ) -> dict[str, IssuedCode]:
        """Store and count all of the codes, or none and return those that are in the way, by id.

        A code in `replacing` leaves its campaign, and frees its room there. The items have no TTL,
        so that no other code is ever issued twice.
        """
        campaign = codes[0].campaign
        leaving = Counter(replacing[code.id].campaign for code in codes if code.id in replacing)
        added = len(codes) - leaving.pop(campaign, 0)
        try:
            self.table.transact(
                *(_adding(code, replacing.get(code.id)) for code in codes),
                Update(totals_key(campaign), "ADD #issued :n", values={"n": added}),
                *(
                    Update(totals_key(other), "ADD #issued :n, #reserved :n", values={"n": -count})
                    for other, count in leaving.items()
                ),
            )
        except ConditionFailedError as error:
            return {item["id"]: IssuedCode.model_validate(item) for item in error.found.values()}
        return {}

    def closing(self, code: IssuedCode) -> Update:
        """Make the write that revokes a code, unless it has been issued again since it was read."""
        values = {"yes": True, "origin": code.origin}
        return Update(code_key(code.id), "SET #revoked = :yes", when=[SAME_ISSUE], values=values)

    def revoking(self, code: IssuedCode) -> Update:
        """Make the write that fails if the code's own item has changed since it was read."""
        return Update(
            code_key(code.id),
            "SET #revoked = :yes",
            when=[SAME_ISSUE, "attribute_not_exists(#uses) OR #uses = :uses"],
            values={"yes": True, "origin": code.origin, "uses": code.uses},
        )


def _adding(code: IssuedCode, replaced: IssuedCode | None) -> Put:
    key, item = code_key(code.id), code.model_dump(exclude_none=True)
    if replaced is None:
        return Put(key, item, when=[ABSENT])
    item["earlier_origins"] = replaced.origins
    return Put(key, item, when=[SAME_ISSUE], values={"origin": replaced.origin})
