"""`onetime doctor` checks each route's identity and credentials."""

import json

import pytest

from onetime_tools.local import wire
from tests.support.app import ROUTES, routed
from tests.support.command import onetime

ROUTED = ROUTES.read_text().replace(', IN = ["pool"]', "")

pytestmark = pytest.mark.stack(ROUTED)


def route_findings(app):
    findings = onetime("doctor", "--url", app.stack.url, "--json").json["findings"]
    return [f"{f['problem']} {f['remedy']}" for f in findings if f["check"] == "routes"]


def store(name, secret):
    return lambda account: wire.client("secretsmanager").put_secret_value(
        SecretId=f"onetime-local/providers/{name}", SecretString=secret
    )


def test_routes_that_are_set_up_have_no_finding_and_nothing_is_sent(served):
    assert (route_findings(served), served.messages()) == ([], [])


@pytest.mark.parametrize(
    ("breaking", "expected"),
    [
        (
            store("twilio", "{}"),
            "twilio: its credentials are malformed. Store JSON with `account_sid` and `auth_token`",
        ),
        (
            store("twilio", json.dumps({"account_sid": "AC" + "0" * 32, "auth_token": "old"})),
            "twilio: its credentials are refused",
        ),
        (
            store("solapi", json.dumps({"api_key": "LOCALKEY", "api_secret": "old"})),
            "solapi: its credentials are refused",
        ),
        (
            lambda account: wire.client("secretsmanager").delete_secret(
                SecretId="onetime-local/providers/solapi", ForceDeleteWithoutRecovery=True
            ),
            "solapi: it has no credentials",
        ),
        (
            lambda account: account.outside_senders.remove("+12025550111"),
            "+12025550111 is not a number of this Twilio account",
        ),
        (
            lambda account: account.outside_senders.remove("021234567"),
            "021234567 is not registered",
        ),
        (
            lambda account: account.numbers.pop(),
            "pool: +12025550100 is no number, pool or sender ID",
        ),
        (
            lambda account: account.numbers[-1].update(NumberCapabilities=["SMS"]),
            "is not an active number for VOICE",
        ),
        (
            lambda account: setattr(account, "messaging_tier", "SANDBOX"),
            "pool: its SMS reach only verified numbers",
        ),
        (
            lambda account: account.spend_limits.update(TEXT=1),
            "pool: End User Messaging stops sending past $1 a month",
        ),
        (lambda account: account.functions.clear(), "own: there is no function"),
    ],
)
def test_each_fault_is_named(served, breaking, expected):
    breaking(served.stack.account)

    findings = route_findings(served)

    assert findings
    assert all(expected in finding for finding in findings)


@pytest.mark.parametrize(
    "expected",
    [
        pytest.param("to ProviderFunctionArns", marks=pytest.mark.stack(ProviderFunctionArns="")),
        pytest.param("mail: it has no address", marks=pytest.mark.stack(EmailSender="")),
        pytest.param("names IN", marks=pytest.mark.stack(ROUTES.read_text())),
        pytest.param(
            "sns: +12025550199 does not send to KR",
            marks=pytest.mark.stack("", SmsOriginationNumber="+12025550199"),
        ),
        pytest.param(
            "solapi: it cannot reach US",
            marks=pytest.mark.stack(ROUTED.replace('US = ["pool", "aws"]', 'default = ["solapi"]')),
        ),
    ],
)
def test_so_is_a_route_that_does_not_fit_the_stack(served, expected):
    (finding,) = route_findings(served)

    assert expected in finding


@routed(sms="solapi aws", alimtalk="solapi", whatsapp="meta", voice="pool")
class TestTheKoreanRoutes:
    def test_they_have_no_finding_once_they_are_set_up(self, served):
        assert (route_findings(served), served.messages()) == ([], [])

    @pytest.mark.parametrize(
        ("breaking", "expected"),
        [
            (
                lambda account: setattr(account.registered, "solapi_key_is_limited", True),
                "solapi: its key works only from listed addresses",
            ),
            (
                lambda account: account.solapi_webhooks.clear(),
                "add an active webhook for message reports to http://127.0.0.1",
            ),
            (
                lambda account: account.registered.kakao_templates.clear(),
                "`kakao_template` is no approved template",
            ),
            (
                lambda account: account.registered.kakao_templates.update(KA01TP1="another"),
                "of its `kakao_profile`",
            ),
            (
                lambda account: account.registered.whatsapp_templates.clear(),
                "meta: phone-number-id-0123 is no WhatsApp number",
            ),
            (
                lambda account: account.registered.whatsapp_templates.remove(
                    ("phone-number-id-0123", "code", "ko")
                ),
                "no approved authentication template in ko. Set `languages` to some of en_US.",
            ),
            (
                lambda account: account.spend_limits.update(VOICE=1),
                "the voice sandbox, which cannot call KR",
            ),
            (lambda account: account.spend_limits.update(VOICE=50), "Set VoiceSpendAlarmUsd=40."),
        ],
    )
    def test_each_fault_is_named(self, served, breaking, expected):
        breaking(served.stack.account)

        (finding,) = route_findings(served)

        assert expected in finding

    def test_a_provider_that_keeps_refusing_is_named_though_every_message_went(self, served):
        served.provider_faults["solapi"] = "refuse"
        for number in range(3):
            assert route_findings(served) == []
            assert served.send(f"+8210{2000 + number}0000").status == 201
            served.drain()

        (finding,) = route_findings(served)

        assert "solapi: today it has refused 3 messages, mostly as `solapi_1000`" in finding


def test_end_user_messaging_is_asked_for_each_list_only_once(served):
    route_findings(served)

    lists = {name: n for name, n in served.stack.account.asked.items() if "Describe" in name}
    assert (lists["DescribePhoneNumbers"], max(lists.values())) == (1, 1)
