"""glibc hands each large freed block back to the kernel, and the next layer then faults it in again, page by page."""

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
    """Now and then, so that a process that runs for weeks stays at what it uses and not at the most it ever did."""

    def release() -> None:
        while _glibc:
            _glibc.malloc_trim(0)
            time.sleep(_RELEASE_EVERY)

    threading.Thread(target=release, name="trim", daemon=True).start()
