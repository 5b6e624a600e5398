"""A list has each of its items once, however it is paged."""

import pytest

NAMES = [f"c{number}" for number in range(7)]


def names_in(campaigns):
    return sorted(campaign["id"] for campaign in campaigns)


@pytest.mark.parametrize("limit", [1, 3, 100])
def test_every_campaign_is_listed_once_with_its_totals(app, limit):
    assert app.listed("/campaigns") == []
    for name in NAMES:
        app.coupons(2, name=name, size=2)

    listed = app.listed("/campaigns", limit)

    assert names_in(listed) == NAMES
    assert listed[0] == app.admin("GET", f"/campaigns/{listed[0]['id']}").json
    assert len(app.admin("GET", f"/campaigns?limit={limit}")["items"]) <= limit


@pytest.mark.parametrize("cursor", ["x", "a" * 64, "%00", "é"])
def test_a_made_up_cursor_is_refused(app, cursor):
    assert app.admin("GET", f"/campaigns?cursor={cursor}").outcome == "INVALID_REQUEST"


def test_the_lookup_shows_who_used_a_code_and_when(app, monkeypatch):
    monkeypatch.setattr("onetime.redeem.support._MOST_REDEMPTIONS", 2)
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
