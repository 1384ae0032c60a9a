"""A doubt or a piece of advice that travels with a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """`code` is stable, for programs; `message` is for people, and its wording may change."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message
