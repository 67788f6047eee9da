"""Answers the library's questions. Each is a list of texts, all ended by a zero byte.

question:  id, the id of the forward operation's question or 0, and for each frame from the innermost its
           file, function, line, and the address of its module or 0
answer:    id, layer, depth, function, backward, needs recompiling, and a counted list of operations
layer:     a counted list of names and classes, from the whole model down
operation: layer, and a counted list of frames: file, function, line, qualified name

recording/model_records.h says what these mean.
"""

from __future__ import annotations

import atexit
import gc
import itertools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .compilations import NO_COMPILED_LINES, Compilations
from .fx_graphs import FxGraph
from .modules import Layer, Models, common_layer, is_fx_graph, is_module
from .operations import Operation, SourceFrame
from .skips import Skips
from .versions import Losses

WRAPPER_FILE = re.compile(r".*/c[a-z0-9]{51}\.py")
BUILDING = {"__init__", "reset_parameters", "_apply", "apply", "_load_from_state_dict"}
MOST_OPERATIONS = 64
# As the garbage collector's threshold: more than an answer allocates, and harmless to a program that reads it
# meanwhile and sets it again later.
SELDOM = 50_021


class RunningFrame(NamedTuple):
    file: str
    function: str
    line: int
    module: int


class Compiled(NamedTuple):
    depth: int = 0
    operations: list[list[Operation]] = []  # for each, those that it may be
    function: str = ""
    is_backward: bool = False
    is_cached: bool = False


def layer_fields(layer: Layer | None) -> list[object]:
    lineage = layer.lineage() if layer else []
    return [len(lineage), *(text for one in lineage for text in (one.name, one.kind))]


def shared_frames(candidates: list[Operation]) -> tuple[SourceFrame, ...]:
    """The innermost frames, as far as they agree."""
    shared = []
    for level in zip(*(one.frames() for one in candidates)):
        if len(set(level)) > 1:
            break
        shared.append(level[0])
    return tuple(shared)


class Answers:
    def __init__(self, live_object: Callable[[int], Any], losses: Losses, skips: Skips) -> None:
        self.live_object = live_object
        self.losses = losses
        self.models = Models(live_object, losses)
        self.compilations = Compilations(losses, skips)
        self.fx_graphs: dict[str, FxGraph] = {}  # by the name of their code
        self.layers: dict[str, Layer | None] = {}  # by question
        self.qualified_names: dict[SourceFrame, str] = {}
        self.threshold = gc.get_threshold()[0]  # the program's own

    def __call__(self, question: bytes) -> bytes:
        # A collection on this thread could destroy a CUDA graph in the middle of another thread's capture.
        self.put_off_collections()
        try:
            fields = self.answer(question.decode(errors="surrogateescape").split("\0")[:-1])
            return "".join(str(field).replace("\0", "") + "\0" for field in fields).encode(errors="replace")
        except Exception as error:
            self.losses.tell("some kernels have no module name or torch.compile source line", repr(error))
            return b""
        finally:
            self.allow_collections()

    def put_off_collections(self) -> None:
        threshold = gc.get_threshold()[0]
        if 0 < threshold < SELDOM:
            self.threshold = threshold
            gc.set_threshold(SELDOM)

    def allow_collections(self) -> None:
        if gc.get_threshold()[0] == SELDOM:
            gc.set_threshold(self.threshold)

    def answer(self, fields: list[str]) -> list[object]:
        key, forward, *rest = fields
        frames = [
            RunningFrame(rest[at], rest[at + 1], int(rest[at + 2]), int(rest[at + 3]))
            for at in range(0, len(rest), 4)
        ]
        compiled = self.compiled_code_in(frames)
        # A module that is being built has no place in its model yet.
        built = itertools.takewhile(lambda frame: not (frame.module and frame.function in BUILDING), frames)
        calls = [frame.module for frame in built if frame.module][::-1]
        running = self.layers[key] = self.models.layer_of(calls, self.layers.get(forward))
        operations: dict[tuple[Layer | None, tuple[SourceFrame, ...]], None] = {}
        is_exact = bool(compiled.operations)
        for candidates in compiled.operations:
            layers = {self.layer_of(one, running) for one in candidates}
            is_exact = is_exact and (bool(operations) or len(layers) == 1)
            operations[common_layer(layers), shared_frames(candidates)] = None
        answer = [key, *layer_fields(running), compiled.depth, compiled.function, int(compiled.is_backward)]
        answer += [int(compiled.is_cached and not is_exact), min(len(operations), MOST_OPERATIONS)]
        for layer, source in list(operations)[:MOST_OPERATIONS]:
            answer += [*layer_fields(layer), len(source)]
            for frame in source:
                if frame not in self.qualified_names:
                    self.qualified_names[frame] = frame.qualified_name()
                answer += [frame.file, frame.function, frame.line, self.qualified_names[frame]]
        return answer

    def layer_of(self, operation: Operation, running: Layer | None) -> Layer | None:
        layer = self.models.layer_of(operation.modules, running)
        return layer.moved_under(running) if layer and running else layer

    def fx_graph_of(self, frame: RunningFrame) -> FxGraph | None:
        if not frame.file.startswith("<eval_with_key>"):
            return None
        if frame.file not in self.fx_graphs:
            module = self.live_object(frame.module)
            if not is_module(module) or not is_fx_graph(module):
                return None
            self.fx_graphs[frame.file] = FxGraph(module)
        return self.fx_graphs[frame.file]

    def compiled_code_in(self, frames: list[RunningFrame]) -> Compiled:
        for depth, frame in enumerate(frames):
            graph = self.fx_graph_of(frame)
            if graph and (operation := graph.operations.get(frame.line)) and operation.trace:
                return Compiled(depth, [[operation]])
            if WRAPPER_FILE.fullmatch(frame.file) and frame.function.startswith(("call", "partition_")):
                return self.wrapper_code_in(frames, depth)
        return Compiled()

    def wrapper_code_in(self, frames: list[RunningFrame], depth: int) -> Compiled:
        file, _, line, _ = frames[depth]
        found = self.compilations.find(file, [frame.module for frame in frames[depth:]])
        if found is None:
            self.losses.tell(NO_COMPILED_LINES, "cupti-trace did not see them being compiled")
            return Compiled()
        compilation, wrapper = found
        pieces = (
            graph.piece_at(frame.line, wrapper.names_at(line))
            for frame in frames[depth:]
            if (graph := self.fx_graph_of(frame))
        )
        operations = wrapper.operations_at(line, next(filter(None, pieces), None))
        function = compilation.function_name() if compilation else ""
        return Compiled(depth, operations, function, wrapper.is_backward, wrapper.is_cached)


def start(
    live_object: Callable[[int], Any],
    warn: Callable[[bytes], None],
    finish: Callable[[None], None],
    want_graphs: Callable[[bytes], None],
    note_collection: Callable[[Any, dict[str, int]], None],
) -> Answers:
    atexit.register(finish, None)
    gc.callbacks.append(note_collection)
    answers = Answers(live_object, Losses(warn), Skips(want_graphs))
    os.register_at_fork(after_in_child=answers.allow_collections)
    answers.compilations.watch()
    return answers
