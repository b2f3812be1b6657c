"""Refusals that a user can act on. Each message names the cause and says what to do."""


class MemoryAdminError(Exception):
    """Shown to the user as it is, on a page or on standard error."""

    exit_code = 2


class SetupError(MemoryAdminError):
    """The environment, the database or the configuration is not ready for this."""


class Unreachable(SetupError):
    """A database does not answer."""


class InvalidInput(MemoryAdminError):
    """What was typed or passed cannot be accepted."""


class InvalidField(InvalidInput):
    """Invalid input that belongs to one field of a form."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class NotAllowed(MemoryAdminError):
    """The account has no role that permits this."""


class NotFound(MemoryAdminError):
    """The person, memory or record does not exist."""

    exit_code = 1


class Busy(MemoryAdminError):
    """Something else held what we needed. Nothing was changed, and trying again is safe."""

    exit_code = 1
