"""Which content a path holds."""

from framebank.errors import BadVideo
from framebank.features.extraction.records import Source, Video
from framebank.features.tracks import Sighting
from framebank.features.video.source import hash_of, stamp_of


def recognise(source: Source, sighting: Sighting | None) -> Video | None:
    """The video that the bank saw at this path, if the file has not been touched since."""
    if sighting and sighting.stamp and sighting.stamp == stamp_of(source.path):
        return Video(source, sighting.stamp, sighting.video)
    return None


def read_identity(source: Source) -> Video:
    stamp = stamp_of(source.path)
    video = Video(source, stamp, hash_of(source.path))
    if stamp:
        confirm_unchanged(video)
    return video


def confirm_unchanged(video: Video) -> None:
    path = video.source.path
    if (stamp_of(path) != video.stamp) if video.stamp else (hash_of(path) != video.hash):
        raise BadVideo("changed_while_read", "the file changed; run again once it is complete", passing=True)
