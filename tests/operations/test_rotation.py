import json

import jwt

from onetime.core.clock import DAY, HOUR
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL
from tests.support.command import onetime


def rotate(app, *arguments):
    assert onetime("keys", "rotate", *arguments, "--url", app.stack.url).status == 0


def key_id(token):
    return jwt.get_unverified_header(token)["kid"]


def published(app):
    return {key["kid"] for key in app.get("/.well-known/jwks.json")["keys"]}


def admits(app, key):
    return app.get("/v1/admin/status", bearer=key).status == 200


def test_a_signing_key_is_published_before_it_signs_and_after_it_has(served):
    served.account()
    (coupon,) = served.coupons()
    session, proof = served.log_in(), served.proof()
    served.link()
    link = served.token()

    rotate(served, "signing")
    announced = published(served)
    served.advance(300)
    assert key_id(served.log_in()["token"]) == key_id(proof)
    served.advance(400)

    assert announced == {key_id(proof), key_id(served.proof(EMAIL))} == published(served)
    assert len(announced) == 2
    assert (
        served.admin("POST", "/proofs/consume", {"proof": proof, "purpose": "verify"}).status == 200
    )
    assert (served.me(session).status, served.log_in().status) == (200, 200)
    assert (served.redeem(coupon).status, served.confirm(link).status) == (201, 200)
    served.advance(DAY)
    assert published(served) == announced - {key_id(proof)}
    assert (
        served.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]}).status
        == 200
    )


def test_two_rotations_in_a_row_end_nothing(served):
    served.account()
    session = served.log_in()

    for _ in range(2):
        rotate(served, "signing")

    assert (served.me(session).status, served.me(served.log_in()).status) == (200, 200)


def test_a_leaked_signing_key_ends_its_tokens(served):
    served.account()
    session = served.log_in()

    rotate(served, "signing", "--leaked")

    assert (served.me(session).status, served.me(served.log_in()).status) == (401, 200)


def test_both_admin_keys_work_during_the_overlap_even_for_a_warm_function(served, monkeypatch):
    monkeypatch.setattr(type(served.stack), "cold_start", lambda self: None)

    rotate(served, "admin", "--overlap-hours", 1)
    secret = wire.client("secretsmanager").get_secret_value(
        SecretId=served.stack.environment["ADMIN_SECRET"]
    )
    new = json.loads(secret["SecretString"])["key"]
    served.advance(10)

    assert (admits(served, new), admits(served, ADMIN_KEY)) == (True, True)
    served.advance(HOUR)
    assert (admits(served, new), admits(served, ADMIN_KEY)) == (True, False)
