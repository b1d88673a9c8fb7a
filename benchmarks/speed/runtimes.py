"""The stock runtimes that memesift is compared with, each in fp32 and in its own kinds of int8."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Both runtimes report their use when they are imported. Without that module, OpenVINO and NNCF send nothing.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None

Inputs = dict[str, np.ndarray]
Session = Callable[[Inputs], np.ndarray]


class Export(NamedTuple):
    """A network as an ONNX file, with what its converters need to know."""

    path: Path
    heads: int
    width: int
    calibration: Sequence[Inputs]


class Runtime(NamedTuple):
    title: str
    convert: Callable[[Export, Path], None]
    """It writes the converted network into the folder."""
    open: Callable[[Path, int], Session]
    """It takes that folder, and a number of threads."""


def _fused(export: Export) -> object:
    """Returns the network after ONNX Runtime's fusions of attention, norms and GELU."""
    import onnx
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_by_fusion

    kind = "bert" if export.path.stem == "hate" else "clip"
    options = FusionOptions(kind)
    options.enable_shape_inference = False  # it fails on SigLIP's picture tower, and then no attention is fused
    fused = optimize_by_fusion(onnx.load(export.path), kind, export.heads, export.width, options)
    print(f"Attention is fused in {len(fused.get_nodes_by_op_type('Attention'))} layers of {export.path.name}.")
    fused.model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return fused.model


def _onnx_fp32(export: Export, folder: Path) -> None:
    import onnx

    onnx.save(_fused(export), folder / "network.onnx")


def _onnx_dynamic(export: Export, folder: Path) -> None:
    """Weights take 7 bits without VNNI, as ONNX Runtime's manual advises, because 8 would saturate."""
    import onnx
    import torch
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        _fused(export),
        folder / "network.onnx",
        ["MatMul", "Attention"],
        per_channel=True,
        reduce_range=not torch.cpu._is_vnni_supported(),
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _onnx_blocks(export: Export, folder: Path) -> None:
    """The network is not fused first, because the weights inside a fused attention would stay in fp32."""
    from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer

    options = {"bits": 8, "block_size": 128, "is_symmetric": True, "accuracy_level": 4}  # level 4 multiplies in int8
    quantiser = MatMulNBitsQuantizer(str(export.path), **options, algo_config=DefaultWeightOnlyQuantConfig(**options))
    quantiser.process()
    quantiser.model.save_model_to_file(str(folder / "network.onnx"))


def _open_onnx(folder: Path, threads: int) -> Session:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or an idle session slows the next
    session = onnxruntime.InferenceSession(folder / "network.onnx", options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, {name: inputs[name] for name in names})[0]


def _openvino(quantise: Callable[[object, Sequence[Inputs]], object]) -> Callable[[Export, Path], None]:
    def convert(export: Export, folder: Path) -> None:
        import openvino

        network = quantise(openvino.convert_model(export.path), export.calibration)
        openvino.save_model(network, folder / "network.xml", compress_to_fp16=False)

    return convert


def _smooth_quant(network: object, calibration: Sequence[Inputs]) -> object:
    import nncf

    inputs = nncf.Dataset(calibration, partial(_inputs_for, network))
    return nncf.quantize(network, inputs, subset_size=len(calibration), model_type=nncf.ModelType.TRANSFORMER)


def _int8_weights(network: object, _: Sequence[Inputs]) -> object:
    """OpenVINO then quantises the inputs as it runs, in groups of channels."""
    import nncf

    return nncf.compress_weights(network, mode=nncf.CompressWeightsMode.INT8_ASYM)


def _open_openvino(folder: Path, threads: int) -> Session:
    import openvino

    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    compiled = openvino.Core().compile_model(folder / "network.xml", "CPU", options)
    return lambda inputs: compiled(_inputs_for(compiled, inputs))[0]


def _inputs_for(network: object, inputs: Inputs) -> Inputs:
    """Leaves out an input that the network turned out not to need. OpenVINO gives one input several names."""
    return {name: inputs[name] for port in network.inputs for name in port.names & inputs.keys()}


RUNTIMES = {
    "onnx-fp32": Runtime("ONNX Runtime, fp32", _onnx_fp32, _open_onnx),
    "onnx-int8": Runtime("ONNX Runtime, dynamic int8", _onnx_dynamic, _open_onnx),
    "onnx-int8-blocks": Runtime("ONNX Runtime, 8-bit MatMulNBits", _onnx_blocks, _open_onnx),
    "openvino-fp32": Runtime("OpenVINO, fp32", _openvino(lambda network, _: network), _open_openvino),
    "openvino-int8": Runtime("OpenVINO, int8 with SmoothQuant", _openvino(_smooth_quant), _open_openvino),
    "openvino-int8-weights": Runtime("OpenVINO, int8 weights", _openvino(_int8_weights), _open_openvino),
}
