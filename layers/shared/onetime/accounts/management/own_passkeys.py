"""An owner adds, names and removes the account's passkeys."""

import json
from dataclasses import dataclass

from onetime.accounts.account import Account
from onetime.accounts.announcements import OWNER
from onetime.accounts.login.sessions import Sessions, SignedIn
from onetime.accounts.management.owner_check import OwnerCheck, OwnersProof, OwnersProofAndCode
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.passkeys.relying_party import Challenge, Holder, Options, RelyingParty, require_room
from onetime.passkeys.state import (
    Credential,
    Name,
    PasskeyView,
    announcing_passkey,
    passkey_key,
    without,
)
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table
from onetime.storage.writes import Update


class AddMyPasskey(Request):
    credential: Credential
    name: Name | None = None


class RenamePasskey(Request):
    name: Name


@dataclass(frozen=True)
class OwnPasskeys:
    accounts: AccountStore
    sessions: Sessions
    owner: OwnerCheck
    party: RelyingParty
    replays: Replays
    table: Table

    def offer(self, request: OwnersProofAndCode, caller: Caller[SignedIn]) -> Options:
        """Trade the owner's proof for a challenge, with which this session can add one passkey."""
        who = caller.principal

        def offer(replay: Replay) -> tuple[Challenge, str]:
            old, challenge = self.sessions.account_now(who), self.party.new_challenge()
            require_room(old.passkeys)
            new, spending = self.owner.prove(old, request, caller, f"passkey {challenge.nonce}")
            binding = self._holder(old, who).binding
            receipt = replay.recording(json.dumps([challenge, binding]))
            self.accounts.save(old, new, *spending, *receipt)
            telemetry.record("passkey_offered")
            return challenge, binding

        challenge, binding = self.replays.run(
            caller, "offer_my_passkey", who.session_id or "", request, first=offer, again=json.loads
        )
        holder = self._holder(who.account, who)._replace(binding=binding)
        return self.party.options_to_make(holder, who.account.label, Challenge(*challenge))

    def add(self, request: AddMyPasskey, caller: Caller[SignedIn]) -> PasskeyView:
        who = caller.principal

        def add(replay: Replay) -> PasskeyView:
            old = self.sessions.account_now(who)
            holder = self._holder(old, who)
            passkey, adding = self.party.made(request.credential, holder, request.name)
            new = old.but(passkeys=old.passkeys | {passkey.id: passkey.created_at})
            self.accounts.save(old, new, *adding, *replay.recording(passkey.id))
            telemetry.record("passkey_added", passkey=passkey.id)
            return PasskeyView.of(passkey)

        return self.replays.run(
            caller,
            "add_my_passkey",
            who.account_id,
            request,
            first=add,
            again=lambda added: PasskeyView.held_as(
                added, self.sessions.account_now(who).passkeys, self.table
            ),
        )

    def rename(
        self, passkey_id: str, request: RenamePasskey, caller: Caller[SignedIn]
    ) -> PasskeyView:
        who = caller.principal

        def rename(replay: Replay) -> PasskeyView:
            view = self._view(passkey_id, who)
            write = Update(
                passkey_key(passkey_id),
                "SET #name = :name",
                when=["#account_id = :owner"],
                values={"name": request.name, "owner": who.account_id},
            )
            event = announcing_passkey(
                "renamed", passkey_id, who.account.now, account_id=who.account_id, actor=OWNER
            )
            self.table.transact(write, event, *replay.recording(passkey_id))
            return view.but(name=request.name)

        return self.replays.run(
            caller,
            "rename_my_passkey",
            f"{passkey_id} {who.account_id}",
            request,
            first=rename,
            again=lambda _: self._view(passkey_id, who),
        )

    def remove(self, passkey_id: str, request: OwnersProof, caller: Caller[SignedIn]) -> None:
        who = caller.principal

        def remove(replay: Replay) -> None:
            old = self.sessions.account_now(who)
            left = without(old.passkeys, passkey_id)
            new, spending = self.owner.prove(old, request, caller, f"remove {passkey_id}")
            self.accounts.save(old, new.but(passkeys=left), *spending, *replay.recording(old.id))
            telemetry.record("passkey_removed", passkey=passkey_id)

        target = f"{passkey_id} {who.account_id}"
        self.replays.run(
            caller, "remove_my_passkey", target, request, first=remove, again=lambda _: None
        )

    def _view(self, passkey_id: str, who: SignedIn) -> PasskeyView:
        return PasskeyView.held_as(passkey_id, who.account.passkeys, self.table)

    def _holder(self, account: Account, who: SignedIn) -> Holder:
        # `first_epoch` tells the account from a deleted one that had the same id.
        handle = self.party.user_handle("account", account.id, str(account.first_epoch))
        # An offer ends when the passkeys change, or a removed one could still add its successor.
        binding = " ".join(["session", who.session_id or "", *sorted(account.passkeys)])
        return Holder({"account_id": account.id}, handle, account.passkeys, binding)
