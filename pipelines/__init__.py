"""Extraction as Beam transforms: one for each stage, and `ExtractFeatures`, which chains them."""

from framebank.pipelines.transforms import (
    EmbedFrames,
    ExtractFeatures,
    IdentifyVideos,
    ScoreFrames,
    ScoreMotion,
    SelectFrames,
    WriteShards,
)

__all__ = [
    "EmbedFrames",
    "ExtractFeatures",
    "IdentifyVideos",
    "ScoreFrames",
    "ScoreMotion",
    "SelectFrames",
    "WriteShards",
]
