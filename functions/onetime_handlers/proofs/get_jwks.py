"""Get the public keys that verify this stack's tokens."""

import json

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.core.models import PageRequest
from onetime.core.tokens import JWKS_CACHE_SECONDS
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.wiring.tokens import tokens, warm_up_signing


@cold_start.prepares(warm_up_signing)
@endpoint(PageRequest, access=ANYONE)
def handler(request: PageRequest, caller: Caller) -> HttpResponse:
    keys = [key.jwk for key in tokens().published_keys()]
    headers = {
        "Content-Type": "application/json",
        "Cache-Control": f"public, max-age={JWKS_CACHE_SECONDS}",
    }
    return HttpResponse(200, json.dumps({"keys": keys}), headers)
