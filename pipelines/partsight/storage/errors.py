"""The error for derived state that cannot be used."""

from partsight.core.errors import PartsightError


class DamagedStateError(PartsightError):
    """A file or record of the home is missing or corrupt. The next run rebuilds it."""

    def __init__(self, subject: str, cause: str, command: str = "partsight run") -> None:
        super().__init__(subject, cause, command)

    def __str__(self) -> str:
        subject, cause, command = self.args
        return f"{subject} is missing or damaged ({cause}). Run `{command}` again to rebuild it."
