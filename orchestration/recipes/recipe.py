"""A recipe's sections. Each is defined beside the code that it configures."""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from framebank.errors import UsageError
from framebank.features.motion import MotionSettings
from framebank.features.select import SelectSettings
from framebank.models.backbones import BackboneSettings
from framebank.models.heads import HeadSettings, check_head
from framebank.models.rbm import RbmSettings
from framebank.models.smart import SmartSettings
from framebank.models.training import TrainSettings
from framebank.settings import Settings
from framebank.storage import shown


class PixelSettings(Settings, frozen=True):
    size: Annotated[int, msgspec.Meta(ge=16, le=1024)] = 64


class Recipe(Settings, frozen=True):
    description: str = ""
    select: SelectSettings = SelectSettings()
    motion: MotionSettings = MotionSettings()
    backbone: BackboneSettings = BackboneSettings()
    pixels: PixelSettings = PixelSettings()
    head: HeadSettings = msgspec.field(default_factory=HeadSettings)
    train: TrainSettings = TrainSettings()
    rbm: RbmSettings = RbmSettings()
    smart: SmartSettings = SmartSettings()

    def without_credentials(self) -> Recipe:
        """The recipe as it may be written down."""
        selector, weights = self.select.selector, self.backbone.weights
        select = replace(self.select, selector=selector and shown(selector))
        return replace(
            self, select=select, backbone=replace(self.backbone, weights=weights and shown(weights))
        )

    def check(self) -> None:
        """Refuse parts that cannot work together. This imports a head that is named by its path."""
        check_head(self.head, frame_count=self.select.frame_count)
        if self.select.selector and self.select.reads != "smart":
            raise UsageError(f"select.selector needs select.method=smart, not {self.select.method}")
