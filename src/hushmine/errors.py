"""The errors that users meet. Each knows its exit status and what other members may be told."""


class HushmineError(Exception):
    """Base of all errors that hushmine raises on purpose.

    The message stays with the member. Other members hear only `public`, which must hold no local
    value or count.
    """

    exit_status = 2
    default_public = "it met an error of its own"

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message)
        self.public = public or self.default_public


class InputError(HushmineError, ValueError):
    """A source, an option or a stored file cannot be used as it is."""

    exit_status = 2
    default_public = "its data or settings cannot be used for this job"


class RefusedError(HushmineError):
    """A member or a privacy rule said no."""

    exit_status = 3
    default_public = "one of its privacy rules refuses this job"


class LostError(HushmineError):
    """A member or the relay went away."""

    exit_status = 4
    default_public = "it lost a member or the relay"


class ProtocolError(LostError):
    """A message was altered, out of order, or not what the protocol allows."""

    default_public = "it received a message that was altered or out of order"


def missing_extra(purpose: str, extra: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. "
        f'In the hushmine folder, run: pip install ".[{extra}]"'
    )


def local_failure(error: BaseException) -> HushmineError:
    """Any error, as one that has a public part."""
    if isinstance(error, HushmineError):
        return error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        message = f"{where}{error.strerror or error}."
        return InputError(message, public="it cannot read or write one of its own files")
    if isinstance(error, MemoryError):
        return InputError("This machine ran out of memory.", public="it ran out of memory")
    if isinstance(error, Exception):
        return LostError(f"An internal error occurred: {error!r}.", public="its program failed")
    return LostError("Interrupted.", public="it was interrupted")
