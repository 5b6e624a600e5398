"""SQS's `DelaySeconds`, on the stack's clock. An emulator would wait on the real one."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any

from werkzeug import Request, Response

from onetime.core import aws
from onetime.core.clock import Clock
from onetime_tools.local.emulators import Emulator

_LONGEST_DELAY = 900
_JSON = "application/x-amz-json-1.0"


@dataclass
class QueueDelays:
    """Stands in front of the emulator, and holds back each delayed message until it is due."""

    emulator: Emulator
    clock: Clock
    waiting: list[tuple[int, dict[str, Any]]] = field(default_factory=list)

    def __call__(self, request: Request) -> Response:
        if request.headers.get("X-Amz-Target") != "AmazonSQS.SendMessage":
            return self.emulator(request)
        message = dict(request.get_json(force=True))
        delay = message.pop("DelaySeconds", 0)
        if not delay:
            return self.emulator(request)
        if not 0 < delay <= _LONGEST_DELAY:
            return Response(
                json.dumps({"__type": "InvalidParameterValue"}), 400, content_type=_JSON
            )
        self.waiting.append((self.clock.now() + delay, message))
        return Response(json.dumps({"MessageId": str(uuid.uuid4())}), content_type=_JSON)

    def release(self) -> bool:
        """Queue the messages that are due. Returns whether there were any."""
        due = [entry for entry in self.waiting if entry[0] <= self.clock.now()]
        for entry in due:
            aws.client("sqs").send_message(**entry[1])
            self.waiting.remove(entry)
        return bool(due)
