"""Reads a user's file, and says where it is wrong."""

from pathlib import Path

MOST_BYTES = 1 << 20
NOT_UTF8 = "this is not UTF-8 text; save the file with the encoding UTF-8"


class FileError(ValueError):
    """Its text begins with the file and line at fault, as far as they are known."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        place = f"{file}:{line}" if line else file
        super().__init__(f"{place}: {message}" if place else message)
        self.message, self.file, self.line = message, file, line


def read_bytes(path: Path, limit: int = MOST_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise FileError(f"cannot be read: {error.strerror}", str(path)) from None
    if len(data) > limit:
        raise FileError(f"is too large: the most that is read is {limit:,} bytes", str(path))
    return data


def read_text(path: Path, limit: int = MOST_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(NOT_UTF8, str(path), line) from None
