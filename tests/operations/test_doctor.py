import os
import socket

import boto3
import httpx
import pytest
from botocore.exceptions import LoginTokenLoadError
from werkzeug import Response

from onetime_tools.command.connection import connect
from onetime_tools.command.diagnosis import Doctor
from onetime_tools.local import wire
from tests.support.app import with_captcha
from tests.support.command import onetime, run
from tests.support.faults import fault, outage

pytestmark = [with_captcha, pytest.mark.stack(AlarmEmail="ops@example.com")]


@pytest.fixture
def healthy(served):
    served.stack.account.firewall_rules = [{"Statement": {"RateBasedStatement": {}}}]
    return served


def examine(app, *options):
    return onetime("doctor", "--url", app.stack.url, *options)


def test_a_healthy_stack_has_no_findings_and_is_told_how_to_call_it(healthy):
    result = examine(healthy, "--strict", "--json")

    assert (result.status, result.json["findings"], len(result.json["passed"])) == (0, [], 22)
    curl, url = result.json["try"].split()[:2]
    key = healthy.get("/_local/config")["admin_key"]
    assert (curl, httpx.get(url, headers={"Authorization": f"Bearer {key}"}).status_code) == (
        "curl",
        200,
    )


@pytest.mark.stack('[brands.partner]\nsender = "hello@example.com"')
def test_a_brands_sender_has_to_be_allowed_and_verified(healthy):
    def remedies():
        return [finding["remedy"] for finding in examine(healthy, "--json").json["findings"]]

    assert remedies() == []
    healthy.stack.template.parameters.update(BrandSenders="other@oak.example")

    assert remedies() == [
        "Verify it or its domain in SES, in the stack's region.",
        "Add hello@example.com to BrandSenders.",
    ]


def turn_ttl_off(app):
    off = {"Enabled": False, "AttributeName": "ttl"}
    table = app.stack.environment["TABLE_NAME"]
    wire.client("dynamodb").update_time_to_live(TableName=table, TimeToLiveSpecification=off)


def turn_backups_off(app):
    wire.client("dynamodb").update_continuous_backups(
        TableName=app.stack.environment["TABLE_NAME"],
        PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": False},
    )


def allow_deletion(app):
    table = app.stack.environment["TABLE_NAME"]
    wire.client("dynamodb").update_table(TableName=table, DeletionProtectionEnabled=False)


def case(check, level, spoil=lambda app: None, *policy, **parameters):
    return pytest.param(
        check, level, spoil, id=check, marks=pytest.mark.stack(*policy, **parameters)
    )


@pytest.mark.parametrize(
    ("check", "level", "spoil"),
    [
        case("channels", "error", SmsCountries="", EmailSender=""),
        case("concurrency", "error", lambda app: setattr(app.stack.account, "concurrency", 10)),
        case("concurrency", "warning", lambda app: setattr(app.stack.account, "concurrency", 50)),
        case("concurrency", "warning", SendsPerSecond="10000"),
        case("sms_senders", "error", lambda app: app.stack.account.numbers.clear()),
        case("sms_senders", "error", lambda app: app.stack.account.shared_with_sns.clear()),
        case(
            "sms_senders",
            "error",
            lambda app: app.stack.account.numbers[0].update(Status="PENDING"),
        ),
        case("sms_senders", "error", SmsCountries="KR,PR,CA"),
        case("sms_senders", "error", SmsCountries="KR, IN"),
        case("sms_sandbox", "error", lambda app: setattr(app.stack.account, "sms_sandbox", True)),
        case(
            "sms_spend_limit",
            "error",
            lambda app: app.stack.account.sms_attributes.pop("MonthlySpendLimit"),
        ),
        case("sms_spend_limit", "warning", SmsSpendAlarmUsd="0.8"),
        case("sms_delivery_logging", "warning", SmsDeliveryLogs="off"),
        case(
            "sms_delivery_logging",
            "warning",
            lambda app: app.stack.account.sms_attributes.pop("DeliveryStatusIAMRole"),
        ),
        case(
            "ses_sandbox",
            "error",
            lambda app: app.stack.account.ses.update(ProductionAccessEnabled=False),
        ),
        case(
            "ses_sandbox", "error", lambda app: app.stack.account.ses.update(SendingEnabled=False)
        ),
        case(
            "sending_quota",
            "error",
            lambda app: app.stack.account.ses["SendQuota"].update(SentLast24Hours=500_000),
        ),
        case("sending_quota", "warning", MailsPerHour="60000"),
        case(
            "sender_identity",
            "error",
            lambda app: app.stack.template.parameters.update(EmailSender="a@example.org"),
        ),
        case("ttl", "error", turn_ttl_off),
        case("backups", "error", turn_backups_off),
        case("backups", "warning", allow_deletion),
        case("edge", "warning", lambda app: setattr(app.stack.account, "firewall_rules", None)),
        case("edge", "warning", lambda app: app.stack.account.firewall_rules.clear()),
        case("captcha", "warning", TurnstileSiteKey=""),
        case("alarms", "warning", AlarmEmail=""),
        case(
            "test_recipients",
            "warning",
            lambda app: None,
            '[[codes.test_recipients]]\nto = "+12025550143"\ncode = "1234"\nuntil = 2999-01-01',
        ),
        case("accounts_without_a_phone", "warning", lambda app: app.account(phone=None)),
    ],
)
def test_each_fault_is_found_with_its_remedy(healthy, check, level, spoil):
    spoil(healthy)

    result = examine(healthy, "--json")

    (finding,) = result.json["findings"]
    assert (finding["check"], finding["level"], bool(finding["remedy"])) == (check, level, True)
    assert result.status == (level == "error")


def test_what_is_not_under_the_teams_own_key_is_named(healthy):
    key = "arn:aws:kms:us-east-1:123456789012:key/own"
    healthy.stack.template.parameters.update(KmsKeyArn=key)
    secret = healthy.stack.environment["ROOT_SECRET"]
    wire.client("secretsmanager").update_secret(SecretId=secret, KmsKeyId=key)

    findings = examine(healthy, "--json").json["findings"]

    assert [finding["check"] for finding in findings] == ["encryption"] * 5
    assert ("The table" in str(findings), "root-key" in str(findings)) == (True, False)


@pytest.mark.stack(SmsCountries="US,IN")
def test_a_registered_sender_id_and_a_number_in_a_shared_pool_will_do(healthy):
    account, owner = healthy.stack.account, "arn:aws:sms-voice:us-east-1:123456789012"
    account.numbers[0]["PoolId"] = "pool-1"
    sender_id = f"{owner}:sender-id/SHOP/IN"
    account.sender_ids.append(
        {"SenderIdArn": sender_id, "IsoCountryCode": "IN", "Registered": True}
    )
    account.shared_with_sns = {f"{owner}:pool/pool-1", sender_id}

    assert examine(healthy, "--json").json["findings"] == []


def test_strict_fails_on_a_warning(served):
    result = examine(served, "--strict")

    assert result.status == 1
    assert "Deploy with Waf=true." in result.output


def test_an_api_that_cannot_reach_its_table_is_an_error(healthy):
    with fault(healthy, "dynamodb:", outage):
        result = examine(healthy, "--json")

    assert (result.status, result.json["findings"][0]["check"]) == (1, "api")


@pytest.mark.parametrize(
    ("without", "cause"),
    [
        ("AWS_ACCESS_KEY_ID", "no AWS credentials"),
        ("AWS_DEFAULT_REGION AWS_REGION", "no AWS region"),
        ("", "no stack typo"),
    ],
)
def test_missing_credentials_or_a_wrong_name_give_one_line(served, monkeypatch, without, cause):
    missing = "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>"
    monkeypatch.setattr(served.stack.account, "emulator", lambda request: Response(missing, 400))

    result = run(
        "doctor",
        "--stack",
        "typo",
        env={n: v for n, v in os.environ.items() if n not in without.split()},
    )
    monkeypatch.undo()

    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr


@pytest.mark.parametrize("has_its_cname", [False, True])
def test_a_domain_without_its_cname_is_named_and_the_rest_is_still_checked(healthy, has_its_cname):
    with socket.socket() as unserved, connect(None, healthy.stack.url) as stack:
        unserved.bind(("127.0.0.1", 0))
        port = httpx.URL(stack.url).port if has_its_cname else unserved.getsockname()[1]
        stack.gateway_url, stack.url = stack.url, f"HTTP://127.0.0.1:{port}"  # Another spelling.
        stack.outputs = {**stack.outputs, "DomainTarget": "d-abc.example.com"}

        results = Doctor(stack).examine()

    remedies = {check: found[0].remedy for check, found in results.items() if found}
    assert "domain" in results
    assert remedies == (
        {} if has_its_cname else {"domain": "Point its CNAME at d-abc.example.com."}
    )


def test_checks_that_need_the_api_say_when_it_refuses(healthy):
    with connect(None, healthy.stack.url) as stack:
        stack.admin_key = "revoked"

        results = Doctor(stack).examine()

    assert "UNAUTHORIZED" in results["api"][0].problem
    assert results["routes"][0].problem == "This could not be checked: the API does not work."


def test_a_profile_that_aws_login_has_made_gets_as_far_as_its_cached_token(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[profile team]\nlogin_session = arn:aws:iam::1:user/a\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))

    with pytest.raises(LoginTokenLoadError):
        boto3.Session(profile_name="team").get_credentials()
