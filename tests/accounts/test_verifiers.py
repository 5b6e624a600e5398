"""Others verify a session's token, as the guide in docs/sessions.md sets them up."""

import json
import os
import re
import subprocess

import jwt
import pytest

from onetime_tools import project
from tests.support.app import PHONE, claims_in

TRY_EACH = """
verifier.cacheJwks(await (await fetch(`${issuer}/.well-known/jwks.json`)).json());
const verdict = (token) => whoIs(token).catch((error) => error.constructor.name);
console.log(JSON.stringify(await Promise.all(JSON.parse(process.env.TOKENS).map(verdict))));
"""


def test_discovery_leads_from_a_tokens_issuer_to_its_key(app):
    app.account()
    session = app.log_in()

    found = app.get("/.well-known/openid-configuration").json

    assert found["issuer"] == claims_in(session)["iss"]
    keys = jwt.PyJWKSet.from_dict(app.get(found["jwks_uri"]).json)
    key = keys[jwt.get_unverified_header(session["token"])["kid"]]
    algorithms = found["id_token_signing_alg_values_supported"]
    claims = jwt.decode(
        session["token"], key, algorithms, {"verify_exp": False}, audience="onetime:session"
    )
    assert set(found["claims_supported"]) - claims.keys() == {"claims"}


@pytest.mark.slow
def test_awss_own_verifier_accepts_a_session_and_no_other_token(served):
    account_id = served.account(claims={"role": "admin"}).rpartition("/")[2]
    tokens = [served.log_in()["token"], served.proof("lee@example.com")]
    served.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    served.drain()
    tokens.append(served.log_in(served.code())["token"])
    guide = (project.ROOT / "docs/sessions.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```js\n(.*?)```", guide, re.DOTALL)

    printed = subprocess.check_output(
        ["node", "--input-type=module", "--eval", example + TRY_EACH],
        cwd=project.ROOT,
        env=os.environ | {"ONETIME_URL": served.stack.url, "TOKENS": json.dumps(tokens)},
    )

    assert json.loads(printed) == [
        {"account": account_id, "role": "admin"},
        *["JwtInvalidAudienceError"] * 2,
    ]
