"""The error for a request that the service turns down."""

from http import HTTPStatus

from garbf.errors import InputError


class RefusedError(InputError):
    """A request that changed nothing, with the HTTP status that says why."""

    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status
