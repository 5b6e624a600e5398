"""Get the public keys that verify this stack's tokens."""

import json

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.core.tokens import JWKS_CACHE_SECONDS
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse


@endpoint()
def handler(request: Request, caller: Caller) -> HttpResponse:
    keys = [key.jwk for key in wiring.tokens().published_keys()]
    headers = {
        "Content-Type": "application/json",
        "Cache-Control": f"public, max-age={JWKS_CACHE_SECONDS}",
    }
    return HttpResponse(200, json.dumps({"keys": keys}), headers)
