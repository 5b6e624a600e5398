"""A code that its file calls used, expired or off never redeems."""

import pytest

from tests.support.command import onetime
from tests.tools.exports import as_csv, as_json

WOOCOMMERCE = {
    "frühling24": {},
    "30%rabatt": {"usage_count": 3, "usage_limit": 5, "date_expires": "2090-01-01T00:00:00"},
    "r&amp;b deal": {"usage_count": 7, "used_by": ["1", "2"]},
    "usedup": {"usage_count": 1, "usage_limit": 1},
    "lastyear": {"date_expires": "2020-01-01T00:00:00"},
    "x": {"status": "trash"},
    "vip": {},
    "draft": {"status": "draft"},
    "onlyari": {"email_restrictions": ["ari@example.com"]},
}


def from_the_api():
    common = {"id": 7, "amount": "10.00", "status": "publish", "discount_type": "percent"}
    common |= {"date_created": "2024-03-05T10:20:30", "date_expires": None, "usage_count": 0}
    common |= {"individual_use": False, "product_ids": [], "usage_limit": None, "meta_data": []}
    common |= {"usage_limit_per_user": 1, "free_shipping": False, "minimum_amount": "0.00"}
    return [common | {"code": code} | own for code, own in WOOCOMMERCE.items()]


def from_a_plugin():
    names = {"code": "post_title", "status": "post_status", "amount": "coupon_amount"}
    names |= {"email_restrictions": "customer_email", "date_created": "post_date"}
    return [
        {names.get(n, n): ",".join(v) if isinstance(v, list) else v for n, v in coupon.items()}
        for coupon in from_the_api()
    ]


@pytest.fixture
def issue(served, tmp_path):
    served.campaign(method="chosen", max_uses=9)

    def run_on(content, *options):
        (path := tmp_path / "codes").write_text(content, encoding="utf-8")
        arguments = "--codes", path, "--url", served.stack.url, *options
        return onetime("redeem", "issue", "spring", *arguments)

    return run_on


@pytest.mark.parametrize("content", [as_json(from_the_api()), as_csv(from_a_plugin())], ids=len)
def test_woocommerces_coupons_keep_their_state(served, issue, content):
    report = issue(content, "--json").json

    assert (report["system"], report["issued"], report["closed"]) == ("WooCommerce", 3, 6)
    assert [served.redeem("30%RABATT", subject).status for subject in "abc"] == [201, 201, 400]
    assert {served.redeem(code).status for code in ("FRÜHLING24", "R&B deal")} == {201}
    closed = ("usedup", "lastyear", "draft", "onlyari")
    assert {served.redeem(code, code).status for code in closed} == {400}


@pytest.mark.parametrize(
    ("heading", "live", "closed"),
    [
        ("Status", "Active", "trash"),
        ("상태", "미사용", "사용완료"),
        ("Used", "no", "x"),
        ("redeemed_at", "", "2020-01-05"),
        ("Redeemed by", "", "ari@example.com"),
        ("Times Used", "0", "1"),
        ("Uses left", "1", "0"),
        ("is_active", "1", "0"),
        ("Expired", "false", "true"),
        ("Valid until", "12/31/2090", "01/02/2020"),
        ("expires_at", "never", "1580652269"),
        ("Starts at", "2020-01-01", "2090-01-01"),
    ],
)
def test_a_closed_code_never_redeems_and_its_neighbour_does(served, issue, heading, live, closed):
    assert issue(f"code,{heading}\nLIVE,{live}\nGONE,{closed}").status == 0

    assert [served.redeem(code).status for code in ("LIVE", "GONE")] == [201, 400]


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("Einlösungen", "1", "counts"),
        ("Balance", "0.00", "counts"),
        ("Usage / Limit", "1 / 1", "Row 2"),
        ("Expires", "2090-06-01 12:00 PST", "offset"),
        ("Expires", "2020-01-01 - 2090-01-01", "Row 2"),
        ("Gültig", "31.12.2020", "dates"),
        ("Phase", "Used", "a status"),
        ("Eingelöst", "ja", "a status"),
        ("Claim ID", "7", "counts"),
        ("Status", "soon", "Row 2"),
        ("Uses", "2E+00", "whole number"),
        ("Uses", "#REF!", "whole number"),
        ("Expires", "next spring", "Row 2"),
        ("Expires", "03/04/2090", "two days"),
    ],
)
def test_what_is_not_understood_issues_nothing(served, issue, heading, cell, cause):
    stopped = issue(f"code,{heading}\nSALE,{cell}")

    assert (stopped.status, cause in stopped.output, served.totals()) == (1, True, (0, 0))
    assert issue(f"code,{heading}\nSALE,{cell}", "--column", f"ignore={heading}").status == 0


@pytest.mark.parametrize(
    "column", ["Zustand/offen/eingelöst", "Von//Ann", "PaymentId//tx_1", "Issued/yes/no"]
)
def test_so_does_a_column_that_tells_codes_apart_in_unknown_words(issue, column):
    heading, first, second = column.split("/")

    assert f"ignore={heading}" in issue(f"code,{heading}\nSALE,{first}\nGIFT,{second}").output


@pytest.mark.parametrize(("heading", "status"), [("scanned", 1), ("sc_is_visible_storewide", 0)])
def test_only_a_plugins_own_prefix_excuses_a_column(issue, heading, status):
    content = f"code,date_expires,{heading}\nSALE,2090-01-01,yes\nGIFT,2090-01-01,no"

    assert issue(content).status == status


def test_names_amounts_and_the_day_of_making_pass(issue):
    assert (
        issue(
            "ID,Code,Name,Offer,Amount,Created at\n1,SALE,Used books,10% off,10,2020-01-05"
        ).status
        == 0
    )


def test_a_day_lasts_to_its_end_in_the_zone(issue):
    options = "--dry-run", "--json", "--timezone", "Asia/Seoul"

    (row,) = issue("code,expires\nSALE,2090-06-01", *options).json["preview"]

    assert row["expires_at"] == "2090-06-01T15:00:00+00:00"


def test_a_later_export_closes_what_an_earlier_one_issued(served, issue):
    issue("code,used\nSALE,no\nGIFT,no")

    assert issue("code,used\nSALE,yes\nGIFT,no", "--json").json["revoked"] == 1
    issue("code,used\nSALE,no\nGIFT,no")

    assert [served.preview(code).status for code in ("SALE", "GIFT")] == [400, 200]


def test_a_code_that_is_listed_twice_is_closed_if_either_row_says_so(served, issue):
    assert issue("code,used\nSALE,no\nsale,yes", "--json").json["issued"] == 0


def test_a_dry_run_shows_the_codes_and_the_losses_and_issues_none(served, issue):
    coupons = from_the_api()
    coupons[1]["amount"] = "30.00"

    shown = issue(as_json(coupons), "--dry-run", "--timezone", "UTC").output

    assert "2: code 30%RABATT, max_uses 2, expires_at 2090-01-01T00:00:00+00:00" in shown
    assert ("Left out: expired (row 5)" in shown, "Not moved: a discount" in shown) == (True, True)
    assert served.totals() == (0, 0)


@pytest.mark.parametrize(
    ("subjects", "meant"),
    [
        (["'auth0|64f1c2", "'kim"], ["auth0|64f1c2", "kim"]),
        (["'auth0|1", "u 2"], ["auth0|1", "u 2"]),
    ],
)
def test_a_dry_run_of_bindings_shows_the_ids_that_were_meant(served, tmp_path, subjects, meant):
    served.campaign(bound=True)
    (path := tmp_path / "ids.csv").write_text("\n".join(["user_id", *subjects]))
    options = "--bindings", path, "--url", served.stack.url, "--dry-run", "--json"

    report = onetime("redeem", "issue", "spring", *options).json

    assert [row["subject"] for row in report["preview"]] == meant
    assert (served.totals(), list(tmp_path.iterdir())) == ((0, 0), [path])


@pytest.mark.parametrize("space", "\u00a0\u202f\u3000")
def test_an_unusual_space_in_an_id_is_an_error(tmp_path, space):
    (path := tmp_path / "ids.csv").write_text(f"subject\nkim{space}lee", encoding="utf-8")

    refused = onetime("redeem", "issue", "spring", "--bindings", path, "--dry-run")

    assert refused.output.startswith("Row 2: subject")
