"""Where a message may go right now: where there is a route, and no block."""

from collections.abc import Sequence

from onetime.abuse.blocks import BLOCKS_KEY, Block, BlockList
from onetime.addresses.address import Address
from onetime.core.channels import AddressKind, Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.delivery.routes import Routes
from onetime.storage.table import Table


@component
class Destinations:
    routes: Routes
    table: Table
    clock: Clock

    def require_allowed(self, channel: Channel, to: Address | None = None) -> None:
        """Refuse as DESTINATION_NOT_ALLOWED. Without `to`, only the channel is judged."""
        self.require_routed(channel, to)
        blocks = BlockList.model_validate(self.table.get(BLOCKS_KEY))
        if in_the_way := blocks.covering(channel, to, self.clock.now()):
            raise BlockedError(in_the_way)

    def require_routed(self, channel: Channel, to: Address | None) -> None:
        country = to.country if to else ""
        if self.routes.to(channel, country):
            return
        if channel is Channel.EMAIL:
            detail = "This service does not send e-mail. It needs an EmailSender and a route."
        elif country in self.routes.countries:
            detail = (
                f"This service has no `{channel}` route to {country}. "
                "Use a channel or a number that it has one for."
            )
        else:
            detail = f"This service does not send to numbers in {country}. Use another number."
        raise RefusedError(
            Refusal.DESTINATION_NOT_ALLOWED, detail, reason="destination_not_allowed"
        )

    def other_channels(
        self, channel: Channel, to: Address | None, blocks: BlockList
    ) -> list[Channel]:
        """List those that reach this address. With no address, those that reach any e-mail."""
        now = self.clock.now()
        return [
            other
            for other in Channel
            if other is not channel
            and (to.takes(other) if to else other.address_kind is AddressKind.EMAIL)
            and self.routes.to(other, to.country if to else "")
            and not blocks.covering(other, to, now)
        ]


class BlockedError(RefusedError):
    def __init__(self, blocks: Sequence[Block], other_channels: Sequence[Channel] = ()) -> None:
        advice = "Use one of `other_channels`, or try later" if other_channels else "Try later"
        detail = f"This service is not sending there at the moment. {advice}."
        fields = {"other_channels": other_channels} if other_channels else {}
        super().__init__(Refusal.DESTINATION_NOT_ALLOWED, detail, reason="blocked", **fields)
        self.blocks = blocks
