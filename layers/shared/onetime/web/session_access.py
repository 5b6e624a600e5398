"""Access with a session's token. It is apart from `access`, so other functions do not load it."""

from dataclasses import replace

from onetime.core.api_keys import Scope
from onetime.core.tokens import Audience
from onetime.web.access import Access
from onetime.wiring.sessions import sessions
from onetime.wiring.tokens import warm_up_verifying


def _tokens_for(*audiences: Audience, ended_too: bool = False) -> Access:
    return Access(
        scopes=(),
        without_key=lambda token: sessions().authenticate(token, *audiences, ended_too=ended_too),
        schemes=("session",),
        prepare=(sessions, warm_up_verifying),
    )


SESSION = _tokens_for(Audience.SESSION)
TO_CHANGE_THE_PASSWORD = _tokens_for(Audience.SESSION, Audience.PASSWORD_CHANGE, ended_too=True)


def session_or_key(*scopes: Scope) -> Access:
    return replace(SESSION, scopes=scopes, schemes=("session", "admin"))
