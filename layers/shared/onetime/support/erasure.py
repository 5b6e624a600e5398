"""Erases what is held about an address. Its accounts are named, and its limits still hold.

Each step can be repeated, and whatever leads to an item goes only after that item. So an erasure
that breaks off is finished by the next.
"""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from pydantic import Field

from onetime.accounts.account import login_of
from onetime.accounts.directory import AccountDirectory
from onetime.accounts.store import AccountStore
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.codes.erasing import erasing_lane
from onetime.codes.state import LaneState
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Country, Model, Request, TypedAddress
from onetime.core.policy import CodePolicy, CodeRules
from onetime.delivery.addressed import addressed_listing, addressed_to
from onetime.delivery.history import OPT_OUT_SK, keys_of_reports, unpack
from onetime.delivery.refusals import refusals_of
from onetime.links.state import Link
from onetime.links.store import LinkStore
from onetime.outbox.job_store import JobStore
from onetime.outbox.jobs import JOB_PREFIX
from onetime.storage.documents import until_settled
from onetime.storage.lists import Lists, key_of
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table
from onetime.storage.writes import Delete, Key
from onetime.twilio_verify.sids import SID_PREFIX, sid_key, sid_of


class Erase(Request):
    to: TypedAddress
    country: Country | None = Field(None, description="The country of a national phone number.")


class Removed(Model):
    codes: int = 0
    links: int = 0
    jobs: int = Field(0, description="Messages that had not gone yet.")
    sends: int = Field(0, description="Entries of the history, with the providers' reports.")
    refusals: int = 0


class Erased(Model):
    to: str = Field(description="The address in its normal form.")
    removed: Removed
    accounts: list[str] = Field(description="Their ids. Change or delete these, and erase again.")


@component
class Eraser:
    directory: AccountDirectory
    accounts: AccountStore
    links: LinkStore
    jobs: JobStore
    lists: Lists
    addresses: AddressParser
    replays: Replays
    table: Table
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def erase(self, request: Erase, caller: Caller) -> Erased:
        to = self.addresses.either(request.to, request.country)
        holders = self.directory.all_holding(to)
        removed = self.replays.run(
            caller,
            "erase_address",
            to.id(self.root),
            request,
            first=lambda replay: self._erase(to, len(holders), replay),
            again=Removed.model_validate_json,
        )
        return Erased(to=to.value, removed=removed, accounts=[a.id for a in holders])

    def _erase(self, to: Address, accounts: int, replay: Replay) -> Removed:
        removed = self._links_and_jobs(to.id(self.root))
        removed += self._codes_and_history(to)
        for digest in (to.id(self.root), self.accounts.login_id(login_of(to))):
            refusals = self.table.query(refusals_of(digest))
            self._delete(map(key_of, refusals))
            removed["refusals"] += len(refusals)
        telemetry.record("erased", to=to.id(self.root), accounts=accounts, removed=removed.total())
        # Last, so that the retry of an erasure that broke off finishes it.
        self.table.write_all(replay.recording(Removed(**removed).model_dump_json()))
        return Removed(**removed)

    def _links_and_jobs(self, recipient_id: str) -> Counter[str]:
        name = addressed_to(recipient_id)
        entries = self.table.query(name)  # First, so that a later item keeps its entry.
        items = self.lists.whole(name, addressed_listing(self.root))
        jobs = [item["id"] for item in items if item["pk"].startswith(JOB_PREFIX)]
        for job_id in jobs:
            self.jobs.call_off(job_id, self.clock.now())
        if jobs:  # One may have finished meanwhile, and left a link.
            items = self.lists.whole(name, addressed_listing(self.root))
        links = [Link.model_validate(item) for item in items if "recipient_id" in item]
        for link in links:
            until_settled(partial(self._erase_link, link))
        self._delete(map(key_of, entries))
        return Counter(links=len(links), jobs=len(jobs))

    def _erase_link(self, link: Link) -> None:
        self.table.transact(*self.links.erasing(link))

    def _codes_and_history(self, to: Address) -> Counter[str]:
        items = self.table.query(f"to#{to.id(self.root)}")
        handovers = [sent for item in items for sent in unpack(item.get("history", ""))]
        lanes = {key_of(i): LaneState.of(i) for i in items if i["sk"].startswith("code")}
        codes = [code for lane in lanes.values() for code in lane.codes.values()]
        provider_ids = [sent.provider_id for sent in handovers if sent.provider_id]
        self._delete(
            [
                *(key for provider_id in provider_ids for key in keys_of_reports(provider_id)),
                *(Key(item["sk"]) for item in items if item["sk"].startswith(SID_PREFIX)),
                # An earlier stored format did not list its sids.
                *(sid_key(sid_of(code.nonce)) for code in codes),
            ]
        )
        records = ("sent#", "key#", SID_PREFIX, OPT_OUT_SK)
        self._delete(key_of(item) for item in items if item["sk"].startswith(records))
        for key in lanes:
            until_settled(partial(self._erase_lane, key, self.policy.of(to.kind)))
        return Counter(codes=len(codes), sends=len(handovers))

    def _erase_lane(self, key: Key, rules: CodeRules) -> None:
        if item := self.table.get(key):
            memory = self.policy.lengthening
            self.table.transact(erasing_lane(item, rules, memory, self.clock.now()))

    def _delete(self, keys: Iterable[Key]) -> None:
        self.table.write_all([Delete(key) for key in dict.fromkeys(keys)])
