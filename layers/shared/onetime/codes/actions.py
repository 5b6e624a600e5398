"""What a backend binds a code to, such as one payment."""

import hashlib
import json
import re
from dataclasses import asdict
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints

from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import not_blank
from onetime.core.sealing import seal, unseal

# Control characters and line breaks, and the two characters that speech markup cannot hold.
_NOT_IN_A_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
LONGEST_ABOUT = 40


def _one_line(text: str) -> str:
    if _NOT_IN_A_LINE.search(text):
        raise ValueError("it has a line break or a control character")
    return not_blank(text)


Reference = Annotated[str, StringConstraints(max_length=128), AfterValidator(_one_line)]
About = Annotated[str, StringConstraints(max_length=LONGEST_ABOUT), AfterValidator(_one_line)]


@component
class Action:
    reference: str | None = None
    about: str | None = None
    """The line that the message shows."""
    parts: dict[str, str] | None = None
    """What that line was made from, for an API that names those apart."""

    def sealed(self, root: RootKey) -> str | None:
        """It is stored encrypted, since the line may name a person. None if it binds nothing."""
        given = {name: value for name, value in asdict(self).items() if value}
        return seal(root, "action", json.dumps(given)) if given else None

    @classmethod
    def unsealed(cls, sealed: str | None, root: RootKey) -> Self:
        return cls(**json.loads(unseal(root, "action", sealed))) if sealed else cls()


def made_up_reference(marker: str) -> str:
    """Name a verification after its first send."""
    return "ref_" + hashlib.sha256(marker.encode()).hexdigest()[:20]
