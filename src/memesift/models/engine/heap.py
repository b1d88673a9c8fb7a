"""Tunes glibc's allocator, which by default unmaps each large freed block and makes the next layer fault it in."""

import ctypes
import platform
import threading
import time

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_RELEASE_EVERY = 10  # seconds
_MEGABYTE = 2**20
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    if _glibc:
        for option, megabytes in ((_MMAP_THRESHOLD, 32), (_TOP_PAD, 32), (_TRIM_THRESHOLD, 64)):
            _glibc.mallopt(option, megabytes * _MEGABYTE)


def keep_releasing_freed_memory() -> None:
    """Starts a thread that returns freed memory to the kernel, so that a long-running process shrinks after a peak."""

    def release() -> None:
        while _glibc:
            _glibc.malloc_trim(0)
            time.sleep(_RELEASE_EVERY)

    threading.Thread(target=release, name="trim", daemon=True).start()
