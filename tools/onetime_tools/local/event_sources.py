"""What triggers the workers: the stream, queues and providers' reports, on the stack's clock."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from onetime.core.clock import HOUR
from onetime.core.function import WorkerFailedError
from onetime_tools.local import wire
from onetime_tools.local.queue_timing import QueueTiming
from onetime_tools.local.template import Template
from onetime_tools.local.wire import Invocation

Invoke = Callable[[str, object], tuple[Any, Invocation]]

_ASYNCHRONOUS_TRIES = 3  # Then Lambda drops the event.
_ITERATOR_SECONDS = 60  # Shard iterators are kept between polls, but expire after 15 minutes.


class StreamSource:
    def __init__(self, operation: str, trigger: dict[str, Any], invoke: Invoke) -> None:
        self._operation = operation
        self._trigger = trigger
        self._invoke = invoke
        self._patterns = [json.loads(f["Pattern"]) for f in trigger["FilterCriteria"]["Filters"]]
        self._read_up_to: dict[str, str] = {}
        self._iterators: dict[str, str] = {}
        self._reopen_at = 0.0
        self.waiting: list[dict[str, Any]] = []

    def poll(self) -> bool:
        """Deliver one batch. Returns whether that moved things on."""
        self.waiting += [r for r in self.read() if any(matches(p, r) for p in self._patterns)]
        batch = self.waiting[: self._trigger["BatchSize"]]
        if not batch:
            return False
        result, _ = self._invoke(self._operation, {"Records": batch})
        failed = {failure["itemIdentifier"] for failure in result["batchItemFailures"]}
        numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
        done = min(map(numbers.index, failed), default=len(batch))
        del self.waiting[:done]
        return done > 0

    def rewind(self) -> None:
        """Deliver the whole stream again, as Lambda may."""
        self._read_up_to.clear()
        self._iterators = {}

    def read(self) -> Iterator[dict[str, Any]]:
        if not self._iterators or time.monotonic() > self._reopen_at:
            self._iterators = dict(self._open_shards())
            self._reopen_at = time.monotonic() + _ITERATOR_SECONDS
        streams = wire.client("dynamodbstreams")
        for shard, iterator in list(self._iterators.items()):
            while (page := streams.get_records(ShardIterator=iterator))["Records"]:
                for record in page["Records"]:
                    change = record["dynamodb"]
                    created = change["ApproximateCreationDateTime"]
                    change["ApproximateCreationDateTime"] = int(created.timestamp())
                    self._read_up_to[shard] = change["SequenceNumber"]
                iterator = self._iterators[shard] = page["NextShardIterator"]
                yield from page["Records"]

    def _open_shards(self) -> Iterator[tuple[str, str]]:
        streams, arn = wire.client("dynamodbstreams"), self._trigger["Stream"]
        for shard in streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]:
            name = shard["ShardId"]
            start = {"ShardIteratorType": "TRIM_HORIZON"}
            if last := self._read_up_to.get(name):
                start = {"ShardIteratorType": "AFTER_SEQUENCE_NUMBER", "SequenceNumber": last}
            opened = streams.get_shard_iterator(StreamArn=arn, ShardId=name, **start)
            yield name, opened["ShardIterator"]


class QueueSource:
    """The emulator counts receives and dead-letters. Only the waiting is on the stack's clock."""

    def __init__(self, name: str, template: Template, invoke: Invoke, timing: QueueTiming) -> None:
        ((self._operation, self._trigger),) = (
            (function.operation, trigger)
            for function in template.functions.values()
            for trigger in function.triggers("SQS")
            if trigger["Queue"] == template.physical[f"{name}.Arn"]
        )
        queues = template.resources("AWS::SQS::Queue")
        self._url = template.physical[name]
        self._timeout = queues[name]["VisibilityTimeout"]
        self._invoke = invoke
        self._clock = timing.clock
        self.hidden_until = timing.hidden_until[self._url]
        self.enabled = name != "Webhooks" or bool(template.parameters["WebhookUrl"])

    def poll(self) -> bool:
        """Deliver one batch. Returns whether there was one."""
        if not self.enabled:
            return False
        for handle, until in list(self.hidden_until.items()):
            if until <= self._clock.now():
                del self.hidden_until[handle]
                wire.client("sqs").change_message_visibility(
                    QueueUrl=self._url, ReceiptHandle=handle, VisibilityTimeout=0
                )
        answer = wire.client("sqs").receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=self._trigger["BatchSize"],
            VisibilityTimeout=12 * HOUR,
            MessageSystemAttributeNames=["All"],
        )
        if messages := answer.get("Messages"):
            self._deliver(messages)
        return bool(messages)

    def _deliver(self, messages: list[dict[str, Any]]) -> None:
        records = [
            {
                "messageId": message["MessageId"],
                "receiptHandle": message["ReceiptHandle"],
                "body": message["Body"],
                "eventSourceARN": self._trigger["Queue"],
                "attributes": message["Attributes"],
            }
            for message in messages
        ]
        handles = {record["messageId"]: record["receiptHandle"] for record in records}
        self.hidden_until.update(dict.fromkeys(handles.values(), self._clock.now() + self._timeout))
        try:
            result, _ = self._invoke(self._operation, {"Records": records})
        except WorkerFailedError:
            return  # The whole batch comes back after the queue's timeout.
        failed = {failure["itemIdentifier"] for failure in result["batchItemFailures"]}
        for handle in (handles[message_id] for message_id in handles.keys() - failed):
            del self.hidden_until[handle]
            wire.client("sqs").delete_message(QueueUrl=self._url, ReceiptHandle=handle)


class EventSources:
    def __init__(
        self,
        template: Template,
        invoke: Invoke,
        reports: deque[tuple[str, Any]],
        timing: QueueTiming,
    ) -> None:
        # As on AWS, webhooks run beside the rest, so a receiver that hangs delays no mail.
        self._lock, self._webhook_lock = threading.Lock(), threading.Lock()
        self._is_pausing = False
        self._invoke = invoke
        self._reports = reports
        self._timing = timing
        self._operations = set(template.functions)
        self._report_failures = 0
        self.read_the_stream_of(template)
        self.queue, self.invitations, self.lapses, self.webhooks = (
            QueueSource(name, template, invoke, timing)
            for name in ("Jobs", "Invitations", "Lapses", "Webhooks")
        )

    def read_the_stream_of(self, template: Template) -> None:
        relay = template.functions["relay_stream"]
        self.stream = StreamSource(relay.operation, relay.triggers("DynamoDB")[0], self._invoke)

    def drain(self) -> None:
        """Return when every record, job, event and webhook that is due has been handled."""
        self.run_workers()
        self.post_webhooks()

    def run_workers(self) -> None:
        with self._lock:
            while not self._is_pausing and (
                self._timing.release()
                or self.queue.poll()
                or self.lapses.poll()
                or self._deliver_report()
                or self.stream.poll()
                or self.invitations.poll()
            ):
                pass

    def post_webhooks(self) -> None:
        with self._webhook_lock:
            while not self._is_pausing and self.webhooks.poll():
                pass

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Wait for the batches that are running, but not for a backlog, and start no others."""
        self._is_pausing = True
        with self._webhook_lock, self._lock:
            self._is_pausing = False
            yield

    @property
    def idle(self) -> bool:
        """Nothing is waiting for a retry or for its turn."""
        with self._lock:
            return not (self.stream.waiting or self._timing.count_waiting() or self._reports)

    def _deliver_report(self) -> bool:
        if not self._reports:
            return False
        try:
            if self._reports[0][0] in self._operations:  # The stack may not listen for it.
                self._invoke(*self._reports[0])
        except WorkerFailedError:
            self._report_failures += 1
            if self._report_failures < _ASYNCHRONOUS_TRIES:
                return False
        self._report_failures = 0
        self._reports.popleft()
        return True

    @contextmanager
    def running(self, woken: threading.Event) -> Iterator[None]:
        """Drain in the background, when woken and for as long as anything is waiting."""
        stopping = threading.Event()

        def work() -> None:
            while not stopping.is_set():
                if woken.wait(timeout=1) or self._timing.count_waiting():
                    woken.clear()
                    self.run_workers()
                    stopping.wait(0.1)  # Lambda, too, polls only a few times a second.

        def post() -> None:
            while not stopping.wait(0.25):
                self.post_webhooks()

        threads = [threading.Thread(target=target, daemon=True) for target in (work, post)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            woken.set()
            self._is_pausing = True
            for thread in threads:
                thread.join()
            self._is_pausing = False


def matches(pattern: Any, value: Any) -> bool:
    """Apply a Lambda event filter, as far as the template uses their syntax."""
    if isinstance(pattern, list):
        return any(matches(option, value) for option in pattern)
    if not isinstance(pattern, dict):
        return bool(pattern == value)
    if "exists" in pattern:
        return bool(pattern["exists"] == (value is not None))
    if "prefix" in pattern:
        return isinstance(value, str) and value.startswith(pattern["prefix"])
    return all(matches(inner, (value or {}).get(name)) for name, inner in pattern.items())
