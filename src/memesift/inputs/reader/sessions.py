"""Runs the networks in RapidOCR's wheel with ONNX Runtime.

RapidOCR's own pipeline is not used, because it cannot bound its work, and it pads a line to its neighbours' length.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

_CUDA = "CUDAExecutionProvider"


class Session:
    """One network. Several threads may run it at once, and each run uses only its caller's thread."""

    def __init__(self, model: str, gpu: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every size of input.
        _share_one_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        providers: list[str | tuple[str, dict[str, str]]] = ["CPUExecutionProvider"]
        if gpu and _CUDA in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()  # This finds the CUDA libraries that pip installed for PyTorch.
            # By default cuDNN times every algorithm for each new size of input, and nearly every line has a new size.
            providers.insert(0, (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}))
        self._session = onnxruntime.InferenceSession(str(files("rapidocr") / "models" / model), options, providers)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, image: Image.Image) -> NDArray[np.float32]:
        bgr = np.asarray(image, np.float32).transpose(2, 0, 1)[None, ::-1]  # (1, 3, height, width)
        output: NDArray[np.float32] = self._session.run(None, {"x": bgr / 127.5 - 1})[0]
        return output


@cache
def _share_one_arena() -> None:
    """Makes the networks reuse each other's working memory, where each would otherwise keep its own."""
    cpu = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(cpu, onnxruntime.OrtArenaCfg({}))
