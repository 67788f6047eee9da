#include "analysis/eager_work.h"

#include <algorithm>
#include <map>

namespace ctrace {
namespace {

class OpenRanges {
 public:
  explicit OpenRanges(const Process& process) : all_(process.host.annotations), outer_(all_.size()) {
    for (size_t at = 0; at < all_.size(); ++at) outer_[at] = open_at(at - 1, all_[at].thread, all_[at].start);
  }

  [[nodiscard]] const std::string* innermost(const Call& call) const {
    const auto next =
        std::ranges::upper_bound(all_, std::pair(call.thread, call.start), {},
                                 [](const auto& one) { return std::pair(one.thread, one.start); });
    const size_t at = open_at(static_cast<size_t>(next - all_.begin()) - 1, call.thread, call.start);
    return at == SIZE_MAX ? nullptr : &all_[at].text;
  }

 private:
  [[nodiscard]] size_t open_at(size_t latest, ThreadId thread, Nanoseconds time) const {
    while (latest != SIZE_MAX && all_[latest].thread == thread &&
           all_[latest].start + all_[latest].duration <= time)
      latest = outer_[latest];
    return latest != SIZE_MAX && all_[latest].thread == thread ? latest : SIZE_MAX;
  }

  const std::vector<record::Annotation>& all_;
  std::vector<size_t> outer_;  // the range that was open when each began
};

std::pair<WorkKind, uint32_t> name_key(const Process& process, const Work& work) {
  return {work.kind, work.kind == WorkKind::kKernel ? number(process.shape_of(work).name) : work.copy_kind};
}

}  // namespace

OriginId EagerOrigins::of(const Process& process, const Work& work, OriginId sampled) {
  const Name name = name_key(process, work);
  OriginId& alike = last_of_size_[{name, work.bytes_or_shape}];
  if (sampled != OriginId{}) alike = last_of_name_[name] = sampled;
  return alike != OriginId{} ? alike : last_of_name_[name];
}

SetupWork::SetupWork(const Process& process) {
  std::map<Nanoseconds, Nanoseconds> all;
  for (const record::Annotation& range : process.host.annotations) {
    if (range.text.starts_with("XlaCompile:#")) all[range.start] = range.start + range.duration;
  }
  for (Nanoseconds latest = -kNever; const auto& [start, end] : all)
    compilations_[start] = latest = std::max(latest, end);
}

// XLA autotunes on its own threads, so only the time links that work to the compilation.
bool SetupWork::holds(const Origin& origin, Nanoseconds called) const {
  const auto next = compilations_.upper_bound(called);
  return origin.phase == Phase::kSetup ||
         (next != compilations_.begin() && std::prev(next)->second > called &&
          !(origin.frame && is_users(*origin.frame)));
}

OriginId origin_of_eager(const Process& process, const Work& work) {
  const Call* call = process.call(work.correlation);
  return call == nullptr ? OriginId{} : call->work_origin;
}

std::vector<EagerWork> eager_work(const Process& process) {
  using Name = std::pair<WorkKind, uint32_t>;
  const OpenRanges ranges(process);
  const SetupWork setup(process);
  EagerOrigins origins;
  std::map<std::tuple<Name, OriginId, std::string_view, bool>, EagerWork> sums;
  for (const Work& work : process.device.work) {
    if (work.replayed()) continue;
    const bool is_kernel = work.kind == WorkKind::kKernel;
    const Name name = name_key(process, work);
    const Call* call = process.call(work.correlation);
    const OriginId own = call == nullptr ? OriginId{} : call->work_origin;
    const OriginId origin = origins.of(process, work, own);
    const std::string* range = call == nullptr ? nullptr : ranges.innermost(*call);
    const bool is_setup = setup.holds(process.origin(origin), call == nullptr ? -kNever : call->start);
    EagerWork& sum =
        sums[{name, origin, range == nullptr ? std::string_view() : std::string_view(*range), is_setup}];
    if (sum.count == 0) sum = {.first = &work, .origin = origin, .range = range, .is_setup = is_setup};
    ++sum.count;
    sum.estimated += origin == own ? 0 : 1;
    sum.time += static_cast<double>(work.duration);
    sum.bytes += is_kernel ? 0 : work.bytes_or_shape;
  }
  std::vector<EagerWork> all;
  all.reserve(sums.size());
  for (const auto& [key, sum] : sums) all.push_back(sum);
  return all;
}

}  // namespace ctrace
