"""Notes what torch.compile traces and loads, by wrapping three of its methods. They do as they did."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from .inductor import Wrapper
from .operations import RESUMED, Named, operation_of, operations_in
from .skips import Skips
from .versions import AOT_ENTRY, DYNAMO_GRAPH, INDUCTOR_COMPILED, INDUCTOR_LOADED, WRAPPER_KEY, Losses

NO_COMPILED_LINES = "kernels from torch.compile have no source lines or module names"
DECORATORS = {"wrapper", "wrapped", "inner", "decorate_context", "__call__"}


class Compilation(NamedTuple):
    code_name: str  # of the function whose frame Dynamo replaced
    operations: Named

    def function_name(self) -> str:
        first = next(iter(self.operations.values()), None)
        frames = [one for one in first[0].frames() if one.function not in DECORATORS] if first else []
        resumed = RESUMED.fullmatch(self.code_name)
        name = frames[-1].qualified_name() if frames else self.code_name
        return f"{name} from line {resumed[2]}" if resumed else name


class Load(NamedTuple):
    compilation: Compilation | None
    wrapper: Wrapper


def graph_being_compiled() -> Named | None:
    """A backend may hand on pieces of Dynamo's graph, whose nodes have other names."""
    function, argument = AOT_ENTRY
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != function:
        frame = frame.f_back
    return operations_in(frame.f_locals[argument]) if frame else None


def compile_id() -> str:
    """Backward is compiled later, on another thread, but under the id of its forward."""
    return str(sys.modules["torch._guards"].CompileContext.current_compile_id())


def graph_among(*arguments: Any, **named: Any) -> Any:
    graph_module = sys.modules["torch.fx.graph_module"].GraphModule
    return next(one for one in (*arguments, *named.values()) if isinstance(one, graph_module))


class PrivateCache:
    is_wanted = False
    folder = ""

    @classmethod
    def enter(cls) -> None:
        if not cls.is_wanted or cls.folder:
            return
        cls.folder, owner = tempfile.mkdtemp(prefix="cupti-trace-torchinductor_"), os.getpid()
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cls.folder
        atexit.register(cls.remove, owner)

    @classmethod
    def remove(cls, owner: int) -> None:
        if os.getpid() == owner:
            shutil.rmtree(cls.folder, ignore_errors=True)


def use_private_cache() -> None:
    PrivateCache.is_wanted = True


class Compilations:
    def __init__(self, losses: Losses, skips: Skips) -> None:
        self.losses = losses
        self.skips = skips
        self.by_id: dict[str, Compilation] = {}
        self.post_grad: dict[int, Named] = {}  # by the compiled graph's address, until it is loaded
        self.loads: dict[str, dict[int, Load]] = {}  # by the stem of their file, and that address
        self.waiting: dict[tuple[str, str, str], Callable[..., None]] = {
            DYNAMO_GRAPH: self.note_traced,
            INDUCTOR_COMPILED: self.note_compiled,
            INDUCTOR_LOADED: self.note_loaded,
        }

    def watch(self) -> None:
        self.skips.watch()
        self.wrap_what_is_imported()
        if self.waiting:
            sys.meta_path.insert(0, self)

    def find_spec(self, *_: Any, **__: Any) -> None:
        """Finds nothing. The compiler is imported bit by bit, and each import is a chance to wrap more."""
        self.wrap_what_is_imported()

    def wrap_what_is_imported(self) -> None:
        for place in list(self.waiting):
            module, class_name, method = place
            owner = getattr(sys.modules.get(module), class_name, None)
            if isinstance(owner, type) and hasattr(owner, method) and (note := self.waiting.pop(place, None)):
                setattr(owner, method, self.noting_first(note, getattr(owner, method)))

    def noting_first(self, note: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def noted_by_cupti_trace(*arguments: Any, **named: Any) -> Any:
            try:
                note(*arguments, **named)
            except Exception as error:
                self.losses.tell(NO_COMPILED_LINES, repr(error))
            return original(*arguments, **named)

        return noted_by_cupti_trace

    def note_traced(self, output_graph: Any, *arguments: Any, **named: Any) -> None:
        PrivateCache.enter()
        operations = operations_in(graph_among(*arguments, **named))
        self.by_id[compile_id()] = Compilation(output_graph.root_tx.f_code.co_name, operations)

    def note_compiled(self, compiled: Any, *arguments: Any, **named: Any) -> None:
        self.post_grad[id(compiled)] = {
            node.name: [operation_of(node)]
            for node in graph_among(*arguments, **named).graph.nodes
            if "from_node" not in node.meta and node.meta.get("stack_trace")
        }

    def note_loaded(self, compiled: Any, *_: Any, **__: Any) -> None:
        if compiled.fx_kwargs.get("cudagraphs") and "cuda" in compiled.device_types:
            self.skips.tell("")
        compilation = self.by_id.get(compile_id())
        forward = graph_being_compiled()
        if forward is None:
            forward = compilation.operations if compilation and compiled.fx_kwargs.get("is_backward") else {}
        wrapper = Wrapper(compiled, forward, self.post_grad.pop(id(compiled), None))
        self.loads.setdefault(getattr(compiled, WRAPPER_KEY), {})[id(compiled)] = Load(compilation, wrapper)

    def find(self, file: str, callers: list[int]) -> Load | None:
        """Graphs that compile to the same code share a file."""
        loads = self.loads.get(os.path.splitext(os.path.basename(file))[0], {})
        only = next(iter(loads.values())) if len(loads) == 1 else None
        return next((loads[address] for address in callers if address in loads), only)
