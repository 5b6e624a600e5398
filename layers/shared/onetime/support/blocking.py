"""Block a destination, list what is stopped, and lift a block or refill an allowance."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from onetime.abuse.allowances import Allowances, Side
from onetime.abuse.blocks import BLOCKS_KEY, Block, BlockList
from onetime.abuse.counters import Counters
from onetime.core import telemetry
from onetime.core.clock import DAY, Clock, moment
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import ListRequest, Model, Request
from onetime.delivery.shortages import SHORTAGES_PK, Shortage
from onetime.storage.documents import until_settled
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.writes import Delete, Key
from onetime.support.block_targets import Share, countries_under, country_of_range, normal_target

_MOST_BLOCKS = 200  # Every send reads them all.


class CreateBlock(Request):
    target: Annotated[str, Field(max_length=320), AfterValidator(normal_target)] = Field(
        description="A channel, country, prefix or domain: `sms`, `BR`, `+5511`, `@example.com`."
    )
    seconds: int | None = Field(
        None, ge=1, le=365 * DAY, description="Default: until it is lifted."
    )


class BlockView(Model):
    id: str
    kind: Literal["block", "allowance"] = Field(description="`allowance`: one that is empty.")
    target: str
    lane: Side | None = Field(None, description="Whose allowance it is.")
    country: str | None = Field(None, description="That an allowance's numbers are in.")
    covers: dict[str, Share] = Field({}, description="By country, the numbers that a block stops.")
    since: datetime
    until: datetime | None = Field(description="When it lifts, or an allowance next gains one.")


class BlockPage(Model):
    items: list[BlockView]
    next_cursor: str | None


@component
class Blocking:
    table: Table
    allowances: Allowances
    counters: Counters
    root: RootKey
    clock: Clock

    def create(self, request: CreateBlock) -> BlockView:
        """A target has one block, so a second request replaces the first."""
        now, block_id = (
            self.clock.now(),
            f"block-{self.root.digest('block', request.target, size=9)}",
        )
        block = Block(
            target=request.target, since=now, until=request.seconds and now + request.seconds
        )

        def add(blocks: dict[str, Block]) -> None:
            blocks[block_id] = block
            if len(blocks) > _MOST_BLOCKS:
                detail = (
                    f"There can be {_MOST_BLOCKS} blocks. Lift some, or block a shorter prefix."
                )
                raise RefusedError(Refusal.INVALID_REQUEST, detail)

        self._change(add)
        telemetry.record("block_created", block=block_id, until=block.until)
        return _view_of(block_id, block)

    def lift(self, block_id: str) -> None:
        """Is harmless to repeat: what is not blocked, or not empty, stays as it is."""
        if block_id.startswith("block-"):
            self._change(lambda blocks: blocks.pop(block_id, None))
        elif block_id.startswith("empty-"):
            self._refill(Key(SHORTAGES_PK, block_id[:64]))
        else:
            detail = "This is not the id of a block. `GET /v1/admin/blocks` lists them."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        telemetry.record("block_lifted", block=block_id[:64])

    def page(self, request: ListRequest) -> BlockPage:
        """Blocks come first, and then the allowances that are empty."""
        blocks = sorted(self._read().in_force(self.clock.now()).items())
        views = [_view_of(name, block) for name, block in blocks if name > request.cursor]
        if len(views) >= request.limit:
            return BlockPage(items=views[: request.limit], next_cursor=views[request.limit - 1].id)
        items, last = self.table.page(
            SHORTAGES_PK, after=max(request.cursor, "block"), limit=request.limit - len(views)
        )
        return BlockPage(items=views + self._still_empty(items), next_cursor=last)

    def _still_empty(self, items: list[Item]) -> list[BlockView]:
        now = self.clock.now()
        shortages = {
            s: s.allowance(self.allowances, now) for s in map(Shortage.model_validate, items)
        }
        stored = self.table.get_all(key for each in shortages.values() for key in each.keys)
        return [
            BlockView(
                id=shortage.id,
                kind="allowance",
                target=shortage.target,
                lane=shortage.side,
                country=country_of_range(shortage.target) if shortage.range_id else shortage.target,
                since=moment(shortage.since),
                until=moment(balance.refilled_at + allowance.rule.refill_every),
            )
            for shortage, allowance in shortages.items()
            if (balance := allowance.balance(stored, now)).left < 1
        ]

    def _refill(self, key: Key) -> None:
        if shortage := self.table.find(Shortage, key):
            now = self.clock.now()
            allowance = shortage.allowance(self.allowances, now)
            balance = allowance.balance(self.table.get_all(allowance.keys), now)
            missing = max(0, allowance.rule.start - balance.left)
            self.counters.add(
                allowance.key, {allowance.earned: missing}, keep_until=allowance.keep_until
            )
            self.table.delete(Delete(key))

    def _change(self, change: Callable[[dict[str, Block]], object]) -> None:
        def attempt() -> None:
            stored = self._read()
            blocks = stored.in_force(self.clock.now())
            change(blocks)
            self.table.transact(stored.model_copy(update={"blocks": blocks}).saving(BLOCKS_KEY))

        until_settled(attempt)

    def _read(self) -> BlockList:
        return BlockList.model_validate(self.table.get(BLOCKS_KEY))


def _view_of(block_id: str, block: Block) -> BlockView:
    until = None if block.until is None else moment(block.until)
    return BlockView(
        id=block_id,
        kind="block",
        target=block.target,
        covers=countries_under(block.target),
        since=moment(block.since),
        until=until,
    )
