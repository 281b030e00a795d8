"""The first stage: hash a file if need be, and ask the bank what it holds of that content."""

from collections.abc import Iterator

from framebank.features.extraction.identity import read_identity, recognise
from framebank.features.extraction.plan import place, recall, remembered_path
from framebank.features.extraction.records import Outcome, Record, Source
from framebank.features.extraction.stage import Context
from framebank.features.tracks import Sighting


def identify_video(source: Source, context: Context) -> Iterator[Record]:
    bank, name = context.station.bank, remembered_path(source.path)
    if not (video := recognise(source, bank.sightings([name]).get(name))):
        video = read_identity(source)
        yield Sighting(name, video.stamp, video.hash)
    recall([video], context.needs, bank)
    work = video.hash, *((clip.start, clip.end) for clip in source.clips)
    if (failure := video.failure) and not context.station.site.retry_failed:
        yield Outcome(source.path, video.hash, 1.0, reason=failure.reason, message=failure.message)
    elif place(video, context.needs) is not None or not context.claims.first(work):
        yield Outcome(source.path, video.hash, 1.0)
    else:
        yield video
