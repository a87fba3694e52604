"""The service's kinds of refusal. `service.web.problems` gives each its HTTP status."""

from fairness.core.errors import InputError


class NotFoundError(InputError):
    """The thing asked for does not exist."""


class ConflictError(InputError):
    """The request is sound, but the present state forbids it."""


class TooLargeError(InputError):
    """The input is past a limit; the message names the setting."""


class BusyError(InputError):
    """Too much work is waiting; the same request may succeed later."""


class UnauthenticatedError(InputError):
    """The caller gave no key, or one that is unknown or revoked."""


class ForbiddenError(InputError):
    """The caller's role, or this installation's policy, does not allow the request."""


class UnavailableError(InputError):
    """The service cannot do the work now, through no fault of the caller."""
