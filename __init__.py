"""Recognise actions in video from a cache of per-frame features."""
