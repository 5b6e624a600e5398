"""Checks what journeys have left behind against the promises."""

import json
import re
from collections import Counter, defaultdict


def audit(people, items, messages, events):
    by_kind = _by_kind(items)
    _each_change_had_one_event(people, events)
    _no_secret_is_stored(items, events, messages)
    _logins_and_accounts_agree(by_kind)
    _totals_are_exact(by_kind)
    _counts_are_exact(by_kind, events)
    assert by_kind["job"] == [], "A job was left undone."
    assert all(counter["count"] >= 0 for counter in by_kind["limit"]), "A refund was repeated."
    codes = (v for item in by_kind["to"] for name, v in item.items() if name.startswith("code"))
    assert all(len(code["guesses"]) <= 5 for code in codes)

    sms = Counter((m["to"], m["text"]) for m in messages if m["channel"] != "email")
    assert set(sms.values()) <= {1}, "An SMS was sent twice."
    counted = sum(
        v for item in by_kind["budget"] for name, v in item.items() if re.fullmatch(r"h\d+", name)
    )
    assert counted >= len(messages), "A message went outside the budget."


def _each_change_had_one_event(people, events):
    by_id = {}
    for event in events:
        assert by_id.setdefault(event["detail"]["id"], event) == event, "One id, two events."
    happened = [event for event in by_id.values() if event["type"] != "delivery.failed"]
    expected = Counter((kind, *about.items()) for p in people for kind, about in p.expected_events)
    naming = defaultdict(set)
    for kind, (name, _) in expected:
        naming[kind].add(name)

    def key(event):
        name = min(naming[event["type"]] & event["detail"].keys(), default="id")
        return event["type"], (name, event["detail"][name])

    assert Counter(map(key, happened)) == expected


def _no_secret_is_stored(items, events, messages):
    # An epoch second or a count could equal a code, so only text is looked at.
    words = set(re.findall(r'(?<=["=#])[\w-]+', json.dumps([items, events])))
    secrets = {m["code"] or (m["link"] or "").partition("#token=")[2] for m in messages}
    assert not secrets & words
    assert "@" not in json.dumps(events)


def _logins_and_accounts_agree(by_kind):
    held = Counter(login["account_id"] for login in by_kind["login"] if "ttl" not in login)
    logins = {
        a["id"]: ("username" in a) + ("email" in a) + a["phone_login"] for a in by_kind["account"]
    }
    assert held == Counter(logins)


def _totals_are_exact(by_kind):
    counted = defaultdict(Counter)
    codes = {item["pk"]: item for item in by_kind["redeem"] if item["sk"] == "-"}
    for code in codes.values():
        counted[code["campaign"]]["issued"] += 1
    standing = [r for r in by_kind["redemption"] if r["status"] != "released"]
    for redemption in standing:
        counted[redemption["campaign"]][redemption["status"]] += 1
    for totals in map(Counter, by_kind["totals"]):
        own = counted[totals["pk"].partition("#")[2]]
        assert (totals["issued"], totals["held"], totals["redeemed"] - totals["released"]) == (
            own["issued"],
            own["held"],
            own["granted"],
        )
    uses = Counter()
    for item in by_kind["redeem"]:
        uses[codes[item["pk"]]["id"]] += item["uses"]
    assert uses == Counter(redemption["code"] for redemption in standing)
    grants = [item["id"] for item in by_kind["subject"] if item["sk"].startswith("grant#")]
    assert sorted(grants) == sorted(redemption["id"] for redemption in standing)
    for allowance in (i for i in by_kind["subject"] if i["sk"].startswith("campaign#")):
        named = [allowance[part].partition("#")[2] for part in ("pk", "sk")]
        assert allowance["uses"] == sum([r["binding"], r["campaign"]] == named for r in standing)


def _counts_are_exact(by_kind, events):
    """They agree with the history, which is all that is known of a function that crashed."""
    lines = (line for item in by_kind["to"] for line in item.get("history", "").splitlines())
    handed_over = [
        h for h in map(json.loads, lines) if "provider" in h and h["outcome"] != "refused"
    ]
    verified = {event["detail"]["id"] for event in events if event["type"] == "code.verified"}
    others = sum(count["what"] == "confirmed" for count in by_kind["count"])
    counted = [sum(row.get(what, 0) for row in by_kind["counts"]) for what in ("sent", "confirmed")]
    assert counted == [len(handed_over), len(verified) + others]


def audit_redemptions(items):
    _totals_are_exact(_by_kind(items))


def _by_kind(items):
    by_kind = defaultdict(list)
    for item in items:
        by_kind[item["pk"].partition("#")[0]].append(item)
    return by_kind
