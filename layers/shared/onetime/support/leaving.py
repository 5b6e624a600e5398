"""An owner deletes their own account, and erases the addresses that are theirs alone."""

from dataclasses import dataclass

from onetime.accounts.announcements import Cause, telling_other_holders
from onetime.accounts.login.sessions import Sessions
from onetime.accounts.management.admin import AccountAdmin
from onetime.accounts.management.owner_check import OwnerCheck, OwnersProofAndCode
from onetime.accounts.support import AccountDirectory
from onetime.core.caller import AccountHolder, Caller
from onetime.core.keys import RootKey
from onetime.core.tokens import Audience
from onetime.storage.replays import Replay, Replays
from onetime.support.erasure import Eraser


@dataclass(frozen=True)
class Leaving:
    owner: OwnerCheck
    sessions: Sessions
    admin: AccountAdmin
    directory: AccountDirectory
    eraser: Eraser
    replays: Replays
    root: RootKey

    def delete(self, request: OwnersProofAndCode, caller: Caller[AccountHolder]) -> None:
        """This ends the caller's session, so a retry is recognised before it is authenticated."""

        def delete(replay: Replay) -> None:
            who = self.sessions.authenticate(caller.session_token, Audience.SESSION)
            account, spending = self.owner.prove(who.account, request, caller, "delete")
            # Erasing comes first: if it breaks off, the owner still has a session to retry with.
            for address in account.proved_addresses:
                holders = self.directory.all_holding(address)
                if not any(a.id != account.id and address in a.addresses for a in holders):
                    self.eraser.erase_now(address, accounts=0)
            also = [*spending, *telling_other_holders(who.account, account, self.root)]
            self.admin.delete_now(account, [*also, *replay.recording(account.id)], Cause())

        self.replays.run(
            caller,
            "delete_me",
            caller.principal.account_id,
            request,
            first=delete,
            again=self.admin.finish_deleting,
        )
