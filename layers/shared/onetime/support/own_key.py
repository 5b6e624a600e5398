"""What a key may learn about itself."""

from pydantic import Field

from onetime.core.caller import Backend
from onetime.core.models import Model


class OwnKey(Model):
    name: str
    scopes: list[str]
    stack: str = Field(description="The name of the stack that it belongs to.")


def own_key(holder: Backend, stack_name: str) -> OwnKey:
    return OwnKey(name=holder.key_name, scopes=sorted(holder.scopes), stack=stack_name)
