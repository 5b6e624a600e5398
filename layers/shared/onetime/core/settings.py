"""The stack's parameters and resources, as template.yaml passes them to every function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Settings:
    app_name: str
    public_url: str
    allowed_origins: tuple[str, ...]
    email_sender: str
    sms_countries: tuple[str, ...]
    sms_region: str
    sms_sender_id: str
    sms_origination_number: str
    sms_function: str
    region: str
    table_name: str
    root_secret: str
    signing_secret: str
    admin_secret: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        def listed(name: str) -> tuple[str, ...]:
            return tuple(environment[name].replace(",", " ").split())

        return cls(
            app_name=environment["APP_NAME"],
            public_url=environment["PUBLIC_URL"],
            allowed_origins=listed("ALLOWED_ORIGINS"),
            email_sender=environment["EMAIL_SENDER"],
            sms_countries=listed("SMS_COUNTRIES"),
            sms_region=environment["SMS_REGION"] or environment["AWS_REGION"],
            sms_sender_id=environment["SMS_SENDER_ID"],
            sms_origination_number=environment["SMS_ORIGINATION_NUMBER"],
            sms_function=environment["SMS_FUNCTION"],
            region=environment["AWS_REGION"],
            table_name=environment["TABLE_NAME"],
            root_secret=environment["ROOT_SECRET"],
            signing_secret=environment["SIGNING_SECRET"],
            admin_secret=environment["ADMIN_SECRET"],
        )
