"""Grants a benefit exactly once, though `redemption.granted` may arrive more than once."""

import sqlite3
from typing import Any

SCHEMA = """
CREATE TABLE handled_events (id TEXT PRIMARY KEY);
CREATE TABLE credits (subject TEXT NOT NULL, amount INTEGER NOT NULL);
"""


def grant(database: sqlite3.Connection, event: dict[str, Any]) -> None:
    detail = event["detail"]  # The envelope's own `id` differs on each delivery.
    with database:  # One transaction: the id is noted if, and only if, the benefit is granted.
        noted = database.execute(
            "INSERT INTO handled_events VALUES (?) ON CONFLICT DO NOTHING", [detail["id"]]
        )
        if noted.rowcount:
            row = [detail["subject"], detail["benefit"]["credit"]]
            database.execute("INSERT INTO credits VALUES (?, ?)", row)
