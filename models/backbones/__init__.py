"""Pretrained image networks that turn frames into features."""

from framebank.models.backbones.loading import describe_backbone, load_backbone
from framebank.models.backbones.spec import Backbone, BackboneSettings, BackboneSpec

__all__ = ["Backbone", "BackboneSettings", "BackboneSpec", "describe_backbone", "load_backbone"]
