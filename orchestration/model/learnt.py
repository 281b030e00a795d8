"""What a model must never be tested on."""

from framebank.settings import Settings


class Learnt(Settings, frozen=True):
    """The videos, by content hash, and the groups that had a part in making a model."""

    videos: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def __or__(self, other: Learnt) -> Learnt:
        videos, groups = {*self.videos, *other.videos}, {*self.groups, *other.groups}
        return Learnt(tuple(sorted(videos)), tuple(sorted(groups)))
