"""Every table that an earlier version wrote still opens, whole."""

import json
from pathlib import Path

import pytest

from onetime.core import aws
from onetime.core.items import to_wire
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, START, codes_in


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("format-*.json")), ids=lambda path: path.stem
)
def held(app, request):
    """Load a saved table and its keys, and return what its users hold."""
    saved, names = json.loads(request.param.read_text()), app.stack.environment
    for secret, key in saved["secrets"].items():
        aws.client("secretsmanager").put_secret_value(
            SecretId=names[secret], SecretString=json.dumps({"key": key})
        )
    for item in saved["items"]:
        aws.client("dynamodb").put_item(TableName=names["TABLE_NAME"], Item=to_wire(item))
    app.advance(saved["now"] - START)
    app.stack.cold_start()
    return saved["held_by_users"]


def test_codes_and_proofs(app, held):
    assert app.send(EMAIL, key="send-key").json == held["sent"]
    assert (
        app.check(held["sent"], held["older_code"]).json.items()
        >= {"code": "SUPERSEDED", "attempts_left": 3}.items()
    )
    assert app.check(held["sent"], held["code"]).status == 200
    spend = {"proof": held["spent_proof"], "purpose": "verify"}
    assert app.admin("POST", "/proofs/consume", spend).outcome == "ALREADY_USED"
    sends = app.admin("POST", "/lookup", {"to": EMAIL})["recipients"][0]["sends"]
    assert [send["outcome"] for send in sends] == ["delivered"] * 3


def test_links_and_jobs(app, held):
    assert app.link("team@example.com", key="link-key").json == held["team_link"]
    assert app.link("team@example.com").outcome == "SEND_LIMIT_EXCEEDED"
    assert app.confirm(held["team_token"]).status == 200
    for token in (held["sign_up_token"], held["reset_token"], app.token("queued@example.com")):
        assert app.confirm(token, password=NEW_PASSWORD).status == 200


def test_accounts_sessions_and_counters(app, held):
    session = held["session"]

    assert app.me(session)["email"] == EMAIL
    assert (
        app.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]}).status == 200
    )
    known = app.log_in(PASSWORD, "kim", device_token=session["device_token"])
    assert known["device_token"] == session["device_token"]
    assert app.log_in(held["temporary_password"])["must_change_password"] is True
    assert [app.log_in("a wrong guess", "nobody").status for _ in range(2)] == [401, 429]


def test_campaigns_and_redeem_codes(app, held):
    used, unused, _ = held["ff1_codes"]

    assert codes_in(app.issue(3, key="batch-key")) == held["ff1_codes"]
    bound = app.issue(campaign="bound", bindings=[{"subject": "owner"}], key="bound-key")
    assert codes_in(bound) == [held["bound_code"]]
    assert app.redeem(used, key="redeem-key").json == held["redemption"]
    assert [app.redeem(unused, subject).status for subject in ("user-1", "user-2")] == [400, 201]
    assert app.redeem(held["bound_code"], "owner").status == 201
    assert app.totals() == (3, 2)
    assert app.campaign("more", size=1177)["length"] == 7
