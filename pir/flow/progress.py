"""The bar that shows how far a pass has come through a design's sections."""

import time

_WIDTH = 20


class Bar:
    def __init__(self) -> None:
        self.began = time.monotonic()

    def text(self, section: int, sections: int, done: float | None = None) -> str:
        """`done` is the share of the work, if the sections are not to count alike."""
        done = min(1.0, section / sections if done is None else done)
        text = f"[{'#' * round(done * _WIDTH):-<{_WIDTH}}] section {section} of {sections}"
        if not 0 < done < 1:
            return text
        minutes, seconds = divmod(round((time.monotonic() - self.began) * (1 / done - 1)), 60)
        return f"{text}, about {minutes}:{seconds:02} left"
