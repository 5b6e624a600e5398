"""What End User Messaging knows of the account, and which countries need a registered sender.

The countries are those of AWS's guide to SNS, 2023 edition. Carriers add to them over time.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from botocore.exceptions import ClientError

from onetime.core.aws import Client, error_name

NEED_A_NUMBER = {"CA", "PR", "US"}
NEED_A_SENDER_ID = {"AE", "EG", "IN", "JO", "KW", "PH", "QA", "RU", "SA", "SG", "TH", "VN"}
CALLED_FROM_THE_SANDBOX = {"AU", "CA", "DE", "GB", "HK", "IL", "JP", "MX", "SE", "SG", "US"}


@dataclass
class Senders:
    client: Client
    """For End User Messaging, which holds the numbers and sender IDs that SNS sends from."""
    _lists: dict[str, list[Any]] = field(default_factory=dict)
    """Each list is read once, since the service throttles a second request within a second."""

    @property
    def is_in_the_sandbox(self) -> bool:
        attributes = self._listed("describe_account_attributes", "AccountAttributes")
        return {"Name": "ACCOUNT_TIER", "Value": "SANDBOX"} in attributes

    def spend_limit(self, medium: str) -> int:
        """Return the dollars that a month of TEXT or VOICE messages may cost."""
        limits = self._listed("describe_spend_limits", "SpendLimits")
        return next((each["EnforcedLimit"] for each in limits if medium in each["Name"]), 1)

    def reaching(self, country: str) -> list[str]:
        """Return the ARNs of the senders that the country accepts."""
        if country in NEED_A_NUMBER:
            return [n["PhoneNumberArn"] for n in self._numbers if _reaches(n, country)]
        return [
            sender["SenderIdArn"]
            for sender in self._listed("describe_sender_ids", "SenderIds")
            if sender["IsoCountryCode"] == country and sender.get("Registered")
        ]

    def fault_of(self, origination: str, capability: str, country: str) -> str | None:
        """Say why a number, a pool or a sender ID cannot send there. None if it can."""
        names = {origination, f"+{origination}"}
        for number in self._every_number:
            if names & {number.get(n) for n in ("PhoneNumber", "PhoneNumberId", "PhoneNumberArn")}:
                if number["Status"] != "ACTIVE" or capability not in number["NumberCapabilities"]:
                    return f"is not an active number for {capability}"
                is_fine = capability == "VOICE" or _reaches(number, country)
                return None if is_fine else f"does not send to {country}"
        for pool in self._listed("describe_pools", "Pools"):
            if origination in (pool["PoolId"], pool["PoolArn"]):
                return None if pool["Status"] == "ACTIVE" else "is not an active pool"
        homes = {
            sender["IsoCountryCode"]
            for sender in self._listed("describe_sender_ids", "SenderIds")
            if origination.upper()
            in (sender.get("SenderId", "").upper(), sender["SenderIdArn"].upper())
        }
        if not homes:
            return "is no number, pool or sender ID of this account and region"
        return (
            None
            if country in homes and capability == "SMS"
            else f"is no sender for {capability} to {country}"
        )

    def is_shared_with_sns(self, arn: str) -> bool:
        """A number in a pool may be shared through the pool."""
        pools = [n.get("PoolId") for n in self._numbers if n["PhoneNumberArn"] == arn]
        pool_arns = [f"{arn.rpartition(':')[0]}:pool/{pool}" for pool in pools if pool]
        return any(map(self._policy_allows_sns, [arn, *pool_arns]))

    def _policy_allows_sns(self, arn: str) -> bool:
        try:
            policy = self.client.get_resource_policy(ResourceArn=arn).get("Policy") or "{}"
        except ClientError as error:
            if error_name(error) != "ResourceNotFoundException":
                raise
            return False
        statements = json.loads(policy).get("Statement", [])
        return any(
            statement.get("Effect") == "Allow"
            and '"sns.amazonaws.com"' in json.dumps(statement.get("Principal"))
            for statement in (statements if isinstance(statements, list) else [statements])
        )

    @property
    def _numbers(self) -> list[Any]:
        numbers = self._every_number
        return [n for n in numbers if n["Status"] == "ACTIVE" and "SMS" in n["NumberCapabilities"]]

    @property
    def _every_number(self) -> list[Any]:
        return self._listed("describe_phone_numbers", "PhoneNumbers")

    def _listed(self, operation: str, member: str) -> list[Any]:
        if operation not in self._lists:
            pages = self.client.get_paginator(operation).paginate()
            self._lists[operation] = list(pages.search(member + "[]"))
        return self._lists[operation]


def _reaches(number: dict[str, Any], country: str) -> bool:
    """A number does not send abroad by default. To an American one, Puerto Rico is not abroad."""
    homes = {country, "US"} if country == "PR" else {country}
    return number["IsoCountryCode"] in homes or bool(number.get("InternationalSendingEnabled"))
