"""Names nn.Modules by their place in a model, given their addresses. No module is kept alive."""

from __future__ import annotations

import gc
import itertools
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .versions import TRANSPARENT_MODULES, Losses

DEEPEST_MODEL = 64
MOST_SEARCHES = 64  # each reads every object of the program


class Layer:
    """A module at one place. One that is shared has several."""

    __slots__ = ("name", "kind", "parent", "children")

    def __init__(self, name: str, kind: str, parent: Layer | None) -> None:
        self.name = name
        self.kind = kind
        self.parent = parent
        self.children: dict[str, Layer] = {}

    def lineage(self) -> list[Layer]:
        """From the whole model down to this."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def moved_under(self, running: Layer) -> Layer:
        """Code that was compiled for one layer also runs for the others of its class."""
        lineage = self.lineage()
        same_class = [depth for depth, layer in enumerate(lineage) if layer.kind == running.kind]
        if running in lineage or not same_class:
            return self
        for layer in lineage[same_class[-1] + 1 :]:
            running = running.children.get(layer.name, running)
        return running


def common_layer(layers: Iterable[Layer | None]) -> Layer | None:
    levels = zip(*(layer.lineage() if layer else [] for layer in layers))
    shared = [level[0] for level in levels if len(set(level)) == 1]
    return shared[-1] if shared else None


def is_module(value: object) -> bool:
    return issubclass(type(value), sys.modules["torch.nn.modules.module"].Module)


def is_fx_graph(module: object) -> bool:
    return any(base.__name__ == "GraphModule" for base in type(module).__mro__)


def children_of(module: object) -> dict[str, Any]:
    children = list(vars(module).get("_modules", {}).items())
    return {name: child for name, child in children if child is not None}


def unwrapped(module: Any) -> Iterator[Any]:
    """The module, and then what it stands for."""
    while module is not None:
        yield module
        module = children_of(module).get(TRANSPARENT_MODULES.get(type(module).__name__, ""))


class Models:
    def __init__(self, live_object: Callable[[int], Any], losses: Losses) -> None:
        self.live_object = live_object
        self.losses = losses
        self.known: dict[int, tuple[weakref.ref[Any], list[Layer]]] = {}  # by address
        self.roots: dict[Layer, weakref.ref[Any]] = {}
        self.searches = 0

    def layer_of(self, calls: Iterable[int], layer: Layer | None) -> Layer | None:
        """`calls` are the addresses of modules that called each other, from the outermost, within `layer`."""
        for address in calls:
            places = self.places_of(address, layer)
            layer = next((one for one in places if layer in one.lineage()), places[0] if places else layer)
        return layer

    def places_if_known(self, module: object) -> list[Layer] | None:
        reference, places = self.known.get(id(module), (None, None))
        return places if reference and reference() is module else None

    def places_of(self, address: int, caller: Layer | None) -> list[Layer]:
        reference, places = self.known.get(address, (None, []))
        if reference and reference() is not None:
            return places
        module = self.live_object(address)
        if not is_module(module):
            return places  # it has died since the call
        *_, inner = unwrapped(module)
        if self.places_if_known(inner) is None and not is_fx_graph(inner):
            self.discover(inner, caller)
        self.known[address] = weakref.ref(module), self.places_if_known(inner) or []
        return self.known[address][1]

    def discover(self, module: Any, caller: Layer | None) -> None:
        has_parts = children_of(module) or vars(module).get("_parameters") or vars(module).get("_buffers")
        if caller is not None:
            # An activation that is made on the spot belongs to its caller.
            if not has_parts:
                return
            self.index_again(caller.lineage()[0])
            if self.places_if_known(module):
                return
        for _ in range(DEEPEST_MODEL if caller is None and has_parts else 0):
            parent = self.parent_of(module)
            if parent is None:
                break
            module = parent
        *_, module = unwrapped(module)
        if places := self.places_if_known(module):
            self.index_again(places[0].lineage()[0])
            return
        kind = type(module).__name__
        number = 1 + sum(root.kind == kind for root in self.roots)
        root = Layer(kind if number == 1 else f"{kind}#{number}", kind, None)
        self.roots[root] = weakref.ref(module)
        self.index(root, module, ())

    def index_again(self, root: Layer) -> None:
        if (model := self.roots[root]()) is not None:
            self.index(root, model, ())

    def index(self, layer: Layer, wrapped: Any, above: tuple[int, ...]) -> None:
        for module in unwrapped(wrapped):
            places = self.places_if_known(module) or []
            self.known[id(module)] = weakref.ref(module), places if layer in places else [*places, layer]
        for name, child in children_of(module).items():
            if id(child) in above or len(above) == DEEPEST_MODEL:
                continue
            *_, inner = unwrapped(child)
            if name not in layer.children or layer.children[name].kind != type(inner).__name__:
                layer.children[name] = Layer(name, type(inner).__name__, layer)
            self.index(layer.children[name], child, (*above, id(wrapped)))

    def referrers(self, kind: type, targets: list[Any]) -> list[Any]:
        """Filters within one call of C: another thread must not find its unfinished tuple held by us."""
        self.searches += bool(targets)
        if self.searches > MOST_SEARCHES:
            self.losses.tell(
                "some modules are shown by class name instead of by path",
                "too many modules are called from outside a model",
            )
        if not targets or self.searches > MOST_SEARCHES:
            return []
        found = itertools.chain.from_iterable(itertools.starmap(gc.get_referrers, [targets]))
        return list(filter(type(kind).__instancecheck__.__get__(kind), found))

    def parent_of(self, module: object) -> Any:
        """For a layer that a plain function calls. A child is in a dict in its parent's __dict__."""
        tables = [
            table
            for table in self.referrers(dict, [module])
            if all(value is None or is_module(value) for value in list(dict.values(table)))
        ]
        if not tables:
            return None
        attributes = [table for table in self.referrers(dict, tables) if "_parameters" in table]
        parents = self.referrers(sys.modules["torch.nn.modules.module"].Module, tables + attributes)
        return next((one for one in parents if id(module) in map(id, children_of(one).values())), None)
