"""Creates the template's stateful resources in the emulator."""

import json
import secrets
from contextlib import suppress

from onetime.core.api_keys import digest_of_key, publish_admin_digests
from onetime.core.policy import Policy
from onetime.providers.port import secret_name
from onetime_tools.local import wire
from onetime_tools.local.stand_ins import CREDENTIALS
from onetime_tools.local.template import REGION, Template, senders_in

ADMIN_KEY = "local-admin-key"
"""Fixed, so that the files in events/ work. The local stack tells it to anyone who asks."""


def provision(template: Template, policy: Policy) -> None:
    _create_table(template)
    _create_secrets(template)
    _digest_keys(template)
    for name, provider in policy.providers.items():
        store_credentials(template, name, provider["kind"])
    _create_queues(template)
    for resource, spec in template.resources("AWS::Events::EventBus").items():
        wire.client("events").create_event_bus(Name=spec["Name"])
        template.physical[resource] = spec["Name"]
    for resource, spec in template.resources("AWS::SES::ConfigurationSet").items():
        wire.client("sesv2").create_configuration_set(ConfigurationSetName=spec["Name"])
        template.physical[resource] = spec["Name"]
    if senders := set(senders_in(template.parameters)):
        ses = wire.client("sesv2")
        known = ses.list_email_identities()["EmailIdentities"]
        for sender in senders - {identity["IdentityName"] for identity in known}:
            ses.create_email_identity(EmailIdentity=sender)


def empty_the_table_and_queues(template: Template) -> None:
    """Make them anew, which takes no longer for a full table than for an empty one."""
    dynamodb = wire.client("dynamodb")
    for name in dynamodb.list_tables()["TableNames"]:
        if name.startswith(f"{template.stack_name}-"):  # A restore's copies go too.
            dynamodb.update_table(TableName=name, DeletionProtectionEnabled=False)
            dynamodb.delete_table(TableName=name)
    for resource in template.resources("AWS::SQS::Queue"):
        wire.client("sqs").delete_queue(QueueUrl=template.physical[resource])
    _create_table(template)
    _create_queues(template)


def store_credentials(template: Template, name: str, kind: str) -> None:
    manager = wire.client("secretsmanager")
    if credentials := CREDENTIALS.get(kind):
        with suppress(manager.exceptions.ResourceExistsException):  # Secrets outlast a reset.
            manager.create_secret(
                Name=secret_name(template.stack_name, name), SecretString=json.dumps(credentials)
            )


def _create_table(template: Template) -> None:
    dynamodb = wire.client("dynamodb")
    for resource, spec in template.resources("AWS::DynamoDB::Table").items():
        name = f"{template.stack_name}-{resource}"
        created = dynamodb.create_table(
            TableName=name,
            BillingMode=spec["BillingMode"],
            AttributeDefinitions=spec["AttributeDefinitions"],
            KeySchema=spec["KeySchema"],
            DeletionProtectionEnabled=spec["DeletionProtectionEnabled"],
            StreamSpecification={"StreamEnabled": True, **spec["StreamSpecification"]},
        )
        dynamodb.update_continuous_backups(
            TableName=name,
            PointInTimeRecoverySpecification=spec["PointInTimeRecoverySpecification"],
        )
        dynamodb.update_time_to_live(
            TableName=name, TimeToLiveSpecification=spec["TimeToLiveSpecification"]
        )
        template.physical[resource] = name
        template.physical[f"{resource}.Arn"] = created["TableDescription"]["TableArn"]
        template.physical[f"{resource}.StreamArn"] = created["TableDescription"]["LatestStreamArn"]


def _create_secrets(template: Template) -> None:
    for resource, spec in template.resources("AWS::SecretsManager::Secret").items():
        key = ADMIN_KEY if resource == "AdminSecret" else secrets.token_urlsafe(48)
        value = spec.get("SecretString") or json.dumps(
            {spec["GenerateSecretString"]["GenerateStringKey"]: key}
        )
        wire.client("secretsmanager").create_secret(Name=spec["Name"], SecretString=value)
        template.physical[resource] = spec["Name"]


def _digest_keys(template: Template) -> None:
    """Do what a deploy has the function DigestKeys do."""
    made = template.physical
    publish_admin_digests(
        wire.client("secretsmanager"), made["AdminSecret"], made["AdminDigestsSecret"]
    )
    made["KeyDigests.OriginDigest"] = digest_of_key(template.parameters["OriginSecret"])
    made["KeyDigests.CreatedAt"] = "1"


def _create_queues(template: Template) -> None:
    # A queue names its dead-letter queue, so those are made first and the rest resolved after.
    for has_dead_letters in (False, True):
        for resource, spec in template.resources("AWS::SQS::Queue").items():
            if ("RedrivePolicy" in spec) == has_dead_letters:
                url = wire.client("sqs").create_queue(
                    QueueName=f"{template.stack_name}-{resource}",
                    Attributes={name: json.dumps(value) for name, value in spec.items()},
                )["QueueUrl"]
                account, name = url.split("/")[-2:]
                arn = f"arn:aws:sqs:{REGION}:{account}:{name}"
                template.physical |= {resource: url, f"{resource}.Arn": arn}
