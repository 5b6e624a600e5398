"""A stack on ministack, as its clients and its operator see it."""

import json
import time

import boto3

from onetime.storage.writes import from_wire
from onetime_tools.local.providers import secrets_in
from tests.support.app import Reply

PATIENCE = 180


class DeployedWorld:
    def __init__(self, endpoint, http, built=None, receiver=None):
        self.receiver = receiver
        self.endpoint = endpoint
        self.built = built
        self._http = http
        self._session = boto3.Session()
        self.read_outputs()
        secret = self.aws("secretsmanager").get_secret_value(SecretId=self.outputs["AdminSecret"])
        self.admin_key = json.loads(secret["SecretString"])["key"]
        self.aws("sesv2").create_email_identity(EmailIdentity="verify@example.com")
        self._events, self._subscriber = [], self._subscribe()

    def read_outputs(self):
        """On ministack, the API's id changes with its routes."""
        (stack,) = self.aws("cloudformation").describe_stacks(StackName="onetime")["Stacks"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
        self.url = f"{self.endpoint}/_aws/execute-api/{self.outputs['ApiId']}/live"

    def aws(self, service):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return self._session.client(service, "us-east-1", endpoint_url=self.endpoint, **keys)

    def _subscribe(self):
        """Listen to the bus as a team's backend would."""
        sqs, events, bus = self.aws("sqs"), self.aws("events"), self.outputs["EventBus"]
        url = sqs.create_queue(QueueName="backend")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"][
            "QueueArn"
        ]
        allow = {
            "Effect": "Allow",
            "Principal": {"Service": "events.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": arn,
        }
        sqs.set_queue_attributes(
            QueueUrl=url, Attributes={"Policy": json.dumps({"Statement": [allow]})}
        )
        events.put_rule(Name="backend", EventBusName=bus, EventPattern='{"source": ["onetime"]}')
        events.put_targets(Rule="backend", EventBusName=bus, Targets=[{"Id": "queue", "Arn": arn}])
        return sqs, url

    def request(
        self, method, path, body=None, *, bearer=None, key="", ip=None, data=None, headers=()
    ):
        headers = {
            **dict(headers),
            "Idempotency-Key": key,
            **({"Authorization": f"Bearer {bearer}"} if bearer else {}),
        }
        response = self._http.request(
            method, self.url + path, json=body, content=data, headers=headers
        )
        return Reply(response.status_code, dict(response.headers), response.text)

    def now(self):
        return int(time.time())

    def wait(self, seconds):
        """This clock is real, and a journey without faults has nothing to wait out."""

    def settle(self, until=None):
        deadline = time.monotonic() + PATIENCE
        while until and time.monotonic() < deadline:
            if found := until():
                return found
            time.sleep(0.2)  # Lambda's pollers run in another process.
        assert until is None, "What was waited for never came."
        return None

    def messages(self, to=None):
        texts = self._http.get(f"{self.endpoint}/_ministack/sns/sms-messages").json()[
            "sms_messages"
        ]
        mails = self._http.get(f"{self.endpoint}/_ministack/ses/messages").json()["messages"]
        found = [("sms", number, sms["Message"]) for number, sent in texts.items() for sms in sent]
        found += [
            ("email", mail["To"][0], mail["BodyText"]) for sent in mails.values() for mail in sent
        ]
        return [
            {"channel": channel, "to": address, "text": text, **secrets_in(text)}
            for channel, address, text in found
            if to in (None, address)
        ]

    def events(self):
        sqs, url = self._subscriber
        while batch := sqs.receive_message(
            QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=3600
        ).get("Messages"):
            bodies = [json.loads(message["Body"]) for message in batch]
            self._events += [
                {"type": body["detail-type"], "detail": body["detail"]} for body in bodies
            ]
        return self._events

    def items(self):
        pages = (
            self.aws("dynamodb").get_paginator("scan").paginate(TableName=self.outputs["TableName"])
        )
        return [from_wire(item) for page in pages for item in page["Items"]]
