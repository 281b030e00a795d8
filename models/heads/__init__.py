"""Heads turn a clip's frames into class logits. Importing this package does not import torch."""

from framebank.models.heads.family import HEADS, check_head, is_custom, options_of
from framebank.models.heads.settings import HeadSettings, HeadSpec

__all__ = ["HEADS", "HeadSettings", "HeadSpec", "check_head", "is_custom", "options_of"]
