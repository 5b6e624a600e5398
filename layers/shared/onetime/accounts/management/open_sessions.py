"""An owner or the backend sees an account's sessions, and ends one or all of them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from onetime.accounts.account import Account, Ends
from onetime.accounts.announcements import Cause, sessions_event
from onetime.accounts.login.chains import CHAINS, Chain, chain_key, session_id_of, sessions_of
from onetime.accounts.login.sessions import Sessions, SignedIn
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import AccountHolder, Backend, Caller
from onetime.core.clock import HOUR, moment
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.models import ListRequest, Model, Request
from onetime.core.tokens import Audience
from onetime.storage.lists import Lists
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table
from onetime.storage.writes import PRESENT, Key, Update, Write, key_of

_MOST_READS = 10
_ENDINGS_PER_HOUR = 3
_LONGEST_ID = 64


class SessionView(Model):
    id: str = Field(description="The `sid` in its tokens.")
    current: bool
    device: str | None = Field(description="The `User-Agent` of its login.")
    amr: list[str] = Field(description="How it logged in, as in its tokens.")
    created_at: datetime
    last_used_at: datetime = Field(description="When it last logged in or refreshed.")


class SessionList(Model):
    items: list[SessionView]
    next_cursor: str | None


@dataclass(frozen=True)
class OpenSessions:
    accounts: AccountStore
    sessions: Sessions
    lists: Lists
    replays: Replays
    table: Table

    def page(self, account: Account, request: ListRequest, own: str | None = None) -> SessionList:
        """List open sessions, latest login first. Those that have ended are read past."""
        views: list[SessionView] = []
        for _ in range(_MOST_READS):
            items, cursor = self.lists.page(sessions_of(account.id), CHAINS, request)
            for session_id, chain in ((session_id_of(item), Chain(**item)) for item in items):
                if chain.login and self.sessions.is_open(chain, session_id, account):
                    view = SessionView(
                        id=session_id,
                        current=session_id == own,
                        device=chain.login.user_agent,
                        amr=chain.login.methods,
                        created_at=moment(chain.login.at),
                        last_used_at=moment((chain.latest or chain.login).at),
                    )
                    views.append(view)
                    request = request.but(limit=request.limit - 1)
            if not (cursor and request.limit):
                break
            request = request.but(cursor=cursor)
        return SessionList(items=views, next_cursor=cursor)

    def end_mine(self, session_id: str, caller: Caller[AccountHolder]) -> None:
        """The caller may be ending itself, so a retry is recognised before it is authenticated."""

        def end(replay: Replay) -> None:
            who = self.sessions.authenticate(caller.session_token, Audience.SESSION)
            chain = self._open(session_id, who.account)
            is_a_new_login = chain.login and who.account.now < chain.login.at + HOUR
            counting = (
                [self._counting(who)] if is_a_new_login and session_id != who.session_id else []
            )
            self._end(
                chain, session_id, who.account, Cause(), *counting, *replay.recording("ended")
            )

        target = f"{session_id} {caller.principal.account_id}"
        self.replays.run(
            caller, "end_my_session", target, Request(), first=end, again=lambda _: None
        )

    def end_my_others(self, caller: Caller[SignedIn]) -> None:
        """Raise the epoch, which also reaches the sessions that are not listed."""
        who = caller.principal

        def end(replay: Replay) -> None:
            old = self.sessions.account_now(who)
            new = old.ending(Ends.SESSIONS).but(spared_session=who.session_id)
            also = self._counting(who), *replay.recording(old.id)
            self.accounts.save(old, new, *also, cause=Cause(logged_out=True))
            telemetry.record("sessions_ended")

        target = who.account_id
        self.replays.run(
            caller, "end_my_sessions", target, Request(), first=end, again=lambda _: None
        )

    def end_for_the_backend(
        self, account_id: str, session_id: str, caller: Caller[Backend]
    ) -> None:
        def end(replay: Replay) -> None:
            account = self.accounts.existing(account_id)
            cause = Cause(key_name=caller.principal.key_name)
            chain = self._open(session_id, account)
            self._end(chain, session_id, account, cause, *replay.recording("ended"))

        target = f"{session_id} {account_id}"
        self.replays.run(caller, "end_session", target, Request(), first=end, again=lambda _: None)

    def forget(self, account_id: str) -> None:
        """Delete a deleted account's sessions. Any that this misses are dead, and will expire."""
        with suppress(UnavailableError):
            entries, _ = self.table.page(sessions_of(account_id))
            self.table.delete_all(key for e in entries for key in (Key(*e["item"]), key_of(e)))

    def _open(self, session_id: str, account: Account) -> Chain:
        chain = self.table.find(Chain, chain_key(session_id[:_LONGEST_ID]))
        if not (chain and self.sessions.is_open(chain, session_id, account)):
            detail = "The account has no such session. It may have ended already."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        return chain

    def _counting(self, who: SignedIn) -> Update:
        """Limit the session's endings, or a stolen one could end each of the owner's logins."""
        key, now = chain_key(who.session_id or ""), who.account.now
        own = self.table.find(Chain, key)
        seen = own.ended_logins_at if own else []
        recent = [at for at in seen if now < at + HOUR]
        if len(recent) >= _ENDINGS_PER_HOUR:
            why, wait = "session_endings", recent[0] + HOUR - now
            detail = f"This session has ended too many others. Log in anew, or wait {wait} seconds."
            raise RefusedError(Refusal.RATE_LIMITED, detail, reason=why, retry_after=wait).showing(
                why
            )
        return Update(
            key,
            "SET #ended_logins_at = :times",
            when=[PRESENT, "attribute_not_exists(#ended_logins_at) OR #ended_logins_at = :seen"],
            values={"times": [*recent, now], "seen": seen},
        )

    def _end(
        self, chain: Chain, session_id: str, account: Account, cause: Cause, *also: Write
    ) -> None:
        event = sessions_event(account, account.now, cause, session_id).recording()
        self.table.transact(*chain.ending(session_id), event, *also)
        telemetry.record("session_ended")
