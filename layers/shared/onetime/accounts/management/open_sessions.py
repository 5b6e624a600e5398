"""An owner or the backend sees an account's sessions, and ends one or all of them."""

from collections.abc import Callable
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
from onetime.core.clock import moment
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.models import ListRequest, Model, Request
from onetime.core.tokens import Audience
from onetime.storage.lists import Lists
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table
from onetime.storage.writes import Key, key_of

_MOST_READS = 10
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
        def end(who: SignedIn, replay: Replay) -> None:
            self._end(who.account, session_id, Cause(), replay)

        self.as_the_owner(caller, f"end_my_session {session_id}", Request(), end)

    def end_my_others(self, caller: Caller[SignedIn]) -> None:
        """Raise the epoch, which also reaches the sessions that are not listed."""
        who = caller.principal

        def end(replay: Replay) -> None:
            old = self.sessions.account_now(who)
            new = old.ending(Ends.SESSIONS).but(spared_session=who.session_id)
            self.accounts.save(old, new, *replay.recording(old.id), cause=Cause(logged_out=True))
            telemetry.record("sessions_ended")

        self.replays.run(
            caller, "end_my_sessions", who.account_id, Request(), first=end, again=lambda _: None
        )

    def end_for_the_backend(
        self, account_id: str, session_id: str, caller: Caller[Backend]
    ) -> None:
        def end(replay: Replay) -> None:
            cause = Cause(key_name=caller.principal.key_name)
            self._end(self.accounts.existing(account_id), session_id, cause, replay)

        target = f"{session_id} {account_id}"
        self.replays.run(caller, "end_session", target, Request(), first=end, again=lambda _: None)

    def as_the_owner(
        self,
        caller: Caller[AccountHolder],
        operation: str,
        request: Request,
        change: Callable[[SignedIn, Replay], None],
    ) -> None:
        """Make a change that may end the caller's own session, and still answer its retry."""

        def first(replay: Replay) -> None:
            change(self.sessions.authenticate(caller.session_token, Audience.SESSION), replay)

        target = caller.principal.account_id
        self.replays.run(caller, operation, target, request, first=first, again=lambda _: None)

    def forget(self, account_id: str) -> None:
        """Delete a deleted account's sessions. Any that this misses are dead, and will expire."""
        with suppress(UnavailableError):
            entries, _ = self.table.page(sessions_of(account_id))
            self.table.delete_all(key for e in entries for key in (Key(*e["item"]), key_of(e)))

    def _end(self, account: Account, session_id: str, cause: Cause, replay: Replay) -> None:
        chain = self.table.find(Chain, chain_key(session_id[:_LONGEST_ID]))
        if not (chain and self.sessions.is_open(chain, session_id, account)):
            detail = "The account has no such session. It may have ended already."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        event = sessions_event(account, account.now, cause, session_id).recording()
        self.table.transact(*chain.ending(session_id), event, *replay.recording(account.id))
        telemetry.record("session_ended")
