"""A small shop with its own users. README.md walks through it."""

import os
import secrets
import sqlite3
import uuid
from functools import cache
from typing import Any

import httpx
from flask import Flask, abort, g, request, session, url_for
from standardwebhooks import WebhookVerificationError

from examples.shop.verification import Onetime

SCHEMA = """
CREATE TABLE IF NOT EXISTS users (id TEXT PRIMARY KEY, phone TEXT UNIQUE, email TEXT, credit INT);
CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, user TEXT, verification TEXT, paid INT);
CREATE TABLE IF NOT EXISTS links (id TEXT PRIMARY KEY, email TEXT);
CREATE TABLE IF NOT EXISTS handled_events (id TEXT PRIMARY KEY);
"""

app = Flask(__name__)
app.secret_key = secrets.token_hex()  # A restart logs everyone out, which will do for an example.


@cache
def onetime() -> Onetime:
    return Onetime(*(os.environ[f"ONETIME_{name}"] for name in ("URL", "KEY", "WEBHOOK_SECRET")))


@app.before_request
def open_database() -> None:
    g.db = sqlite3.connect(os.environ.get("SHOP_DATABASE", "shop.db"))
    g.db.row_factory = sqlite3.Row
    g.db.executescript(SCHEMA)


@app.teardown_request
def close_database(_: BaseException | None) -> None:
    g.db.close()


@app.errorhandler(httpx.HTTPStatusError)
def pass_on_the_refusal(error: httpx.HTTPStatusError) -> tuple[dict[str, str], int]:
    app.logger.warning("Onetime refused: %s", error.response.json()["detail"])
    return {"error": error.response.json()["code"]}, error.response.status_code


@app.post("/sign-up")
def sign_up() -> dict[str, str]:
    onetime().text_code(request.form["phone"], request.remote_addr)
    return {"next": "Enter the code that we have texted you."}


@app.post("/sign-up/code")
def finish_signing_up() -> dict[str, Any]:
    phone = onetime().proven_phone(request.form["phone"], request.form["code"])
    with g.db:
        row = [str(uuid.uuid4()), phone]
        g.db.execute("INSERT INTO users VALUES (?, ?, NULL, 0) ON CONFLICT DO NOTHING", row)
    session["user"] = g.db.execute("SELECT id FROM users WHERE phone = ?", [phone]).fetchone()["id"]
    return me()


@app.get("/me")
def me() -> dict[str, Any]:
    user = g.db.execute("SELECT * FROM users WHERE id = ?", [session.get("user")]).fetchone()
    return dict(user or abort(401))


@app.post("/email")
def add_email() -> dict[str, str]:
    link = onetime().mail_link(request.form["email"], me()["id"], url_for("me", _external=True))
    with g.db:
        g.db.execute("INSERT INTO links VALUES (?, ?)", link)
    return {"next": "Open the link that we have mailed you."}


@app.post("/payments")
def start_payment() -> dict[str, str]:
    user, payment = me(), str(uuid.uuid4())
    about = f"Pay {request.form.get('won', type=int) or abort(400):,} won to the shop"
    verification = onetime().text_payment_code(user["phone"], payment, about)
    with g.db:
        g.db.execute(
            "INSERT INTO payments VALUES (?, ?, ?, 0)", [payment, user["id"], verification]
        )
    return {"payment": payment}


@app.post("/payments/<payment>/code")
def finish_payment(payment: str) -> dict[str, bool]:
    query = "SELECT verification FROM payments WHERE id = ? AND user = ?"
    (verification,) = g.db.execute(query, [payment, me()["id"]]).fetchone() or abort(404)
    onetime().confirm_payment(verification, request.form["code"], payment)
    with g.db:
        g.db.execute("UPDATE payments SET paid = 1 WHERE id = ?", [payment])
    return {"paid": True}


@app.post("/webhooks")
def hear_event() -> tuple[str, int]:
    try:
        event = onetime().event_in(request.get_data(), dict(request.headers))
    except WebhookVerificationError:
        abort(401)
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
        row = [data["benefit"]["credit"], data["subject"]]
        g.db.execute("UPDATE users SET credit = credit + ? WHERE id = ?", row)
