"""Delivering webhooks."""

from onetime.core import aws
from onetime.outbox.queue import Queue
from onetime.outbox.webhooks import WebhookSender
from onetime.wiring.stack import clock, once, secret, settings


@once
def webhook_sender() -> WebhookSender:
    stack, sqs = settings(), aws.client("sqs")
    return WebhookSender(
        url=stack.webhook_url,
        secret=secret(stack.webhook_secret),
        queue=Queue(sqs, stack.webhook_queue),
        dead_letters=Queue(sqs, stack.webhook_dead_letters),
        clock=clock(),
    )
