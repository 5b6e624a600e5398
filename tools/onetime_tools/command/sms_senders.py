"""Which countries take SMS only from a registered sender, and whether the account has one.

The countries are those of AWS's guide to SNS, 2023 edition. Carriers add to them over time.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from botocore.exceptions import ClientError

from onetime.core.aws import Client, error_name

NEED_A_NUMBER = {"CA", "PR", "US"}
NEED_A_SENDER_ID = {"AE", "EG", "IN", "JO", "KW", "PH", "QA", "RU", "SA", "SG", "TH", "VN"}


@dataclass
class Senders:
    client: Client
    """For End User Messaging, which holds the numbers and sender IDs that SNS sends from."""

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

    @cached_property
    def _numbers(self) -> list[Any]:
        numbers = self._every_number
        return [n for n in numbers if n["Status"] == "ACTIVE" and "SMS" in n["NumberCapabilities"]]

    @cached_property
    def _every_number(self) -> list[Any]:
        return self._listed("describe_phone_numbers", "PhoneNumbers")

    def _listed(self, operation: str, member: str) -> list[Any]:
        return list(self.client.get_paginator(operation).paginate().search(member + "[]"))


def _reaches(number: dict[str, Any], country: str) -> bool:
    """A number does not send abroad by default. To an American one, Puerto Rico is not abroad."""
    homes = {country, "US"} if country == "PR" else {country}
    return number["IsoCountryCode"] in homes or bool(number.get("InternationalSendingEnabled"))
