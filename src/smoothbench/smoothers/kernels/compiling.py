"""How kernels are compiled and cached.

A `kernel` is called from Python, and is built from `inline` pieces. The first use of a smoother
is nearly all compilation, so a kernel should keep to loops, `np.empty` and scalar functions:
each array method or array expression in it takes from 0.1 to 1 s more.
"""

import gc
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba import types
from numba.core import config, event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

P = ParamSpec("P")
R = TypeVar("R")

_SMOOTHERS = "smoothbench.smoothers."
_IMPORT = re.compile(r"^from (smoothbench\.(?:smoothers\.[\w.]+|selection)) import", re.MULTILINE)

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    # Fusing a multiply and an add is the only liberty: the rest of fastmath would reorder sums.
    "fastmath": {"contract"},
    "nogil": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first call, and keep the machine code on disk where there is a place for it."""
    # The name picks the cache file. numba would miss an edit to a callee in another file, and
    # racing processes can mix up variants of one closure that share a file.
    sizes = [str(cell.cell_contents) for cell in function.__closure__ or ()]
    digest = _callee_digest(function.__module__)
    function.__qualname__ = "_".join([function.__name__, *sizes, digest])
    with _compiling():
        try:
            compiled = numba.jit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # neither the install nor the home folder can be written to
            compiled = numba.jit(**_OPTIONS)(function)
    return cast(Callable[P, R], compiled)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A piece of a kernel. Inlined, so that its loops unroll where the caller fixes their size.

    Callers give every argument. Called from Python, it is the plain function that it seems.
    """

    @cache
    def compiled(*kinds: Any) -> Any:
        flags, target = Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, _OPTIONS)
        flags.forceinline = flags.no_compile = flags.no_cpython_wrapper = True
        library = _PieceLibrary(target.codegen(), function.__name__)
        return compile_extra(
            target.typing_context, target, function, kinds, None, flags, {}, library
        )

    @wraps(function)
    def signature(*kinds: Any) -> Any:
        return compiled(*kinds).signature

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        piece = compiled(*signature.args)
        context.add_linking_libs([piece.library])
        return context.call_internal(builder, piece.fndesc, signature, args)

    type_callable(function)(lambda _context: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


class _PieceLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only ever pasted into a kernel, and is optimised and assembled there.

    `numba.njit` would do both for each piece as well, which doubles the time to compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _callee_digest(module_name: str) -> str:
    """A hash of the module's file and of all the smoothers' files that it takes names from."""
    seen, waiting = {}, {module_name}
    while waiting:
        name = waiting.pop()
        seen[name] = _source(str(sys.modules[name].__file__))
        waiting |= set(_IMPORT.findall(seen[name].decode())) - set(seen)
    return hashlib.sha256(b"".join(seen[name] for name in sorted(seen))).hexdigest()[:10]


@cache
def _source(path: str) -> bytes:
    """As it was at import: a kernel compiled after an edit must not take the new file's name."""
    return Path(path).read_bytes()


@contextmanager
def _compiling() -> Iterator[None]:
    """Compile even under NUMBA_DISABLE_JIT, and without pauses to collect garbage.

    People set that variable to step through their own code. SIMD kernels have no interpreted form.
    """
    with global_compiler_lock:
        disabled, collecting = config.DISABLE_JIT, gc.isenabled()
        config.DISABLE_JIT = False
        gc.disable()
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled
            if collecting:
                gc.enable()


class _CacheMiss(event.Listener):  # type: ignore[misc]
    """Sets the scene for compiling one of our kernels, and explains the wait once."""

    def __init__(self) -> None:
        self._explained = False
        self._scenes: list[ExitStack] = []  # a kernel may call another

    def on_start(self, compilation: Any) -> None:
        if self._is_ours(compilation):
            if not self._explained:
                self._explained = True
                print("smoothbench: compiling kernels for their first use ...", file=sys.stderr)
            self._scenes.append(ExitStack())
            self._scenes[-1].enter_context(_compiling())

    def on_end(self, compilation: Any) -> None:
        if self._is_ours(compilation):
            self._scenes.pop().close()

    @staticmethod
    def _is_ours(compilation: Any) -> bool:
        return str(compilation.data["dispatcher"].py_func.__module__).startswith(_SMOOTHERS)


event.register("numba:compile", _CacheMiss())
