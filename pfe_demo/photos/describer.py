"""Image -> the words of the clothing in it, a piece or a whole outfit."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from pfe_demo.items.item import Item
from pfe_demo.items.parser import Parser
from pfe_demo.photos.classifier import ImageFeatures, PieceClassifier, compute_colour_supports, is_outfit
from pfe_demo.photos.labels import load_biases
from pfe_demo.photos.records import NO_CLOTHING_MESSAGE, PhotoDescription

if TYPE_CHECKING:
    from pfe_demo.photos.siglip import ImageEncoder

MAX_PERSON_ASPECT_RATIO = 0.6  # width over height of the region in which a standing person is expected


class BodyRegion(NamedTuple):
    top: float  # as a fraction of the image's height
    bottom: float
    slots: set[str]  # that may be found there


BODY_REGIONS = (
    BodyRegion(0.12, 0.55, {"top", "outerwear"}),
    BodyRegion(0.45, 0.92, {"bottom"}),
    BodyRegion(0.8, 1.0, {"shoes"}),
)


class PhotoDescriber:
    """Thread-safe, and cheap to construct: the model is downloaded and loaded for the first image."""

    def __init__(self, get_parser: Callable[[], Parser], progress: Callable[[str], None]) -> None:
        self.loading_status: str | None = None
        self._get_parser, self._progress = get_parser, progress
        self._encoder: ImageEncoder | None = None
        self._encoder_lock = threading.Lock()

    def describe_image(self, image: Image.Image) -> PhotoDescription:
        features = self.extract_features(image)
        pieces = [piece] if (piece := self._describe_piece(features)) else []
        if is_outfit(features.vector):
            # A crop has fewer distracting colours, so its piece replaces the whole image's in the same slot.
            is_one_piece = any(piece.slot == "dress" for piece in pieces)
            pieces += self._describe_regions(image, BODY_REGIONS[-1:] if is_one_piece else BODY_REGIONS)
            pieces = list({piece.slot: piece for piece in pieces}.values())
        return PhotoDescription(tuple(pieces), None if pieces else NO_CLOTHING_MESSAGE)

    def extract_features(self, image: Image.Image) -> ImageFeatures:
        return ImageFeatures(self._embed_image(image), compute_colour_supports(image, self._get_parser()))

    def _embed_image(self, image: Image.Image) -> np.ndarray:
        with self._encoder_lock:
            if self._encoder is None:
                from pfe_demo.photos.siglip import ImageEncoder  # torch takes seconds to import

                try:
                    self._encoder = ImageEncoder(self._report_progress)
                finally:
                    self.loading_status = None
        return self._encoder.embed_image(image)

    def _report_progress(self, message: str) -> None:
        self.loading_status = message
        self._progress(message)

    def _describe_regions(self, image: Image.Image, regions: Sequence[BodyRegion]) -> list[Item]:
        pieces = []
        margin = max(0, int(image.width - MAX_PERSON_ASPECT_RATIO * image.height) // 2)
        for top, bottom, slots in regions:
            crop = image.crop((margin, int(top * image.height), image.width - margin, math.ceil(bottom * image.height)))
            piece = self._describe_piece(self.extract_features(crop))
            if piece and piece.slot in slots:
                pieces.append(piece)
        return pieces

    def _describe_piece(self, features: ImageFeatures) -> Item | None:
        words = self._classifier.choose_words(features)
        return self._get_parser().parse_item(" ".join(words.values())) if words else None

    @cached_property
    def _classifier(self) -> PieceClassifier:
        return PieceClassifier(self._get_parser(), load_biases())
