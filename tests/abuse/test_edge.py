"""No emulator enforces WAF rules, so these read what the template would create."""

import json
from ipaddress import ip_network

from onetime_tools.local.template import Template


def edge(**parameters):
    template = Template("onetime", parameters)
    return template.resources("AWS::WAFv2::WebACL"), template.resources("AWS::WAFv2::IPSet")


def test_by_default_each_peer_address_has_a_rate_limit():
    firewalls, sets = edge()

    (rule,) = firewalls["Firewall"]["Rules"]
    assert rule["Action"] == {"Block": {}}
    assert rule["Statement"]["RateBasedStatement"]["AggregateKeyType"] == "IP"
    assert sets["ExemptAddresses"]["Addresses"] == []


def test_the_firewall_can_be_turned_off():
    assert edge(Waf="false", TrustedProxy="cloudflare") == ({}, {})


def test_behind_cloudflare_the_visitor_is_counted_if_the_secret_came_too():
    firewalls, sets = edge(
        TrustedProxy="cloudflare", OriginSecret="s3cret", WafExemptAddresses="192.0.2.0/24"
    )

    labelling, _, forwarded = firewalls["Firewall"]["Rules"]
    assert '"SearchString": "s3cret"' in json.dumps(labelling)
    counting = forwarded["Statement"]["RateBasedStatement"]
    assert counting["ForwardedIPConfig"]["HeaderName"] == "cf-connecting-ip"
    assert '"Key": "proxied"' in json.dumps(counting["ScopeDownStatement"])
    assert len([ip_network(block) for block in sets["ProxyAddresses"]["Addresses"]]) == 15
    assert sets["ExemptAddresses"]["Addresses"] == ["192.0.2.0/24"]
