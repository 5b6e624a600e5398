"""Get the discovery document, from which a gateway's authorizer finds the keys."""

from onetime.core.caller import Caller
from onetime.core.models import Model, PageRequest
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint

_CLAIMS = "iss", "sub", "aud", "exp", "iat", "jti", "sid", "amr", "auth_time", "claims"


class Discovery(Model):
    """What AWS's verifiers read. Onetime is no OpenID provider, so it has no login endpoints."""

    issuer: str
    jwks_uri: str
    response_types_supported: list[str] = ["id_token"]
    subject_types_supported: list[str] = ["public"]
    id_token_signing_alg_values_supported: list[str] = ["ES256"]
    claims_supported: list[str] = list(_CLAIMS)


@endpoint(access=ANYONE)
def handler(request: PageRequest, caller: Caller) -> Discovery:
    issuer = caller.public_url
    return Discovery(issuer=issuer, jwks_uri=f"{issuer}/.well-known/jwks.json")
