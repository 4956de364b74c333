"""Turning an exception in a user's app file into an error that names its line."""

import contextlib
import traceback
from collections.abc import Iterator

from pir.errors import Error


class AppError(Error):
    """The Python around a kernel raised an exception."""


@contextlib.contextmanager
def running_user_code(file: str) -> Iterator[None]:
    """Reports any exception of the block at its deepest line in `file`."""
    try:
        yield
    except Error as error:
        if error.file is None:
            error.file, error.line = file, _deepest_line(error, file)
        raise
    except SyntaxError as error:
        raise AppError(f"SyntaxError: {error.msg}", error.filename, error.lineno) from error
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}"
        raise AppError(message, file, _deepest_line(error, file)) from error


def _deepest_line(error: BaseException, file: str) -> int | None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return lines[-1] if lines else None
