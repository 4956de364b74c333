"""How logs and timelines see a run, without changing it."""


class Probe:
    """Hears what one component does. Override the events of interest."""

    start = 0  # before this cycle, it may miss events or hear them out of order

    def noted(self, now: int, text: str) -> None:
        """A module wrote a line of its log."""

    def sent(self, now: int, words: list[int], mask: int) -> None:
        """A link took an element from its producer."""

    def taken(self, now: int) -> None:
        """One of a link's consumers took an element."""

    def fired(self, now: int) -> None:
        """A context, merge or stream fired."""

    def waited(self, since: int, until: int, cause: str) -> None:
        """A module did nothing in cycles since..until-1."""
