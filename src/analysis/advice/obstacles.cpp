#include "analysis/advice/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/places.h"
#include "analysis/frameworks.h"
#include "analysis/match.h"
#include "analysis/units.h"

namespace ctrace {

CaptureObstacles::CaptureObstacles(const Process& process)
    : process_(process), is_pytorch_(uses_pytorch(process)) {}

void CaptureObstacles::note(std::string_view what, OriginId origin, std::string_view remedy) {
  if (!seen_.emplace(what, origin).second) return;
  std::string line =
      fmt::format("a capture would fail on {}{}: {}", what, at_origin(process_, origin), remedy);
  if (std::ranges::count(lines_, line) == 0) lines_.push_back(std::move(line));
}

void CaptureObstacles::add(const UntracedStep& step, const Region& region) {
  constexpr uint8_t kPageable = 1;
  uint64_t variant = 0;
  for (size_t at = region.first; at < region.end; ++at) {
    const GpuRequest& request = step.requests[at];
    const std::span<const Call* const> waits =
        at == region.first ? std::span<const Call* const>() : step.waits_before(at);
    const GpuRequest& before = step.requests[at == region.first ? at : at - 1];
    for (const Call* wait : waits) {
      if (before.is_copy(kHostToDevice) && before.work->source == kPageable) {
        note("the copy from pageable memory", wait->origin, "copy before the graph, or from pinned memory");
      } else {
        note("the wait for the GPU", wait->origin,
             "keep the value on the GPU, or capture the work before and after it separately");
      }
    }
    if (request.is_kernel()) variant = mix_hash(variant, number(request.work->shape()));
    if (const Call* call = is_pytorch_ ? nullptr : process_.call(request.work->correlation);
        call != nullptr && call->stream == kLegacyStream)
      note("the legacy default stream", OriginId{}, "launch into a stream from cudaStreamCreate");
  }
  // The same source line counts as different work when it precedes a different graph.
  auto launch = std::ranges::find_if(step.requests.subspan(region.end), &GpuRequest::launch);
  if (launch == step.requests.end()) launch = std::ranges::find_if(step.requests, &GpuRequest::launch);
  variants_[launch == step.requests.end() ? ExecutableId{} : launch->launch->executable].insert(variant);
  ++steps_;
  if (is_pytorch_) return;
  const auto& all = process_.memory.allocations.all();
  const auto time_of = [](const Allocation& allocation) { return allocation.allocated.time; };
  for (auto one = std::ranges::lower_bound(all, step.requests[region.first].made, {}, time_of);
       one != all.end() && time_of(*one) < step.requests[region.end - 1].made; ++one) {
    if (one->kind == MemoryKind::kDevice)
      note("the allocation", one->allocated.origin, "allocate before the loop, or with cudaMallocAsync");
  }
}

std::vector<std::string> CaptureObstacles::lines() const {
  constexpr size_t kMostLines = 5;
  std::vector<std::string> lines = lines_;
  if (lines.size() > kMostLines) {
    lines.resize(kMostLines - 1);
    lines.push_back(fmt::format("a capture would fail in {} more places", lines_.size() - lines.size()));
  }
  size_t variants = 0;
  for (const auto& [executable, own] : variants_) variants = std::max(variants, own.size());
  if (variants > 1)
    lines.push_back(
        fmt::format("the kernels or their grid sizes vary, with {} variants in {}; each variant needs its "
                    "own graph, so pad to a few fixed shapes",
                    count_text(variants), count_text(steps_, "run")));
  if (lines.empty())
    lines.emplace_back("no call in this work would break a capture, and its kernels and grid sizes repeat");
  return lines;
}

}  // namespace ctrace
