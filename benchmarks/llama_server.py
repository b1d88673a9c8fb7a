"""Serves a small vision-language model with llama.cpp, on a free loopback port."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import psutil
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def serving(prefix: Path, threads: int) -> Iterator[Server]:
    """`prefix` has llama.cpp's programs in bin/, and its converter in source/."""
    model, projector = _converted(prefix, "model.gguf"), _converted(prefix, "mmproj.gguf", "--mmproj")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, flags = f"http://127.0.0.1:{port}/v1", f"--host 127.0.0.1 --port {port} --threads {threads} --ctx-size 4096"
    # conda-forge builds llama.cpp's own kernels without AVX, so the large products are given to MKL instead.
    flags += " --parallel 1 --cache-ram 0 --flash-attn off"
    environment = os.environ | {"MTMD_BACKEND_DEVICE": "BLAS", "OMP_THREAD_LIMIT": str(threads)}
    command = [prefix / "bin/llama-server", "--model", model, "--mmproj", projector, *flags.split()]
    with (
        (prefix / "server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            while not _is_ready(url):
                if process.poll() is not None:
                    sys.exit(f"llama-server has ended. See {log.name}.")
                time.sleep(1)
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.kill()


def _is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/models", trust_env=False).is_success
    return False


def _converted(prefix: Path, name: str, *flags: str) -> Path:
    """Converts the publisher's weights to 8-bit GGUF, unless that has been done."""
    if not (target := prefix / name).exists():
        with TemporaryDirectory(dir=prefix) as folder:
            for file in Path(snapshot_download(MODEL, ignore_patterns="onnx/*")).iterdir():
                Path(folder, file.name).symlink_to(file)
            _turn_off_tiling(Path(folder, "preprocessor_config.json"))
            converter, written = prefix / "source/convert_hf_to_gguf.py", Path(folder, name)
            command = [sys.executable, converter, folder, "--outtype", "q8_0", "--outfile", written, *flags]
            subprocess.run(command, check=True)
            written.rename(target)
    return target


def _turn_off_tiling(link: Path) -> None:
    """Makes the model see a picture as one tile of 512 pixels. By default it takes up to 17."""
    config = json.loads(link.read_text()) | {"size": {"longest_edge": 0}}
    link.unlink()
    link.write_text(json.dumps(config))
