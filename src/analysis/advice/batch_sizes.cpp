#include "analysis/advice/batch_sizes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

#include "analysis/advice/places.h"
#include "model/capture_variables.h"

namespace ctrace {
namespace {

// Reads the size that the first graph of each kind of step was captured for.
void read_graph_sizes(const Advisor& advisor, BatchSizes& sizes) {
  std::vector<const StepKind*> kinds;
  std::vector<const Graph*> graphs;
  for (const StepKind& kind : advisor.kinds) {
    const auto graph = advisor.process.built.graphs.find(
        kind.executables.empty() ? GraphId{} : kind.executables.front()->graph);
    if (graph == advisor.process.built.graphs.end()) continue;
    kinds.push_back(&kind);
    graphs.push_back(&graph->second);
  }
  const std::vector<std::string> values = telling_variables(advisor.process, graphs).values;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t equals = values[i].find('=');
    if (equals == std::string::npos) break;
    uint64_t size = 0;
    const char* end = values[i].data() + values[i].size();
    if (std::from_chars(&values[i][equals + 1], end, size).ptr != end || size == 0 ||
        !sizes.graphs.emplace(size, kinds[i]).second)
      break;
    sizes.variable = values[i].substr(0, equals);
  }
  if (sizes.graphs.size() != kinds.size()) sizes.graphs.clear();
}

using Amounts = std::unordered_map<const Step*, uint64_t>;

// The bytes per item with which every step's size rounds up to the graph that it launched, or 0. If several
// fit, the smallest is chosen, since it implies the least padding.
uint64_t bytes_per_item(const BatchSizes& sizes, const Amounts& bytes) {
  constexpr uint64_t kLargestCommonFactor = 256;
  uint64_t common = 0;
  for (const auto& [step, amount] : bytes) common = std::gcd(common, amount);
  const auto fits = [&](uint64_t divisor) {
    return std::ranges::all_of(sizes.graphs, [&](const auto& graph) {
      return std::ranges::all_of(graph.second->steps, [&](const Step* step) {
        const auto chosen = sizes.graphs.lower_bound(bytes.at(step) / divisor);
        return chosen != sizes.graphs.end() && chosen->first == graph.first;
      });
    });
  };
  for (uint64_t factor = std::min(common, kLargestCommonFactor); factor != 0; --factor) {
    if (common % factor == 0 && fits(common / factor)) return common / factor;
  }
  return 0;
}

// Looks for a source line that copies, in every step, a number of bytes proportional to the step's size.
void read_sizes_from_copies(const Advisor& advisor, BatchSizes& sizes) {
  CallSites sites(advisor.process);
  std::map<std::pair<CallSite, uint8_t>, std::pair<OriginId, Amounts>> copies;
  for (const Step& step : advisor.steps.all()) {
    for (const GpuRequest& request : advisor.steps.requests_of(step)) {
      if (!request.is_copy()) continue;
      auto& [origin, bytes] = copies[{sites.of(request.origin), request.work->copy_kind}];
      origin = request.origin;
      bytes.try_emplace(&step, request.work->bytes_or_shape);
    }
  }
  // A copy of the padded batch fits too, but has fewer different sizes.
  size_t most_sizes = 0;
  for (const auto& [site, copy] : copies) {
    const auto& [origin, bytes] = copy;
    const bool is_in_each = std::ranges::all_of(sizes.graphs, [&, &bytes = bytes](const auto& graph) {
      return std::ranges::all_of(graph.second->steps, [&](const Step* step) { return bytes.contains(step); });
    });
    const uint64_t divisor = is_in_each ? bytes_per_item(sizes, bytes) : 0;
    if (divisor == 0) continue;
    Amounts real;
    std::set<uint64_t> different;
    for (const auto& [step, amount] : bytes) different.insert(real[step] = amount / divisor);
    if (different.size() <= most_sizes) continue;
    most_sizes = different.size();
    sizes.real = std::move(real);
    sizes.basis = fmt::format("sizes are inferred from the copy{}, which moves {} bytes per batch item",
                              at_origin(advisor.process, origin), divisor);
  }
}

// For each kernel, the blocks of its first node.
std::map<StringId, uint64_t> first_grids(const StepKind& kind) {
  std::map<StringId, uint64_t> grids;
  for (const Layout::Slot& slot : kind.executables.front()->layout.slots) {
    if (const auto* kernel = slot.node->as<KernelNode>())
      grids.try_emplace(kernel->function, kernel->grid.volume());
  }
  return grids;
}

// A kernel whose grid is in proportion to the size in all graphs gives the size of an eager step.
void read_sizes_from_grids(const Advisor& advisor, BatchSizes& sizes) {
  const auto& [smallest, smallest_kind] = *sizes.graphs.begin();
  std::map<StringId, uint64_t> grids = first_grids(*smallest_kind);
  for (const auto& graph : sizes.graphs) {
    std::map<StringId, uint64_t> own = first_grids(*graph.second);
    std::erase_if(grids, [&, smallest = smallest](const auto& grid) {
      return grid.second == 0 || own[grid.first] * smallest != grid.second * graph.first;
    });
  }
  for (const Step& step : advisor.steps.all()) {
    for (const GpuRequest& request :
         step.launches == 0 ? advisor.steps.requests_of(step) : std::span<const GpuRequest>()) {
      if (!request.is_kernel()) continue;
      const record::KernelShape& shape = advisor.process.shape_of(*request.work);
      if (const auto grid = grids.find(shape.name); grid != grids.end()) {
        sizes.real[&step] = shape.grid.volume() * smallest / grid->second;
        sizes.basis =
            "sizes are inferred from a kernel whose grid is proportional to the size in every graph";
        break;
      }
    }
  }
}

}  // namespace

BatchSizes batch_sizes(const Advisor& advisor) {
  BatchSizes sizes;
  read_graph_sizes(advisor, sizes);
  if (sizes.graphs.empty()) return {};
  read_sizes_from_copies(advisor, sizes);
  if (sizes.real.empty()) read_sizes_from_grids(advisor, sizes);
  return sizes;
}

std::string sizes_text(const std::map<uint64_t, double>& weights) {
  std::vector<uint64_t> sizes;
  sizes.reserve(weights.size());
  for (const auto& [size, weight] : weights) sizes.push_back(size);
  std::ranges::stable_sort(sizes, std::greater(), [&](uint64_t size) { return weights.at(size); });
  sizes.resize(std::min(sizes.size(), kMostSizesNamed));
  std::ranges::sort(sizes);
  return fmt::to_string(fmt::join(sizes, ", "));
}

}  // namespace ctrace
