"""What depends on PyTorch's version. Each part tests for the feature that it needs, not for a version."""

from __future__ import annotations

import sys
from collections.abc import Callable

OLDEST_KNOWN, NEWEST_KNOWN = "2.7", "2.14"

# The methods that are wrapped, as module, class and method.
DYNAMO_GRAPH = "torch._dynamo.output_graph", "OutputGraph", "call_user_compiler"
INDUCTOR_COMPILED = "torch._inductor.output_code", "CompiledFxGraph", "__init__"
INDUCTOR_LOADED = "torch._inductor.output_code", "CompiledFxGraph", "post_compile"

# The function that is given the graph for Inductor, and its name for it.
AOT_ENTRY = "aot_module_simplified", "mod"

# What a cache entry holds. 2.7 lacks the post-grad graph, and its comments name no backward operation.
WRAPPER_SOURCE, WRAPPER_KEY, LINE_MAP = "source_code", "cache_key", "cache_linemap"
POST_GRAD_GRAPH = "inductor_post_grad_graph_str"

# The loggers that are told why graphs are skipped: in 2.7, and in 2.11 and later.
SKIP_LOGGERS = "torch._inductor.cudagraph_utils.__perf_hints", "torch._inductor.cudagraph_utils.__cudagraphs"

# Modules that only wrap another, and their name for it.
TRANSPARENT_MODULES = {
    "OptimizedModule": "_orig_mod",
    "DataParallel": "module",
    "DistributedDataParallel": "module",
    "FullyShardedDataParallel": "_fsdp_wrapped_module",
    "CheckpointWrapper": "_checkpoint_wrapped_module",
}


class Losses:
    """Tells the user once of each thing that does not work."""

    def __init__(self, warn: Callable[[bytes], None]) -> None:
        self.warn = warn
        self.told: set[str] = set()

    def tell(self, what: str, why: object) -> None:
        if what in self.told:
            return
        self.told.add(what)
        version = getattr(sys.modules.get("torch"), "__version__", "?")
        known = (
            f"cupti-trace supports PyTorch {OLDEST_KNOWN} to {NEWEST_KNOWN}, and the program uses {version}"
        )
        self.warn(f"{what} ({why}); {known}".encode(errors="replace"))
