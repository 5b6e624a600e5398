"""A queue and a rule of the smoke test's own, by which it hears the stack's bus."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from onetime_tools.command.smoke.trial import PURPOSE, Trial

_SECONDS_PER_WAIT = 10


@contextmanager
def listening(trial: Trial) -> Iterator[Callable[[], bool]]:
    """Yield a function that waits a little for one of the smoke test's events."""
    sqs, events, name = trial.stack.aws("sqs"), trial.stack.aws("events"), trial.new_name()
    bus = trial.stack.outputs["EventBus"]
    with ExitStack() as cleanup:
        url = sqs.create_queue(QueueName=name)["QueueUrl"]
        cleanup.callback(sqs.delete_queue, QueueUrl=url)
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"][
            "QueueArn"
        ]
        pattern = json.dumps({"source": ["onetime"], "detail": {"purpose": [PURPOSE]}})
        rule = events.put_rule(Name=name, EventBusName=bus, EventPattern=pattern)["RuleArn"]
        cleanup.callback(events.delete_rule, Name=name, EventBusName=bus)
        allowing = {
            "Effect": "Allow",
            "Principal": {"Service": "events.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": arn,
            "Condition": {"ArnEquals": {"aws:SourceArn": rule}},
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [allowing]})
        sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": policy})
        events.put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": name, "Arn": arn}])
        cleanup.callback(events.remove_targets, Rule=name, EventBusName=bus, Ids=[name])

        def has_heard() -> bool:
            for _ in range(2 * _SECONDS_PER_WAIT):
                if sqs.receive_message(QueueUrl=url).get("Messages"):
                    return True
                time.sleep(0.5)
            return False

        yield has_heard
