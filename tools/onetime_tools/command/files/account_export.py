"""Writes accounts to a CSV file that `onetime accounts import` reads, a page at a time."""

import csv
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from onetime_tools.command.files.private import for_its_owner_only
from onetime_tools.command.files.spreadsheets import NO_VALUE, as_text

_COLUMNS = """account_id username email email_verified phone phone_login status locale created_at
    had_password had_authenticator had_passkey token_claims message_brand"""
_LEFT_BEHIND = "password", "authenticator", "passkey"


def export_accounts(accounts: Iterable[Mapping[str, Any]], out: Path) -> Counter[str]:
    """Return the counts. The file appears only when it is whole."""
    counts, is_ascii = Counter(accounts=0, **{f"had_{what}": 0 for what in _LEFT_BEHIND}), True
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=out.parent) as draft:
        writer = csv.writer(draft)
        writer.writerow(_COLUMNS.split())
        for account in accounts:
            had = {f"had_{what}": account[f"has_{what}"] for what in _LEFT_BEHIND}
            # Under their own names, an import would mistake a staff list's columns for these two.
            claims = account.get("claims") and json.dumps(account["claims"])
            row = {**account, **had, "token_claims": claims, "message_brand": account["brand"]}
            cells = [_cell(name, row[name]) for name in _COLUMNS.split()]
            writer.writerow(cells)
            counts.update(had, accounts=1)
            is_ascii &= "".join(cells).isascii()
        draft.seek(0)
        # Excel needs the byte-order mark to read UTF-8. Other programs are better off without.
        encoding = "utf-8" if is_ascii else "utf-8-sig"
        with open(out, "x", encoding=encoding, newline="", opener=for_its_owner_only) as file:
            shutil.copyfileobj(draft, file)
    return counts


def _cell(name: str, value: str | bool | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    if name == "created_at":
        return value
    # A username can be a word that the import takes for an empty cell.
    return f'="{value}"' if value in NO_VALUE and value.isalpha() else as_text(value)
