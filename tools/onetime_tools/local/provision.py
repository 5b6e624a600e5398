"""Creates the template's stateful resources in the emulator."""

import json
import secrets

from onetime.core import aws
from onetime_tools.local.template import Template

ADMIN_KEY = "local-admin-key"
"""Fixed, so that the files in events/ work. The local stack tells it to anyone who asks."""


def provision(template: Template) -> None:
    _create_table(template)
    _create_secrets(template)
    if sender := template.parameters["EmailSender"]:
        ses = aws.client("sesv2")
        known = ses.list_email_identities()["EmailIdentities"]
        if sender not in (identity["IdentityName"] for identity in known):
            ses.create_email_identity(EmailIdentity=sender)


def _create_table(template: Template) -> None:
    dynamodb = aws.client("dynamodb")
    for resource, spec in template.resources("AWS::DynamoDB::Table").items():
        name = f"{template.stack_name}-{resource}"
        dynamodb.create_table(
            TableName=name,
            BillingMode=spec["BillingMode"],
            AttributeDefinitions=spec["AttributeDefinitions"],
            KeySchema=spec["KeySchema"],
            StreamSpecification={"StreamEnabled": True, **spec["StreamSpecification"]},
        )
        dynamodb.update_time_to_live(
            TableName=name, TimeToLiveSpecification=spec["TimeToLiveSpecification"]
        )
        template.physical[resource] = name


def _create_secrets(template: Template) -> None:
    for resource, spec in template.resources("AWS::SecretsManager::Secret").items():
        key = ADMIN_KEY if resource == "AdminSecret" else secrets.token_urlsafe(48)
        value = spec.get("SecretString") or json.dumps(
            {spec["GenerateSecretString"]["GenerateStringKey"]: key}
        )
        aws.client("secretsmanager").create_secret(Name=spec["Name"], SecretString=value)
        template.physical[resource] = spec["Name"]
