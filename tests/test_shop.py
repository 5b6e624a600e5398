"""examples/shop, started and used as its README says."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from examples.shop import app as shop
from onetime_client import Onetime
from onetime_tools import project
from onetime_tools.local.app import served_stack
from onetime_tools.local.server import listen, serving
from tests.support.app import PHONE
from tests.support.invariants import watched

FOLDER = project.ROOT / "examples/shop"
_, SETTING_UP, SHOPPING, MAKING_A_COUPON, CHECKING_OUT = re.findall(
    r"```sh\n(.*?)```", (FOLDER / "README.md").read_text(), re.DOTALL
)

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["curl", "jq"])), reason="It needs curl and jq."
)


@pytest.fixture
def running(tmp_path, monkeypatch):
    """Yield the stack, the shop's URL, and a shell that has their ports for the README's."""
    listener, url = listen()
    with served_stack(parameters={"WebhookUrl": f"{url}/webhooks"}) as stack, watched(stack) as app:

        def shell(script):
            script = script.replace("http://127.0.0.1:8080", stack.url)
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            return subprocess.check_output(
                ["bash", "-ec", script.replace("http://127.0.0.1:5050", url)],
                text=True,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
            )

        exports = re.findall(r"^export .*\n", SETTING_UP, re.MULTILINE)
        with monkeypatch.context() as patch:
            for line in shell("".join(exports) + "env | grep ^ONETIME_").splitlines():
                patch.setenv(*line.split("=", 1))
            patch.setenv("SHOP_DATABASE", str(tmp_path / "shop.db"))
            patch.setattr(shop, "onetime", Onetime())
            with shop.onetime, serving(shop.app, listener, threads=4):
                yield app, url, shell


def test_the_readmes_customer_signs_up_pays_and_confirms_an_address(running, page):
    app, url, shell = running

    output = shell(SHOPPING)
    page.goto(output.splitlines()[-1])
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("link", name="Back to")).to_have_attribute("href", f"{url}/me")
    app.drain()

    assert f'"phone":"{PHONE}"' in output
    assert "Pay 39,000 won to the shop" in output
    assert '{"paid":true}' in output
    assert '"email":"kim@example.com"' in shell(f"curl -s -b cookies.txt {url}/me")


def test_a_benefit_is_granted_once_and_only_on_onetimes_word(running):
    app, url, _ = running
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as customer:
        customer.post("/sign-up", data={"phone": PHONE})
        wrong = customer.post("/sign-up/code", data={"phone": PHONE, "code": "00000"})
        user = customer.post("/sign-up/code", data={"phone": PHONE, "code": app.code()}).json()
        app.redeem(app.coupons()[0], user["id"])
        app.drain()

        app.stack.sources.stream.rewind()
        app.drain()
        forged = customer.post("/webhooks", json={"type": "redemption.granted"})

        assert wrong.json()["message"] == "That is not the right code. Tries left: 4."
        assert (len(app.events("redemption.granted")), forged.status_code) == (2, 401)
        assert customer.get("/me").json()["credit"] == 5


def test_the_readmes_coupon_survives_a_declined_card_and_a_refund(running):
    app, _, shell = running
    making = MAKING_A_COUPON.replace(". .venv/bin/activate", "")

    output = shell(SHOPPING + making + CHECKING_OUT)

    assert output.splitlines()[-6:] == [
        '{"won":36000}',
        '{"status":"declined"}',
        '{"status":"paid"}',
        '{"error":"ALREADY_REDEEMED","message":"You have already used this code."}',
        '{"status":"refunded"}',
        '{"won":36000}',
    ]
    assert app.checkout_totals("welcome") == {"held": 0, "redeemed": 0, "released": 1}


def test_a_second_checkout_cannot_free_the_coupon_that_the_first_is_paying_with(running):
    app, url, _ = running
    (code,) = app.coupons()
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as customer:
        customer.post("/sign-up", data={"phone": PHONE})
        user = customer.post("/sign-up/code", data={"phone": PHONE, "code": app.code()}).json()
        customer.post("/orders", data={"coupon": code})
        app.commit(app.preview(code, user["id"]))  # The shop has not yet noted that it is paid.

        second = customer.post("/orders", data={"coupon": code})

    assert second.json()["error"] == "ALREADY_REDEEMED"
    assert app.checkout_totals() == {"held": 0, "redeemed": 1, "released": 0}


@pytest.mark.parametrize("kinds", [("granted", "released"), ("released", "granted")])
def test_a_released_credit_is_gone_whichever_event_comes_first(tmp_path, monkeypatch, kinds):
    monkeypatch.setenv("SHOP_DATABASE", str(tmp_path / "shop.db"))
    data = {"redemption_id": "r", "subject": "u", "benefit": {"credit": 5}}

    with shop.app.test_request_context():
        shop.open_database()
        for kind in kinds:
            shop.act_on(f"redemption.{kind}", data)

        assert [row["amount"] for row in shop.g.db.execute("SELECT * FROM credits")] == [0]


def test_its_code_for_onetime_is_under_25_lines():
    """Count each simple statement that names the client, and the whole of its error handler."""
    statements = ast.walk(ast.parse((FOLDER / "app.py").read_text()))
    spans = [
        range(node.lineno - len(getattr(node, "decorator_list", [])), node.end_lineno + 1)
        for node in statements
        if isinstance(node, ast.stmt)
        and re.search(
            "OnetimeError" if hasattr(node, "body") else r"\bonetime[._ ]", ast.unparse(node)
        )
    ]

    assert 15 < sum(map(len, spans)) < 25
