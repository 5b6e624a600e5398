"""Issues any number of redeem codes into a CSV file, and resumes where an interruption left it.

A note beside the file says how much of it is whole. Each batch has an Idempotency-Key made from
the note, so the one that was in flight comes back with the same codes.
"""

import csv
import hashlib
import io
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from onetime.core.clock import DAY, MINUTE
from onetime.redeem.issuing import BATCH_LIMIT
from onetime_tools.command.connection import Connection
from onetime_tools.command.files.batches import in_batches
from onetime_tools.command.files.bindings import read_bindings
from onetime_tools.command.files.private import for_its_owner_only
from onetime_tools.command.files.sheet import Sheet
from onetime_tools.command.files.spreadsheets import as_text, looks_like_a_value
from onetime_tools.errors import CommandError


@dataclass
class _Note:
    order: str
    """Digest of what was asked for."""
    at: int
    """No later than when the next batch was first asked for."""
    run: str = field(default_factory=lambda: secrets.token_hex(16))
    batches: int = 0
    codes: int = 0
    size: int = 0
    """Of the file after those batches, in bytes."""


class CodeExport:
    def __init__(
        self, connection: Connection, campaign: str, out: Path, wanted: int | Sheet
    ) -> None:
        self._connection = connection
        self._campaign = campaign
        self._out = out
        self._note_path = out.with_name(out.name + ".unfinished")
        self._wanted = wanted

        # One pass over all of the bindings, so that a bad row stops the run before it begins.
        digest = hashlib.sha256(f"{connection.url} {campaign}".encode())
        self.total, self.batches, self._is_ascii = 0, 0, True
        for body in self._requests():
            text = json.dumps(body, ensure_ascii=False)
            digest.update(text.encode())
            self.total += body.get("count") or len(body["bindings"])
            self.batches += 1
            self._is_ascii &= text.isascii()
        self._note = self._resume(digest.hexdigest()) or self._begin(digest.hexdigest())

    def run(self) -> Iterator[None]:
        """Issue and write the batches, yielding once for each, the ones already done included."""
        note, api = self._note, self._connection.redeem_codes
        yield from [None] * note.batches
        # The codes are worth money, so only their owner may read the file.
        with open(self._out, "ab", opener=for_its_owner_only) as file:
            for body in islice(self._requests(), note.batches, None):
                key = f"{note.run}-{note.batches}"
                codes = api.issue_codes(self._campaign, **body, idempotency_key=key)["codes"]
                file.truncate(note.size)
                note.size += file.write(self._lines(codes, first=not note.batches))
                file.flush()
                os.fsync(file.fileno())
                note.batches += 1
                note.codes += len(codes)
                note.at = self._connection.now()
                self._save(note)
                yield
        self._note_path.unlink()

    def _resume(self, order: str) -> _Note | None:
        if not self._note_path.exists():
            return None
        note = _Note(**json.loads(self._note_path.read_text()))
        if note.order != order:
            raise CommandError(
                f"{self._out} is unfinished, from another order. "
                "Repeat that command, or choose another --out."
            )
        if note.size > (self._out.stat().st_size if self._out.exists() else 0):
            raise CommandError(
                f"{self._out} has lost codes that were written to it. "
                "Put it back, or choose another --out."
            )
        if note.batches < self.batches and self._connection.now() >= note.at + DAY - MINUTE:
            raise CommandError(
                f"This run stopped over a day ago. The first {note.codes:,} codes in {self._out} "
                f"are good, and up to {BATCH_LIMIT:,} more may be lost. "
                "Issue the rest to another --out."
            )
        return note

    def _begin(self, order: str) -> _Note:
        if self._out.exists():
            raise CommandError(
                f"{self._out} exists, and codes cannot be read again. Choose another --out."
            )
        require_room(
            self._connection, self._campaign, self.total, bound=isinstance(self._wanted, Sheet)
        )
        note = _Note(order, self._connection.now())
        self._save(note)
        return note

    def _save(self, note: _Note) -> None:
        draft = self._note_path.with_suffix(".draft")
        draft.touch(0o600)  # With the admin key, the note is enough to read the codes.
        draft.write_text(json.dumps(asdict(note)))
        draft.replace(self._note_path)

    def _requests(self) -> Iterator[dict[str, Any]]:
        if isinstance(self._wanted, int):
            for start in range(0, self._wanted, BATCH_LIMIT):
                yield {"count": min(BATCH_LIMIT, self._wanted - start)}
            return
        for batch in in_batches(read_bindings(self._wanted)):
            yield {"bindings": batch}

    def _lines(self, codes: Iterable[Mapping[str, Any]], *, first: bool) -> bytes:
        columns = list(self._wanted.headings) if isinstance(self._wanted, Sheet) else []
        text = io.StringIO()
        writer = csv.writer(text)
        if first:
            writer.writerow(["code", *columns])
        for code in codes:
            writer.writerow([code_cell(code["code"]), *(as_text(code[c] or "") for c in columns)])
        # Excel needs the byte-order mark to read UTF-8. Other programs are better off without.
        return text.getvalue().encode("utf-8-sig" if first and not self._is_ascii else "utf-8")


def require_room(connection: Connection, name: str, total: int, *, bound: bool) -> None:
    campaign = connection.redeem_codes.get_campaign(name)
    if campaign["method"] == "chosen":
        raise CommandError("The campaign takes your own codes: use --code or --codes.")
    if campaign["bound"] != bound:
        advice = "is bound: use --bindings" if campaign["bound"] else "is not bound: use --count"
        raise CommandError(f"The campaign {advice}.")
    if not 0 < total <= campaign["remaining"]:
        raise CommandError(
            f"{total:,} codes were asked for; the campaign has room for {campaign['remaining']:,}."
        )


def code_cell(code: str) -> str:
    """Split a code such as 001234 or 123E45, so that it stays text and still redeems as written."""
    return f"{code[:3]}--{code[3:]}" if looks_like_a_value(code) else code
