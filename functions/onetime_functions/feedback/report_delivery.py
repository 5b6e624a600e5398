"""Report what became of a message that your own function accepted."""

from onetime.core.api_keys import Scope
from onetime.delivery.callbacks import Callbacks, ReportDelivery
from onetime.links.store import LinkStore
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES), status=204)
def handler(request: ReportDelivery, *, callbacks: Callbacks, links: LinkStore) -> None:
    callbacks.from_own_function(request, links.note_report)
