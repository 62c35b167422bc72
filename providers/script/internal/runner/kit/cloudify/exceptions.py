"""The exceptions by which a script says whether another attempt is of use."""

from typing import Optional


class NonRecoverableError(Exception):
    def __init__(self, *args: object, causes: Optional[list] = None) -> None:
        super().__init__(*args)
        self.causes = causes or []


class RecoverableError(Exception):
    def __init__(self, message: str = "", retry_after: Optional[float] = None, causes: Optional[list] = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.causes = causes or []


class OperationRetry(RecoverableError):
    pass
