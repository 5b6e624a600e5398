"""Get the public keys that verify this stack's tokens."""

import json

from onetime.core.models import PageRequest
from onetime.core.tokens import JWKS_CACHE_SECONDS, Tokens, warm_up_signing
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse


@endpoint(access=ANYONE, warm_up=[warm_up_signing])
def handler(request: PageRequest, *, tokens: Tokens) -> HttpResponse:
    keys = [key.jwk for key in tokens.published_keys()]
    headers = {
        "Content-Type": "application/json",
        "Cache-Control": f"public, max-age={JWKS_CACHE_SECONDS}",
    }
    return HttpResponse(200, json.dumps({"keys": keys}), headers)
