"""Where the user is in the review of a folder."""

from collections.abc import Sequence
from dataclasses import replace

from napari_particlesize.workflow.folder.review import ReviewItem


class Review:
    """The images in the order in which they were first listed: it holds still while the user pages."""

    def __init__(self) -> None:
        self.items: dict[str, ReviewItem] = {}
        self.showing: str | None = None
        self.begun = False
        """The image on show was chosen from the list, and not merely opened with its folder."""

    def take(self, items: Sequence[ReviewItem]) -> None:
        new = {item.name: item for item in items}
        self.items = {name: new[name] for name in self.items} if new.keys() == self.items.keys() else new

    def mark(self, name: str, **marks: bool) -> None:
        self.items[name] = replace(self.items[name], **marks)  # type: ignore[arg-type]

    @property
    def waiting(self) -> list[str]:
        return [name for name, item in self.items.items() if not (item.reviewed or item.left_out)]

    @property
    def first(self) -> str:
        """The most doubtful image that is still to be reviewed, or else the first."""
        return next(iter(self.waiting or self.items))

    def following(self) -> str | None:
        """Return the next image that is still to be reviewed; if there is none anywhere, simply the next."""
        names = list(self.items)
        later = names[names.index(self.showing) + 1 :] if self.showing in self.items else names
        waiting = set(self.waiting) - {self.showing}
        done_with = self.showing in self.items and self.showing not in self.waiting
        return next((name for name in later if name in waiting or (done_with and not waiting)), None)

    def preceding(self) -> str | None:
        names = list(self.items)
        at = names.index(self.showing) if self.showing in self.items else 0
        return names[at - 1] if at else None

    @property
    def progress(self) -> str:
        out = sum(item.left_out for item in self.items.values())
        done = len(self.items) - out - len(self.waiting)
        return f"{done:,} of {len(self.items) - out:,} reviewed" + (f", {out:,} left out" if out else "")
