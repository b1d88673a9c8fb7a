"""Finds the lines of writing in a picture."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from memesift.inputs.reader.legibility import is_shaped_like_writing
from memesift.inputs.reader.lines import Box
from memesift.inputs.reader.sessions import Session

_SIDE = 416  # One run takes as many pixels as a square of this side, which bounds its time and its memory.
_MIN_SIDE = 256  # A smaller picture is enlarged to this.
_PATCH = 160  # This is the side of the sample that is searched for fine print.
_STRIDE = 32  # The sides of its input are multiples of this.
_LONGEST_SIDE = 2048
_SMALL_LINE = 17  # It misses or breaks some lines whose box is no higher than this, in pixels of its input.
_LONG_LINE = 6  # A box of this aspect is a real line, and not a blur of several.
_WRITING = 0.2  # A pixel with a higher probability may be writing.
_PEAK = 0.5  # A line has at least one pixel with a higher probability.


class Detector:
    def __init__(self, gpu: bool) -> None:
        cv2.setNumThreads(1)
        self._session = Session("PP-OCRv6_det_small.onnx", gpu)
        self._postprocess = DBPostProcess(thresh=_WRITING, box_thresh=0.4, unclip_ratio=1.6, use_dilation=True)

    def find_lines(self, image: Image.Image) -> list[Box]:
        """Searches a reduced copy, and then a larger one if most of the writing is too small for the first."""
        side = math.sqrt(image.width * image.height)
        scale = min(min(max(side, _MIN_SIDE), _SIDE) / side, _LONGEST_SIDE / max(image.size))
        probabilities = self._session.run(_resized(image, scale))[0, 0]
        boxes = self._boxes(probabilities, image)
        large = [box for box in boxes if box.height * scale > _SMALL_LINE]
        if scale < 0.5 and self._has_fine_print(image, min(1.0, 3 * scale), large):
            closer = min(1.0, 3 * scale)
        elif scale < 0.7 and _is_mostly_outside(large, probabilities, image):
            closer = min(1.0, 2 * scale)
        else:
            return boxes
        probabilities = self._run_in_bands(_resized(image, closer))
        small = self._boxes(probabilities, image)
        large = [box for box in large if not _is_paragraph(box, small)]
        return large + self._boxes(_erased(large, probabilities, image), image)

    def _has_fine_print(self, image: Image.Image, scale: float, large: list[Box]) -> bool:
        """Looks for writing that the first search cannot see, in only the patch with the most fine detail."""
        if any(box.aspect >= _LONG_LINE for box in large):
            return False
        detail = cv2.convertScaleAbs(cv2.Laplacian(np.asarray(_resized(image.convert("L"), scale)), cv2.CV_16S))
        *_, (x, y) = cv2.minMaxLoc(cv2.boxFilter(detail, cv2.CV_32F, (_PATCH, _PATCH // 4)))
        centre = np.array([x, y]) * image.size / detail.shape[::-1]
        left, top = (int(each) for each in centre - _PATCH / scale / 2)
        patch = image.crop((left, top, left + int(_PATCH / scale), top + int(_PATCH / scale))).resize((_PATCH, _PATCH))
        found = self._boxes(self._session.run(patch)[0, 0], patch)
        lines = sum(is_shaped_like_writing(box) and box.height <= 1.5 * _SMALL_LINE for box in found)
        # Beside large writing, a line or two of fine print is usually a watermark.
        return lines >= (3 if any(map(is_shaped_like_writing, large)) else 1)

    def _run_in_bands(self, image: Image.Image) -> NDArray[np.float32]:
        """Runs the network on overlapping bands of rows, so that it needs no more memory than for a small picture."""
        step = max(2, _SIDE**2 // image.width // _STRIDE - 1) * _STRIDE
        margin = _STRIDE // 2
        probabilities = np.empty((image.height, image.width), np.float32)
        for top in range(0, max(1, image.height - _STRIDE), step):
            bottom = min(image.height, top + step + _STRIDE)
            band = self._session.run(image.crop((0, top, image.width, bottom)))[0, 0]
            skipped = margin if top else 0
            probabilities[top + skipped : bottom] = band[skipped:]
        return probabilities

    def _boxes(self, probabilities: NDArray[np.float32], image: Image.Image) -> list[Box]:
        # A blank area gives thousands of faint specks, which would use up the number of boxes that RapidOCR tries.
        count, regions = cv2.connectedComponents((probabilities > _WRITING).astype(np.uint8))
        has_peak = np.bincount(regions[probabilities > _PEAK], minlength=count) > 0
        kept = probabilities * has_peak[regions.astype(np.intp)]
        found, _ = self._postprocess(kept[None, None], (image.height, image.width))
        boxes = [Box.from_corners(corners) for corners in found]
        return [box.turned(1) if box.height >= 1.5 * box.length else box for box in boxes]


def _resized(image: Image.Image, scale: float) -> Image.Image:
    width, height = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in image.size)
    return image.resize((width, height), reducing_gap=2)


def _is_mostly_outside(boxes: list[Box], probabilities: NDArray[np.float32], image: Image.Image) -> bool:
    outside = np.count_nonzero(_erased(boxes, probabilities, image) > _WRITING)
    return bool(2 * outside > np.count_nonzero(probabilities > _WRITING))


def _is_paragraph(box: Box, small: list[Box]) -> bool:
    """Returns whether a large box is really several lines of fine print that blurred together in a reduced copy."""
    outline = np.array(box, np.float32)
    inside = [each for each in small if cv2.pointPolygonTest(outline, np.mean(each, axis=0).tolist(), False) > 0]
    return (
        sum(each.area for each in inside if each.height < 0.6 * box.height and each.aspect >= _LONG_LINE) > box.area / 3
    )


def _erased(boxes: list[Box], probabilities: NDArray[np.float32], image: Image.Image) -> NDArray[np.float32]:
    erased = probabilities.copy()
    scale = np.divide(probabilities.shape[::-1], image.size)
    for box in boxes:
        cv2.fillConvexPoly(erased, (np.array(box) * scale).round().astype(np.int32), 0)
    return erased
