"""Access with a session's token. It is apart from `access`, so other functions do not load it."""

from dataclasses import replace

from onetime.core.tokens import Audience
from onetime.web.access import Access
from onetime.wiring.sessions import sessions
from onetime.wiring.tokens import warm_up_verifying


def _tokens_for(*audiences: Audience) -> Access:
    return Access(
        takes_key=False,
        without_key=lambda token: sessions().authenticate(token, *audiences),
        schemes=("session",),
        prepare=(sessions, warm_up_verifying),
    )


SESSION = _tokens_for(Audience.SESSION)
SESSION_OR_RECOVERY = _tokens_for(Audience.SESSION, Audience.PASSWORD_CHANGE)
SESSION_OR_BACKEND = replace(SESSION, takes_key=True, schemes=("session", "admin"))
