"""A list is the same before the backfill, when it is a scan, and after it."""

from types import SimpleNamespace

import pytest

from onetime.storage import backfill, lists
from onetime.storage.items import to_wire
from onetime.storage.table import Table
from onetime_tools.local import wire
from tests.support.app import PHONE

NAMES = [f"c{number}" for number in range(7)]


def forget_the_entries(app):
    """Leave the items as an earlier version would have."""
    for item in app.stack.items():
        if item["pk"].startswith("list#"):
            key = to_wire({"pk": item["pk"], "sk": item["sk"]})
            wire.client("dynamodb").delete_item(
                TableName=app.stack.environment["TABLE_NAME"], Key=key
            )


@pytest.fixture
def short_scans(monkeypatch):
    """Make DynamoDB's megabyte three items."""
    call = Table._call

    def limited(self, method, *writes, **parameters):
        return call(
            self, method, *writes, **parameters | ({"Limit": 3} if method == "scan" else {})
        )

    monkeypatch.setattr(Table, "_call", limited)
    monkeypatch.setattr(lists, "_SCANS_PER_LIST", 2)


def names_in(campaigns):
    return sorted(campaign["id"] for campaign in campaigns)


@pytest.mark.parametrize("limit", [1, 3, 100])
def test_every_campaign_is_listed_once_with_its_totals(
    app, scanned_or_backfilled, short_scans, limit
):
    assert app.listed("/campaigns") == []
    for name in NAMES:
        app.coupons(2, name=name, size=2)

    listed = app.listed("/campaigns", limit)

    assert names_in(listed) == NAMES
    assert listed[0] == app.admin("GET", f"/campaigns/{listed[0]['id']}").json
    assert len(app.admin("GET", f"/campaigns?limit={limit}")["items"]) <= limit


def test_the_backfill_waits_for_the_deploy_and_then_ends_the_scans(app, short_scans):
    app.stack.invoke("backfill_lists", {})
    app.advance(3599)
    app.stack.invoke("backfill_lists", {})
    for name in NAMES:
        app.campaign(name, size=1)
    forget_the_entries(app)
    begun = app.admin("GET", "/campaigns?limit=2")

    app.advance(1)
    app.stack.invoke("backfill_lists", {})

    listing = app.admin("GET", "/campaigns")
    assert [campaign["id"] for campaign in listing["items"]] == NAMES
    assert "dynamodb:Scan" in begun.calls
    assert "dynamodb:Scan" not in listing.calls
    assert "dynamodb:Scan" in app.admin("GET", f"/campaigns?cursor={begun['next_cursor']}").calls
    assert [call.action for call in app.stack.invoke("backfill_lists", {})[1].calls] == [
        "dynamodb:GetItem"
    ] * 2


def test_a_backfill_that_runs_out_of_time_goes_on_in_the_next_run(app, short_scans, monkeypatch):
    for name in NAMES:
        app.campaign(name, size=1)
    forget_the_entries(app)
    ticks = iter(range(0, 1000, 6))
    monkeypatch.setattr(backfill, "time", SimpleNamespace(monotonic=lambda: next(ticks)))

    app.backfill()
    assert [line["finished"] for line in app.logged("lists_backfilled")] == [False]
    for _ in range(10):
        app.stack.invoke("backfill_lists", {})

    assert app.logged("lists_backfilled")[-1]["finished"] is True
    assert names_in(app.listed("/campaigns")) == NAMES


@pytest.mark.parametrize("cursor", ["x", "a" * 64, "%00", "é"])
def test_a_made_up_cursor_is_refused(app, cursor):
    assert app.admin("GET", f"/campaigns?cursor={cursor}").outcome == "INVALID_REQUEST"


def test_the_lookup_shows_who_used_a_code_and_when(app, scanned_or_backfilled, monkeypatch):
    monkeypatch.setattr("onetime.support.redeem_lookup._MOST_REDEMPTIONS", 2)
    code, other = app.coupons(2, max_uses=9)
    app.redeem(other, "elsewhere")

    def look_up():
        app.advance(1)
        return app.admin("POST", "/lookup", {"redeem_code": code})["redeem_code"]

    app.release(app.redeem(code, "a", order_id="o-1"))
    (first,) = look_up()["redemptions"]
    app.hold(code, "b")
    assert look_up()["more_redemptions"] is False
    app.redeem(code, "c")

    assert (first["subject"], first["order_id"], first["status"]) == ("a", "o-1", "released")
    assert first["at"] == first["released_at"]
    found = look_up()
    assert [(r["subject"], r["status"]) for r in found["redemptions"]] == [
        ("c", "granted"),
        ("b", "held"),
    ]
    assert (found["uses"], found["more_redemptions"]) == (2, True)


def test_an_erasure_does_not_pass_for_whole_while_the_scan_is_too_long(app, short_scans):
    for name in NAMES:
        app.account(username=name, email=None)

    assert "Try again in a few hours" in app.admin("POST", "/erasures", {"to": PHONE})["detail"]
    found = app.admin("POST", "/lookup", {"to": PHONE})
    assert (found["more_accounts"], found["recipients"][0]["more_links"]) == (True, True)
    app.backfill()
    assert len(app.admin("POST", "/erasures", {"to": PHONE})["accounts"]) == len(NAMES)
