# docker build --tag memesift .                          for a CPU
# docker build --tag memesift:cuda --target cuda .       or --target detectron2; see docs/containers.md
#
# Debian's archive drops old versions, and pyproject.toml bounds Python's, so neither is pinned here.
# hadolint global ignore=DL3008,DL3013

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/memesift/bin:$PATH


FROM base AS compiler
# pdqhash compiles when it is installed.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*
ARG EXTRAS=postgres,s3
# The same bound as in pyproject.toml. Otherwise pip would replace a newer PyTorch with PyPI's CUDA build.
ENV TORCH="torch>=2.10,<2.15"


FROM scratch AS source
COPY pyproject.toml README.md LICENSE /src/
COPY src /src/src
COPY packages/memesift-client/src /src/packages/memesift-client/src
COPY model_store/starter /src/model_store/starter


FROM compiler AS build-cpu
RUN python -m venv /opt/memesift \
    && /opt/memesift/bin/pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu "$TORCH" torchvision
COPY --from=source /src /src
RUN pip install --no-cache-dir "/src[$EXTRAS]"


FROM compiler AS build-cuda
# PyPI's PyTorch brings its own CUDA libraries, and the container's runtime brings the driver.
RUN python -m venv /opt/memesift \
    && /opt/memesift/bin/pip install --no-cache-dir "$TORCH" torchvision
COPY --from=source /src /src
# ONNX Runtime's two builds share a folder, so the CPU build is removed first. The other uses PyTorch's CUDA libraries.
RUN pip install --no-cache-dir "/src[$EXTRAS]" \
    && pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir onnxruntime-gpu


FROM compiler AS build-detectron2
COPY --from=mambaorg/micromamba:2.9.0 /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --prefix /opt/memesift --override-channels --channel conda-forge \
    "detectron2=0.6=cpu_py312*" pip
COPY --from=source /src /src
RUN pip install --no-cache-dir "/src[$EXTRAS]"


FROM base AS runtime
# tini passes signals on, and reaps the workers that an ended TorchServe leaves. Java comes through pip.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 memesift \
    && useradd --uid 10001 --gid 10001 --create-home memesift \
    && install --directory --owner memesift --group memesift --mode 700 /data \
    && install --directory --owner memesift --group memesift --mode 755 /keys
COPY serving/healthcheck.py /opt/
# By number, as Kubernetes cannot tell that a name is not root's.
USER 10001:10001
ENV MEMESIFT_HOME=/data MEMESIFT_HOST=0.0.0.0 HF_HOME=/data/hub TORCH_HOME=/data/torch
WORKDIR /home/memesift
VOLUME /data
EXPOSE 8000 50051
# The first start downloads the encoders.
HEALTHCHECK --interval=15s --timeout=10s --start-period=20m CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["tini", "--", "memesift"]
CMD ["serve"]


FROM runtime AS detectron2
COPY --from=build-detectron2 /opt/memesift /opt/memesift


FROM runtime AS cuda
# GKE mounts the driver and nvidia-smi under /usr/local/nvidia, and leaves it to the image to look there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PATH=$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64
COPY --from=build-cuda /opt/memesift /opt/memesift


# The last is the default.
FROM runtime AS cpu
COPY --from=build-cpu /opt/memesift /opt/memesift
