"""glibc hands each large freed block back to the kernel, and the next layer then faults it in again, page by page."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_MEGABYTE = 2**20
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    if _glibc:
        for option, megabytes in ((_MMAP_THRESHOLD, 32), (_TOP_PAD, 64), (_TRIM_THRESHOLD, 256)):
            _glibc.mallopt(option, megabytes * _MEGABYTE)


def release_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
