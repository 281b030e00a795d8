"""UCF Sports: ten actions in thirteen folders, with a numbered folder for each clip."""

import re
from collections.abc import Sequence

from framebank.orchestration.datasets.dataset import Layout
from framebank.orchestration.datasets.walk import is_video_name

_CLIP_FOLDER = re.compile(
    r"(?:^|/)(?P<action>Diving-Side|Golf-Swing-(?:Back|Front|Side)|Kicking-(?:Front|Side)|Lifting"
    r"|Riding-Horse|Run-Side|SkateBoarding-Front|Swing-Bench|Swing-SideAngle|Walk-Front)/\d{3}(?=/|$)"
)
_VIEWPOINT = re.compile(r"-(Back|Front|Side)$")


def arrange(videos: Sequence[str]) -> dict[str, str]:
    """Take each clip once: as its video file, or as its frames where it comes without one."""
    clips: dict[str, tuple[str, str]] = {}
    for video in sorted(videos, key=lambda video: not is_video_name(video)):
        if folder := _CLIP_FOLDER.search(video):
            clips.setdefault(video[: folder.end()], (video, _VIEWPOINT.sub("", folder["action"])))
    return dict(clips.values())


UCF_SPORTS = Layout("UCF Sports", arrange=arrange)
