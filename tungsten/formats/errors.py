"""The base of the errors that a user's file can cause."""


class FileError(ValueError):
    """Its text begins with the file and line at fault, as far as they are known."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        place = f"{file}:{line}" if line else file
        super().__init__(f"{place}: {message}" if place else message)
        self.message, self.file, self.line = message, file, line
