"""Keeping the C library from handing a batch's memory back to the system after every gradient step."""

import numpy as np

_BLOCK_BYTES = 30 << 20  # just under the 32 MiB up to which glibc adapts


def keep_freed_memory() -> None:
    """Make glibc reuse the memory of large temporary arrays. Elsewhere this does nothing.

    glibc gives a freed block of over 128 KiB back to the system, so each minibatch would have its
    activations paged in anew. That limit rises to the size of the largest block freed so far
    (`M_MMAP_THRESHOLD` in `man mallopt`), so it is enough to allocate one large block and drop it.
    """
    np.empty(_BLOCK_BYTES, np.uint8)
