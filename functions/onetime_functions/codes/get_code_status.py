"""Ask whether a code's message has failed, and which other channels there are."""

from onetime.codes.status import CodeStatus, CodeStatuses, GetCodeStatus
from onetime.core.errors import Refusal
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint


@endpoint(access=ANYONE, refusals=[Refusal.EXPIRED])
def handler(request: GetCodeStatus, *, statuses: CodeStatuses) -> CodeStatus:
    return statuses.of(request)
