"""Runs the two networks in RapidOCR's wheel: one finds lines of writing, and the other recognises a line."""

import math
from importlib.resources import files
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode
from rapidocr.utils.process_img import get_rotate_crop_image

_DETECTOR_PIXELS = 416 * 416
_LINE_HEIGHT = 48


class Networks:
    def __init__(self, gpu: bool) -> None:
        cv2.setNumThreads(1)
        self._detector = _session("PP-OCRv6_det_small.onnx", gpu)
        self._recogniser = _session("PP-OCRv6_rec_small.onnx", gpu)
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        self._decode = CTCLabelDecode(self._recogniser.get_modelmeta().custom_metadata_map["character"].splitlines())

    def detect(self, image: Image.Image) -> list[NDArray[np.float32]]:
        scale = min(1.0, math.sqrt(_DETECTOR_PIXELS / (image.width * image.height)))
        width, height = (min(2048, max(32, round(side * scale / 32) * 32)) for side in image.size)
        boxes, _ = self._boxes(_run(self._detector, image.resize((width, height))), (image.height, image.width))
        return sorted(boxes, key=lambda box: box[0][1])

    def recognise(self, image: Image.Image, box: NDArray[np.float32]) -> tuple[str, float]:
        line = Image.fromarray(get_rotate_crop_image(np.asarray(image), box))
        width = min(2400, max(16, round(_LINE_HEIGHT * line.width / line.height)))
        [(text, confidence)], _ = self._decode(_run(self._recogniser, line.resize((width, _LINE_HEIGHT))))
        return text, confidence


def _session(model: str, gpu: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    cuda = gpu and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    providers = ["CUDAExecutionProvider"] * cuda + ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(str(files("rapidocr") / "models" / model), options, providers)


def _run(session: Any, image: Image.Image) -> Any:
    bgr = np.asarray(image, np.float32).transpose(2, 0, 1)[None, ::-1]
    return session.run(None, {"x": bgr / 127.5 - 1})[0]
