"""A small shop with its own users. README.md walks through it."""

import os
import secrets
import sqlite3
import uuid
from typing import Any

from flask import Flask, abort, g, request, session, url_for

from onetime_client import Onetime, OnetimeError

SCHEMA = """
CREATE TABLE IF NOT EXISTS users (id TEXT PRIMARY KEY, phone TEXT UNIQUE, email TEXT);
CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, user TEXT, verification TEXT, paid INT);
CREATE TABLE IF NOT EXISTS links (id TEXT PRIMARY KEY, email TEXT);
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, user TEXT, redemption TEXT, status TEXT);
CREATE TABLE IF NOT EXISTS credits (redemption TEXT PRIMARY KEY, user TEXT, amount INT);
CREATE TABLE IF NOT EXISTS handled_events (id TEXT PRIMARY KEY);
"""

BASKET_WON = 40_000
HOLD_SECONDS = 15 * 60  # A basket that is left for longer gives its coupon back by itself.

app = Flask(__name__)
app.secret_key = secrets.token_hex()  # A restart logs everyone out, which will do for an example.
onetime = Onetime()  # It reads ONETIME_URL, ONETIME_KEY and ONETIME_WEBHOOK_SECRET.


@app.before_request
def open_database() -> None:
    g.db = sqlite3.connect(os.environ.get("SHOP_DATABASE", "shop.db"))
    g.db.row_factory = sqlite3.Row
    g.db.executescript(SCHEMA)


@app.teardown_request
def close_database(_: BaseException | None) -> None:
    g.db.close()


@app.errorhandler(OnetimeError)
def pass_on_the_refusal(error: OnetimeError) -> tuple[dict[str, str], int]:
    return {"error": error.code, "message": error.sentence()}, error.status


@app.post("/sign-up")
def sign_up() -> dict[str, str]:
    phone, visitor = request.form["phone"], request.remote_addr
    onetime.send_code(channel="sms", to=phone, purpose="sign_up", end_user_ip=visitor)
    return {"next": "Enter the code that we have texted you."}


@app.post("/sign-up/code")
def finish_signing_up() -> dict[str, Any]:
    typed, code = request.form["phone"], request.form["code"]
    phone = onetime.check_code(channel="sms", to=typed, purpose="sign_up", code=code)["to"]
    with g.db:
        row = [str(uuid.uuid4()), phone]
        g.db.execute("INSERT INTO users VALUES (?, ?, NULL) ON CONFLICT DO NOTHING", row)
    session["user"] = g.db.execute("SELECT id FROM users WHERE phone = ?", [phone]).fetchone()["id"]
    return me()


@app.get("/me")
def me() -> dict[str, Any]:
    user = g.db.execute("SELECT * FROM users WHERE id = ?", [session.get("user")]).fetchone()
    query = "SELECT coalesce(sum(amount), 0) FROM credits WHERE user = ?"
    return dict(user or abort(401), credit=g.db.execute(query, [session["user"]]).fetchone()[0])


@app.post("/email")
def add_email() -> dict[str, str]:
    email, home = request.form["email"], url_for("me", _external=True)
    link = onetime.create_link(to=email, subject=me()["id"], return_url=home)
    with g.db:
        g.db.execute("INSERT INTO links VALUES (?, ?)", [link["link_id"], link["to"]])
    return {"next": "Open the link that we have mailed you."}


@app.post("/payments")
def start_payment() -> dict[str, str]:
    user, payment = me(), str(uuid.uuid4())
    about = f"Pay {request.form.get('won', type=int) or abort(400):,} won to the shop"
    sent = onetime.send_code(
        channel="sms", to=user["phone"], purpose="payment", reference=payment, about=about
    )
    with g.db:
        row = [payment, user["id"], sent["verification_id"]]
        g.db.execute("INSERT INTO payments VALUES (?, ?, ?, 0)", row)
    return {"payment": payment}


@app.post("/payments/<payment>/code")
def finish_payment(payment: str) -> dict[str, bool]:
    query = "SELECT verification FROM payments WHERE id = ? AND user = ?"
    (verification,) = g.db.execute(query, [payment, me()["id"]]).fetchone() or abort(404)
    proof = onetime.check_code(verification_id=verification, code=request.form["code"])["proof"]
    onetime.consume_proof(proof=proof, purpose="payment", reference=payment)
    with g.db:
        g.db.execute("UPDATE payments SET paid = 1 WHERE id = ?", [payment])
    return {"paid": True}


@app.post("/basket")
def show_the_discount() -> dict[str, int]:
    cancel_open_orders()
    offer = onetime.preview_code(code=request.form["coupon"], subject=me()["id"])
    return {"won": price_with(offer["benefit"])}


@app.post("/orders")
def start_checkout() -> dict[str, Any]:
    cancel_open_orders()
    order, user, coupon = str(uuid.uuid4()), me()["id"], request.form["coupon"]
    held = onetime.redeem_code(code=coupon, subject=user, order_id=order, hold_for=HOLD_SECONDS)
    with g.db:
        g.db.execute(
            "INSERT INTO orders VALUES (?, ?, ?, 'open')", [order, user, held["redemption_id"]]
        )
    return {"order": order, "won": price_with(held["benefit"])}


@app.post("/orders/<order>/pay")
def pay(order: str) -> dict[str, str]:
    redemption = redemption_of(order, "open")
    if request.form["card"] == "declined":  # A real shop would authorise the card here.
        onetime.cancel_redemption(redemption)
        return set_status(order, "declined")
    # A hold that has lapsed is refused, so capture the money only after this.
    onetime.commit_redemption(redemption)
    return set_status(order, "paid")


@app.post("/orders/<order>/refund")
def refund(order: str) -> dict[str, str]:
    # Only a refund releases, because that frees the coupon even after it was paid with.
    onetime.release_redemption(redemption_of(order, "paid"))
    return set_status(order, "refunded")


def cancel_open_orders() -> None:
    """A customer who comes back to the basket should not have to wait for the hold to lapse."""
    query = "SELECT id, redemption FROM orders WHERE user = ? AND status = 'open'"
    for order, redemption in g.db.execute(query, [me()["id"]]).fetchall():
        onetime.cancel_redemption(redemption)  # Refused if another tab has just paid for it.
        set_status(order, "cancelled")


def price_with(benefit: dict[str, int]) -> int:
    return BASKET_WON * (100 - benefit.get("percent_off", 0)) // 100


def redemption_of(order: str, status: str) -> str:
    query = "SELECT redemption FROM orders WHERE id = ? AND user = ? AND status = ?"
    return str((g.db.execute(query, [order, me()["id"], status]).fetchone() or abort(404))[0])


def set_status(order: str, status: str) -> dict[str, str]:
    with g.db:
        g.db.execute("UPDATE orders SET status = ? WHERE id = ?", [status, order])
    return {"status": status}


@app.post("/webhooks")
def hear_event() -> tuple[str, int]:
    event = onetime.verify_webhook(request.get_data(), request.headers)
    # An event can come twice. In one transaction, its id is noted if and only if it takes effect.
    with g.db:
        noting = "INSERT INTO handled_events VALUES (?) ON CONFLICT DO NOTHING"
        if g.db.execute(noting, [event["data"]["id"]]).rowcount:
            act_on(event["type"], event["data"])
    return "", 204


def act_on(kind: str, data: dict[str, Any]) -> None:
    if kind == "link.confirmed":
        query = "UPDATE users SET email = (SELECT email FROM links WHERE id = ?) WHERE id = ?"
        g.db.execute(query, [data["link_id"], data["subject"]])
    elif kind == "redemption.granted":
        row = [data["redemption_id"], data["subject"], data["benefit"].get("credit", 0)]
        g.db.execute("INSERT OR IGNORE INTO credits VALUES (?, ?, ?)", row)
    elif kind == "redemption.released":
        # It can overtake its grant, which then finds this row and adds nothing.
        row = [data["redemption_id"], data["subject"]]
        g.db.execute("INSERT OR REPLACE INTO credits VALUES (?, ?, 0)", row)
