"""The decorator for a class that is never changed, compared or printed, such as a flow."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def component(cls: type[T]) -> type[T]:
    """Give the class a dataclass's constructor, and leave it to mypy to keep it frozen.

    Each generated method is compiled at import. A frozen dataclass has five more of them, which
    for all the classes of a send is over a twentieth of its cold start.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # Without one, `dataclass` works out a signature.
    return dataclass(eq=False, repr=False)(cls)
