"""Where an operator has stopped messages. Every send reads this item, so a block acts at once."""

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.models import Model
from onetime.storage.documents import Document
from onetime.storage.writes import Key

BLOCKS_KEY = Key("blocks")


class Block(Model):
    target: str
    """A channel, a country, `+` and a number's first digits, or `@` and a mail domain."""
    since: int
    until: int | None = None

    def covers(self, channel: Channel, to: Address | None) -> bool:
        if to and self.target.startswith("+"):
            return to.is_phone and to.value.startswith(self.target)
        if to and self.target.startswith("@"):  # Anyone who has a domain has its subdomains.
            return to.value.endswith((self.target, f".{self.target[1:]}"))
        return self.target in (channel, to and to.country)


class BlockList(Document):
    blocks: dict[str, Block] = {}
    """By id."""

    def in_force(self, now: int) -> dict[str, Block]:
        return {name: b for name, b in self.blocks.items() if b.until is None or b.until > now}

    def covering(self, channel: Channel, to: Address | None, now: int) -> list[Block]:
        return [block for block in self.in_force(now).values() if block.covers(channel, to)]
