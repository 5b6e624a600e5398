"""The stack's parameters and resources, as template.yaml passes them to every function."""

from collections.abc import Mapping
from typing import Self

from onetime.core.components import component


@component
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
    sms_delivery_logs: bool
    twilio_url: str
    solapi_url: str
    sms_per_hour: int
    sms_per_day: int
    mails_per_hour: int
    sends_per_second: int
    public_sending: bool
    public_sign_up: bool
    password_memory_mb: int
    link_url: str
    turnstile_url: str
    turnstile_site_key: str
    turnstile_secret: str
    trusted_proxies: tuple[str, ...]
    proxy_address_header: str
    origin_secret: str
    stack_name: str
    region: str
    table_name: str
    mail_configuration: str
    job_queue: str
    bulk_queue: str
    lapse_queue: str
    event_bus: str
    webhook_queue: str
    """Empty while webhooks are off."""
    webhook_dead_letters: str
    webhook_url: str
    """Only the function that delivers webhooks has it, since it may hold a token."""
    root_secret: str
    signing_secret: str
    admin_secret: str
    api_keys_secret: str
    webhook_secret: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        def listed(name: str) -> tuple[str, ...]:
            return tuple(environment[name].replace(",", " ").split())

        return cls(
            app_name=" ".join(environment["APP_NAME"].split()),  # It goes into headers.
            public_url=environment["PUBLIC_URL"],
            allowed_origins=listed("ALLOWED_ORIGINS"),
            email_sender=environment["EMAIL_SENDER"],
            sms_countries=listed("SMS_COUNTRIES"),
            sms_region=environment["SMS_REGION"] or environment["AWS_REGION"],
            sms_sender_id=environment["SMS_SENDER_ID"],
            sms_origination_number=environment["SMS_ORIGINATION_NUMBER"],
            sms_function=environment["SMS_FUNCTION"],
            sms_delivery_logs=environment["SMS_DELIVERY_LOGS"] != "off",
            twilio_url=environment["TWILIO_URL"],
            solapi_url=environment["SOLAPI_URL"],
            sms_per_hour=int(environment["SMS_PER_HOUR"]),
            sms_per_day=int(environment["SMS_PER_DAY"]),
            mails_per_hour=int(environment["MAILS_PER_HOUR"]),
            sends_per_second=int(environment["SENDS_PER_SECOND"]),
            public_sending=environment["PUBLIC_SENDING"] == "true",
            public_sign_up=environment["PUBLIC_SIGN_UP"] == "true",
            password_memory_mb=int(environment["PASSWORD_MEMORY_MB"]),
            link_url=environment["LINK_URL"],
            turnstile_url=environment["TURNSTILE_URL"],
            turnstile_site_key=environment["TURNSTILE_SITE_KEY"],
            turnstile_secret=environment["TURNSTILE_SECRET"],
            trusted_proxies=listed("TRUSTED_PROXIES"),
            proxy_address_header=environment["PROXY_ADDRESS_HEADER"].lower(),
            origin_secret=environment["ORIGIN_SECRET"],
            stack_name=environment["STACK_NAME"],
            region=environment["AWS_REGION"],
            table_name=environment["TABLE_NAME"],
            mail_configuration=environment["MAIL_CONFIGURATION"],
            job_queue=environment["JOB_QUEUE"],
            bulk_queue=environment["BULK_QUEUE"],
            lapse_queue=environment["LAPSE_QUEUE"],
            event_bus=environment["EVENT_BUS"],
            webhook_queue=environment["WEBHOOK_QUEUE"],
            webhook_dead_letters=environment["WEBHOOK_DEAD_LETTERS"],
            webhook_url=environment.get("WEBHOOK_URL", ""),
            root_secret=environment["ROOT_SECRET"],
            signing_secret=environment["SIGNING_SECRET"],
            admin_secret=environment["ADMIN_SECRET"],
            api_keys_secret=environment["API_KEYS_SECRET"],
            webhook_secret=environment["WEBHOOK_SECRET"],
        )
