import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.app import PHONE, at_once, outcomes
from tests.support.calls import SPEND_PROOF
from tests.support.faults import fault, lost_answer


def consume(app, proof, purpose="verify", **options):
    return app.admin("POST", "/proofs/consume", {"proof": proof, "purpose": purpose}, **options)


def test_pyjwts_own_jwks_client_verifies_a_proof(served):
    proof, url = served.proof(purpose="sign_up"), served.stack.url

    key = jwt.PyJWKClient(f"{url}/.well-known/jwks.json").get_signing_key_from_jwt(proof)
    claims = jwt.decode(proof, key, algorithms=["ES256"], audience="onetime:proof", issuer=url)

    assert (claims["sub"], claims["channel"], claims["purpose"]) == (PHONE, "sms", "sign_up")
    assert claims["exp"] - claims["iat"] == 30 + 900


def test_the_key_set_is_cacheable_and_holds_no_private_part(app):
    reply = app.get("/.well-known/jwks.json")

    assert reply.headers["Cache-Control"] == "public, max-age=300"
    assert [set(key) for key in reply["keys"]] == [{"kty", "crv", "x", "y", "kid", "alg", "use"}]


@pytest.mark.stack(PublicUrl="")
def test_without_a_public_url_the_issuer_is_the_apis_own_whatever_the_host_header(app):
    claims = jwt.decode(app.proof(), options={"verify_signature": False})

    assert claims["iss"] == "https://local.execute-api.us-east-1.amazonaws.com/live"


@pytest.mark.race
def test_of_fifty_simultaneous_consumers_one_succeeds(app):
    proof = app.proof()

    assert outcomes(at_once(50, lambda _: consume(app, proof))) == {200: 1, "ALREADY_USED": 49}


def test_each_verification_has_its_own_proof(app):
    first = app.proof()
    app.advance(5)

    for proof in (first, app.proof()):
        reference = jwt.decode(proof, options={"verify_signature": False})["reference"]
        assert consume(app, proof).json == {
            "channel": "sms",
            "to": PHONE,
            "purpose": "verify",
            "brand": "default",
            "reference": reference,
            "about": None,
        }


def test_a_repeat_under_the_same_key_is_the_same_success(app):
    proof = app.proof()

    replies = [consume(app, proof, key=key).outcome for key in ("k", "k", "other", None)]

    assert replies == [200, 200, "ALREADY_USED", "ALREADY_USED"]


def test_a_lost_answer_does_not_turn_a_success_into_a_refusal(app):
    proof = app.proof()

    with fault(app, SPEND_PROOF, lost_answer, once=True):
        assert consume(app, proof).status == 200


@pytest.mark.parametrize(("seconds", "outcome"), [(899, 200), (900, "PROOF_INVALID")])
def test_a_proof_lives_fifteen_minutes(app, seconds, outcome):
    proof = app.proof()
    app.advance(seconds)

    assert consume(app, proof).outcome == outcome


def test_a_proof_for_another_purpose_is_refused_and_not_spent(app):
    proof = app.proof(purpose="sign_up")

    assert consume(app, proof, "payment").outcome == "PROOF_INVALID"
    assert consume(app, proof, "sign_up").status == 200


def test_only_this_stacks_signature_counts(app):
    proof = app.proof()
    claims = jwt.decode(proof, options={"verify_signature": False})
    header = {"kid": jwt.get_unverified_header(proof)["kid"]}
    forgeries = [
        jwt.encode(claims, ec.generate_private_key(ec.SECP256R1()), "ES256", header),
        jwt.encode(claims, None, "none", header),
        jwt.encode(claims, "k" * 32, "HS256", header),
        jwt.encode(claims, "k" * 32, "HS256"),
        "한.글.",
        "",
    ]

    assert outcomes(consume(app, forged) for forged in forgeries) == {"PROOF_INVALID": 6}


def test_tokens_verify_on_a_server_whose_clock_is_behind(app):
    app.account()
    app.stack.clock.advance(int(time.time()) + 10 - app.stack.clock.now())
    key = jwt.PyJWK(app.get("/.well-known/jwks.json")["keys"][0])
    tokens = {"proof": app.proof(), "session": app.log_in()["token"]}

    for kind, token in tokens.items():
        assert jwt.decode(token, key, algorithms=["ES256"], audience=f"onetime:{kind}")["sub"]
