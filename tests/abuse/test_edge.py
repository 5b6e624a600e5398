"""No emulator enforces WAF rules, so these read what the template would create."""

import json
import re
from ipaddress import ip_network

from onetime_tools.local.template import Template


def edge(**parameters):
    template = Template("onetime", parameters)
    return template.resources("AWS::WAFv2::WebACL"), template.resources("AWS::WAFv2::IPSet")


def test_by_default_each_peer_address_has_a_rate_limit():
    firewalls, sets = edge()

    rule, _ = firewalls["Firewall"]["Rules"]
    assert rule["Action"] == {"Block": {}}
    assert rule["Statement"]["RateBasedStatement"]["AggregateKeyType"] == "IP"
    assert sets["ExemptAddresses"]["Addresses"] == []


def test_providers_callbacks_have_a_higher_limit_of_their_own():
    *for_people, for_reports = (
        rule["Statement"]["RateBasedStatement"]
        for rule in edge(TrustedProxy="cloudflare")[0]["Firewall"]["Rules"][1:]
    )
    reports = for_reports["ScopeDownStatement"]
    paths = ["/live/v1/reports/twilio", "/v1/reports/a-b", "/v1/reports/../codes", "/v1/codes"]

    pattern = reports["RegexMatchStatement"]["RegexString"]
    assert [path for path in paths if re.search(pattern, path)] == paths[:2]
    assert all(json.dumps(reports) in json.dumps(rule) for rule in for_people)
    assert all(for_reports["Limit"] >= 10 * int(rule["Limit"]) for rule in for_people)


def test_the_firewall_can_be_turned_off():
    assert edge(Waf="false", TrustedProxy="cloudflare") == ({}, {})


def test_behind_cloudflare_the_visitor_is_counted_if_the_secret_came_too():
    firewalls, sets = edge(
        TrustedProxy="cloudflare", OriginSecret="s3cret", WafExemptAddresses="192.0.2.0/24"
    )

    labelling, _, forwarded, _ = firewalls["Firewall"]["Rules"]
    assert '"SearchString": "s3cret"' in json.dumps(labelling)
    counting = forwarded["Statement"]["RateBasedStatement"]
    assert counting["ForwardedIPConfig"]["HeaderName"] == "cf-connecting-ip"
    assert '"Key": "proxied"' in json.dumps(counting["ScopeDownStatement"])
    assert len([ip_network(block) for block in sets["ProxyAddresses"]["Addresses"]]) == 15
    assert sets["ExemptAddresses"]["Addresses"] == ["192.0.2.0/24"]
