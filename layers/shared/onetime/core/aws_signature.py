"""AWS's Signature Version 4, for a POST that has no query.

The SDK's signer takes any request, and spends a tenth of a warm check's CPU on parsing this one.
"""

import hmac
import time
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256

from botocore.credentials import ReadOnlyCredentials

from onetime.core.components import component

_ALGORITHM = "AWS4-HMAC-SHA256"


@component
class Signer:
    service: str
    region: str
    path: str

    def signed(
        self, given: Mapping[str, str], body: bytes, credentials: ReadOnlyCredentials, *, now: float
    ) -> dict[str, str]:
        """Return all the headers to send. The given ones have lower-case names, and `host`."""
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
        headers = {**given, "x-amz-date": stamp}
        if credentials.token:
            headers["x-amz-security-token"] = credentials.token
        names = sorted(headers)
        listed, lines = ";".join(names), "".join(f"{name}:{headers[name]}\n" for name in names)
        request = f"POST\n{self.path}\n\n{lines}\n{listed}\n{sha256(body).hexdigest()}"
        scope = f"{stamp[:8]}/{self.region}/{self.service}/aws4_request"
        text = f"{_ALGORITHM}\n{stamp}\n{scope}\n{sha256(request.encode()).hexdigest()}"
        signature = hmac.digest(_key(credentials.secret_key, scope), text.encode(), "sha256")
        headers["authorization"] = (
            f"{_ALGORITHM} Credential={credentials.access_key}/{scope}, "
            f"SignedHeaders={listed}, Signature={signature.hex()}"
        )
        return headers


@lru_cache(maxsize=1)
def _key(secret_key: str, scope: str) -> bytes:
    key = f"AWS4{secret_key}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key
