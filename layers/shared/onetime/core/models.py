"""What the models of requests, replies and stored items have in common."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from onetime.core.typed_text import visible

DEFAULT_BRAND = "default"


def not_blank(text: str) -> str:
    if not any(c.isprintable() and not c.isspace() for c in visible(text)):
        raise ValueError("it is blank")
    return text


def is_none(value: object) -> bool:
    """For `exclude_if` on a request's new field, so that stored request digests still match."""
    return value is None


Purpose = Annotated[
    str,
    StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,31}$"),
    Field(description="What the secret is for: a short lower-case slug."),
]
Country = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2}$"), AfterValidator(str.upper)]
StoredBrand = Annotated[str, Field(exclude_if=lambda brand: brand == DEFAULT_BRAND)]
TypedAddress = Annotated[str, StringConstraints(max_length=320)]
Subject = Annotated[
    str,
    StringConstraints(min_length=1, max_length=200),
    AfterValidator(not_blank),
    Field(description="Your own id for the user. It appears in events, so not an address."),
]


class Model(BaseModel):
    # A model is built at start-up or on first use, so a function builds only its own.
    # Inputs stay out of error texts because they hold codes and addresses.
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)


class Request(Model):
    # A misspelt field is refused: ignoring it would quietly do something that was not asked for.
    model_config = ConfigDict(extra="forbid", strict=True)

    as_typed: ClassVar[set[str]] = {
        "password",
        "new_password",
        "current_password",
        "login",
        "claims",
    }
    """The fields that keep their invisible characters. The account store cleans `login` itself."""
    needs_a_body: ClassVar[bool] = True
    """False where the path already says what is to be done."""


class PageRequest(Request):
    """A request for a page or the JWKS. Extra parameters from trackers and caches are ignored."""

    model_config = ConfigDict(extra="ignore")


class Callback(Request):
    """A provider's request as it came, since its signature may cover every byte."""

    body: bytes = Field(repr=False)
    headers: dict[str, str] = Field(repr=False)


class PublicRequest(Request):
    captcha_token: str | None = Field(
        None, max_length=2048, description="A solved captcha, after `CAPTCHA_REQUIRED`."
    )


class LocalizedRequest(Request):
    locale: str | None = Field(
        None, max_length=255, description="The language to use. Default: `Accept-Language`."
    )


class BrandedRequest(Request):
    brand: str | None = Field(
        None, max_length=32, exclude_if=is_none, description="One of the policy's `brands`."
    )


class MessageRequest(LocalizedRequest, BrandedRequest):
    """A request that causes a message."""


class ListRequest(Request):
    cursor: str = Field("", max_length=1024, description="The previous page's `next_cursor`.")
    limit: int = Field(100, ge=1, le=1000)


class Accepted(Model):
    """The one answer of an operation that must not reveal what it found."""

    status: Literal["accepted"] = "accepted"


def build_imported_models() -> None:
    """Build the validators of the imported replies and stored items, ahead of any request."""
    unbuilt = Model.__subclasses__()
    while unbuilt:
        model = unbuilt.pop()
        # An endpoint builds its own request, and the policy is built as one whole.
        is_request_or_policy = model.model_config.get("extra") == "forbid"
        if not is_request_or_policy:
            model.model_rebuild()
            unbuilt += model.__subclasses__()
