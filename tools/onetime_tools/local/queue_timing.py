"""SQS's delays and visibility timeouts, on the stack's clock and not the emulator's."""

import json
import re
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from werkzeug import Request, Response

from onetime.core.clock import Clock
from onetime_tools.local import wire
from onetime_tools.local.emulators import Emulator

_LONGEST_DELAY = 900
_REFUSED_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_JSON = "application/x-amz-json-1.0"


@dataclass
class QueueTiming:
    """Stands in front of the emulator, so it sees only the calls that get as far as SQS."""

    emulator: Emulator
    clock: Clock
    waiting: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    """Delayed messages, each with the moment when it is due."""
    hidden_until: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    """When each message that has been received comes back, by queue and receipt handle."""

    def __call__(self, request: Request) -> Response:
        match request.headers.get("X-Amz-Target"):
            case "AmazonSQS.SendMessage" | "AmazonSQS.SendMessageBatch" if _is_unfit(request):
                refusal = json.dumps({"__type": "InvalidMessageContents"})
                return Response(refusal, 400, content_type=_JSON)
            case "AmazonSQS.SendMessage":
                return self._send(request)
            case "AmazonSQS.ChangeMessageVisibility":
                change = request.get_json(force=True)
                hidden = self.hidden_until[change["QueueUrl"]]
                if (handle := change["ReceiptHandle"]) in hidden:
                    hidden[handle] = self.clock.now() + change["VisibilityTimeout"]
                    return Response("{}", content_type=_JSON)
        return self.emulator(request)

    def _send(self, request: Request) -> Response:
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

    def clear(self) -> None:
        self.waiting.clear()
        for hidden in self.hidden_until.values():
            hidden.clear()

    def count_waiting(self) -> int:
        return len(self.waiting) + sum(map(len, list(self.hidden_until.values())))

    def release(self) -> bool:
        """Queue the messages that are due. Returns whether there were any."""
        due = [entry for entry in self.waiting if entry[0] <= self.clock.now()]
        for entry in due:
            wire.client("sqs").send_message(**entry[1])
            self.waiting.remove(entry)
        return bool(due)


def _is_unfit(request: Request) -> bool:
    """The emulator takes any text, and SQS does not."""
    sent = request.get_json(force=True)
    return any(_REFUSED_CHARACTERS.search(m["MessageBody"]) for m in sent.get("Entries", [sent]))
