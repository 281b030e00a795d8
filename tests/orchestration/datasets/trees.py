"""Folders of empty files: listing never opens a video."""

import os


def plant(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def described(dataset, root, *fields):
    """Each clip's path below `root`, mapped to its label or to the named fields."""
    return {
        os.path.relpath(clip.path, root): tuple(getattr(clip, name) for name in fields)
        if fields
        else clip.label
        for clip in dataset.clips
    }


def sizes(dataset):
    return [(len(split.train), len(split.validation), len(split.test)) for split in dataset.splits]
