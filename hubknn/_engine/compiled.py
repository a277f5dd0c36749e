"""The one way in which hubknn compiles a kernel, and runs short ones side by side."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).resolve().parents[1]
_SOURCES = sorted([*_PACKAGE.glob("*.py"), *_PACKAGE.glob("_engine/*.py")])
SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use, and keep the machine code on disk where that is possible.

    Kernels release the GIL, so joblib's threads run them side by side. They never use `fastmath`,
    which would let the CPU choose the rounding.
    """
    # numba watches only a kernel's own file, although it builds in the functions and constants of
    # other files. It names the cached code after the function, so the name covers all the source.
    function.__qualname__ += f"_{SOURCE_HASH}"
    compiled = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compiled(function, cache=True)
    except RuntimeError:  # numba found no folder that it may write to
        return compiled(function)


# For kernels that create no array. They skip numba's counting of references to the arrays that are
# passed around, which otherwise takes a fifth of a local search.
lean_kernel = partial(kernel, _nrt=False)


@contextmanager
def threads(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Provide a `map` over so many threads, for jobs too short for joblib's polling."""
    if count == 1:
        yield map
    else:
        with ThreadPoolExecutor(count) as pool:
            yield pool.map
