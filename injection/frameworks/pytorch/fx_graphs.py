"""Finds the operation that a line of an FX graph's generated code carries out, or the piece that it calls."""

from __future__ import annotations

import re
from typing import Any

from .operations import Named, Operation, operation_of, operations_in


class FxGraph:
    def __init__(self, module: Any) -> None:
        nodes = {node.name: node for node in module.graph.nodes if node.op.startswith("call_")}
        self.operations: dict[int, Operation] = {}  # by line
        self.pieces: dict[int, Named] = {}
        for number, line in enumerate(vars(module).get("_code", "").split("\n"), 1):
            assigned = re.match(r"\s*(\w+)(?:: .*?)? = ", line)
            node = nodes.get(assigned[1]) if assigned else None
            if node is None:
                continue
            self.operations[number] = operation_of(node)
            piece = vars(module)["_modules"].get(node.target) if node.op == "call_module" else None
            if piece is not None and "_graph" in vars(piece):
                self.pieces[number] = operations_in(piece)

    def piece_at(self, line: int, names: list[str]) -> Named | None:
        """Equal pieces share one compiled wrapper, whose comments may have the names of any of them."""
        own = self.pieces.get(line)
        if own is None or all(name in own for name in names):
            return own
        for other in self.pieces.values():
            if len(other) == len(own) and all(name in other for name in names):
                return dict(zip(other, own.values()))
        return own
