"""`onetime dev --set` takes what CloudFormation would, and loopback HTTP as well."""

import pytest

from onetime_tools.local.parameters import read_parameters
from tests.support.command import onetime


@pytest.mark.parametrize(
    "assignment",
    [
        "WebhookUrl=https://shop.example/hooks?token=a=b",
        "WebhookUrl=http://127.0.0.1:5050/webhooks",
        "WebhookUrl=http://localhost:5050",
        "WebhookUrl=",
        "AllowedOrigins=https://shop.example,com.shop.app://*",
        "AppName=My Shop",
        "SmsPerHour=10",
    ],
)
def test_a_value_is_taken_as_it_is(assignment):
    assert read_parameters([assignment]) == dict([assignment.split("=", 1)])


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("WebhookUrl=http://shop.example/hooks", "https://"),
        ("WebhookUrl=http://127.0.0.1.shop.example/", "https://"),
        ("WebhookUrl=http://localhost@shop.example/", "https://"),
        ("WebhookUrl=https://user:secret@shop.example/", "https://"),
        ("WebhookURL=https://shop.example", "Did you mean WebhookUrl?"),
        ("WebhookUrl", "NAME=VALUE"),
        ("PublicSignUp=yes", "true, false"),
        ("SmsPerHour=0", "from 1"),
        ("SmsPerHour=1.5", "number"),
    ],
)
def test_a_mistake_is_named(assignment, cause):
    result = onetime("dev", "--port", "0", "--set", assignment)

    assert (result.status, cause in result.output) == (1, True)
