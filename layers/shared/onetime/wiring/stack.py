"""What every feature is built on. Each factory in this package builds its object once."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from onetime.core import aws
from onetime.core.api_keys import ApiKeys
from onetime.core.clock import Clock, SystemClock
from onetime.core.keys import RootKey, Secret
from onetime.core.policy import Policy, load_policy
from onetime.core.settings import Settings
from onetime.storage.client import dynamodb_client
from onetime.storage.replays import Replays
from onetime.storage.table import Table

T = TypeVar("T")

_built: dict[Callable[[], Any], Any] = {}


def once(factory: Callable[[], T]) -> Callable[[], T]:
    """Keep a factory's result. One that raises is simply called again the next time."""

    def build() -> T:
        built: T | None = _built.get(factory)
        if built is None:
            built = _built[factory] = factory()
        return built

    return build


def forget_everything() -> None:
    """Start afresh, as a new execution environment would."""
    _built.clear()


@once
def settings() -> Settings:
    return Settings.from_environment(os.environ)


@once
def policy() -> Policy:
    return load_policy()


@once
def clock() -> Clock:
    return SystemClock()


@once
def table() -> Table:
    return Table(dynamodb_client(), settings().table_name)


@once
def replays() -> Replays:
    return Replays(table(), root_key(), clock())


def secret(secret_id: str) -> Secret:
    return Secret(aws.client("secretsmanager"), secret_id, clock())


@once
def root_key() -> RootKey:
    return RootKey(secret(settings().root_secret).current())


@once
def api_keys() -> ApiKeys:
    return ApiKeys(secret(settings().admin_secret), secret(settings().api_keys_secret))


def warm_up_admin_key() -> None:
    api_keys().admin.current()
