#include "analysis/advice/remedies.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/frameworks.h"

namespace ctrace {
namespace {

class PythonFiles {
 public:
  explicit PythonFiles(const Process& process) : process_(process) {
    for (const auto& [id, stack] : process.source.stacks.python) {
      for (const record::PythonFrame& frame : stack) files_.insert(frame.file);
    }
  }
  [[nodiscard]] bool has(std::string_view part) const {
    return std::ranges::any_of(files_,
                               [&](StringId file) { return contains(process_.strings.raw(file), part); });
  }

 private:
  const Process& process_;
  std::unordered_set<StringId> files_;
};

Remedies pytorch_remedies(const Process& process, const PythonFiles& files) {
  Remedies remedies;
  remedies.capture =
      "wrap this code in torch.compile(mode=\"reduce-overhead\"), or capture it with torch.cuda.graph() and "
      "replay "
      "it; "
      "a replay needs its inputs in the same tensors, and does not run the Python code again";
  remedies.copies =
      "have the operation that produces the input write into the graph's own input tensor (out=, or in "
      "place)";
  remedies.wait =
      "keep the value on the GPU, or read it a step later: copy it to a pinned tensor with "
      "non_blocking=True, "
      "and wait for a torch.cuda.Event when it is needed";
  remedies.small_grid =
      "give the operation more rows at once (a larger batch, or several calls joined), split a long "
      "reduction into two, "
      "or run independent work on a second stream in the capture";
  remedies.pools =
      "create one pool with torch.cuda.graph_pool_handle(), and pass it to each torch.cuda.graph(graph, "
      "pool=pool)";
  if (std::ranges::any_of(process.built.graphs,
                          [](const auto& graph) { return graph.second.is_torch_compiles; })) {
    remedies.capture =
        "move this code into the function that has torch.compile(mode=\"reduce-overhead\"); if it is there "
        "already, "
        "TORCH_LOGS=perf_hints says why it is skipped";
    remedies.join =
        "put the graphs' functions and the work between them into one compiled function; if they are in one "
        "already, TORCH_LOGS=graph_breaks,perf_hints says what splits the graph";
    remedies.tiny = remedies.join;
    remedies.copies =
        "keep the input in one tensor, and call torch._dynamo.mark_static_address() on it before the first "
        "call";
  } else if (files.has("/transformers/generation/")) {
    remedies.capture =
        "pass cache_implementation=\"static\" to generate(), which then compiles and captures the decode "
        "step";
  }
  if (files.has("/vllm/")) {
    remedies.capture = "start vLLM without enforce_eager";
    remedies.sizes = "cudagraph_capture_sizes in vLLM's compilation_config";
    remedies.join =
        "set cudagraph_mode to FULL_AND_PIECEWISE in vLLM's compilation_config, if the attention backend "
        "allows it";
    remedies.wait = "start vLLM with --async-scheduling";
  } else if (files.has("/sglang/")) {
    remedies.capture = "start SGLang without --disable-cuda-graph";
    remedies.sizes = "SGLang's --cuda-graph-bs";
  }
  return remedies;
}

Remedies jax_remedies() {
  Remedies remedies;
  remedies.capture =
      "put this code in one jax.jit function; XLA builds a graph for 5 operations or more, or for fewer with "
      "XLA_FLAGS=--xla_gpu_graph_min_graph_size=1";
  remedies.join = "put these calls in one jax.jit function";
  remedies.tiny = "put these calls in one jax.jit function, or run several steps in one with jax.lax.scan";
  remedies.copies = "let the function reuse its input's memory, with jax.jit(donate_argnums=...)";
  remedies.updates =
      "XLA updates each node whose buffer has moved: keep buffers in place with jax.jit(donate_argnums=...), "
      "or "
      "run several steps in one call with jax.lax.scan";
  remedies.wait = "remove block_until_ready(), and convert results to Python numbers only every few steps";
  return remedies;
}

}  // namespace

Remedies remedies_for(const Process& process) {
  const PythonFiles files(process);
  if (uses_pytorch(process)) return pytorch_remedies(process, files);
  if (files.has("/jax/")) return jax_remedies();
  return {};
}

}  // namespace ctrace
