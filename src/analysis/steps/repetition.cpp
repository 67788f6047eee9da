#include "analysis/steps/repetition.h"

#include <algorithm>
#include <utility>

namespace ctrace {
namespace {

using Positions = std::vector<size_t>;
constexpr size_t kFewestIterations = 4;

class RequestSequence {
 public:
  RequestSequence(std::span<const GpuRequest> requests, RequestKeyReader& reader)
      : requests_(requests), reader_(reader) {}

  // Wherever the first line of the first module runs again, with the same line after it.
  [[nodiscard]] Positions model_entries(bool needs_several_modules) const {
    Positions entries;
    RequestKeys entry;
    uint64_t previous = 0;
    uint64_t after_entry = 0;
    size_t unconfirmed = SIZE_MAX;
    bool is_whole_model = !needs_several_modules;
    for (size_t at = 0; at < requests_.size(); ++at) {
      const RequestKeys keys = keys_at(at);
      if (keys.in_model == 0 || (keys.executable == 0 && keys.in_model == previous)) continue;
      if (entry.in_model == 0) entry = keys;
      is_whole_model |= keys.module != entry.module || keys.phases != entry.phases || keys.executable != 0;
      if (unconfirmed != SIZE_MAX && after_entry == 0) after_entry = keys.in_model;
      if (unconfirmed != SIZE_MAX && after_entry == keys.in_model) entries.push_back(unconfirmed);
      unconfirmed = keys.in_model == entry.in_model && keys.executable == 0 ? at : SIZE_MAX;
      if (keys.in_model == entry.in_model && keys.executable != 0) entries.push_back(at);
      previous = keys.executable == 0 ? keys.in_model : 0;
    }
    return is_whole_model && entries.size() >= kFewestIterations ? entries : Positions();
  }

  // The positions of the first key that recurs throughout most of the GPU time. If `evenly`, it must also
  // recur at a regular distance.
  [[nodiscard]] Positions recurrences(uint64_t RequestKeys::* member, bool evenly) const {
    struct Found {
      Positions positions;
      size_t last_rank = 0;
      size_t distance = 0;
      size_t irregular = 0;
      double time_before = 0;
      double time_within = 0;
    };
    std::unordered_map<uint64_t, Found> by_key;
    double time = 0;
    for (size_t at = 0, rank = 0; at < requests_.size(); ++at) {
      if (const uint64_t key = keys_at(at).*member; key != 0) {
        Found& found = by_key[key];
        const size_t distance = rank - std::exchange(found.last_rank, rank);
        const bool is_as_before = std::exchange(found.distance, distance) == distance;
        found.irregular += found.positions.size() > 2 && !is_as_before ? 1 : 0;
        if (found.positions.empty()) found.time_before = time;
        found.time_within = time - found.time_before;
        found.positions.push_back(at);
        ++rank;
      }
      time += static_cast<double>(requests_[at].duration());
    }
    Positions first;
    for (auto& [key, found] : by_key) {
      const size_t count = found.positions.size();
      if (count >= kFewestIterations && 2 * found.time_within >= time &&
          (!evenly || 25 * found.irregular < count) && (first.empty() || found.positions[0] < first[0]))
        first = std::move(found.positions);
    }
    return first;
  }

  // With gradient accumulation, several passes through the model make one step.
  void keep_whole_steps(Positions& entries) const {
    std::vector<uint32_t> phases(entries.size());
    uint32_t all = 0;
    for (size_t at = entries[0], pass = 0; at < requests_.size(); ++at) {
      if (pass + 1 < entries.size() && at == entries[pass + 1]) ++pass;
      all |= phases[pass] |= keys_at(at).phases;
    }
    Positions whole;
    for (uint32_t seen = all, pass = 0; pass < entries.size(); seen |= phases[pass++]) {
      if (seen != all) continue;
      whole.push_back(entries[pass]);
      seen = 0;
    }
    entries = std::move(whole);
  }

  // Extends each iteration backwards over work that also precedes the first entry, such as an input copy.
  void include_preparations(Positions& entries) const {
    const size_t first = entries[0];
    size_t most = first;
    for (size_t pass = entries.size() - 1; pass > 0; --pass) {
      size_t common = 0;
      while (common < first && entries[pass] - common - 1 > entries[pass - 1] &&
             alike(first - common - 1, entries[pass] - common - 1))
        ++common;
      entries[pass] -= most = common;
    }
    entries[0] -= most;
  }

  // The last iteration ends once it has repeated all the work of the previous one.
  [[nodiscard]] size_t end_of_last(size_t before, size_t last) const {
    size_t end = last;
    for (size_t at = before; at < last; ++at, ++end) {
      if (end == requests_.size() || !alike(at, end)) return requests_.size();
    }
    return end;
  }

 private:
  [[nodiscard]] bool alike(size_t a, size_t b) const {
    return keys_at(a).most_general() == keys_at(b).most_general();
  }
  [[nodiscard]] RequestKeys keys_at(size_t at) const { return reader_.of(requests_[at]); }

  std::span<const GpuRequest> requests_;
  RequestKeyReader& reader_;
};

}  // namespace

std::vector<size_t> find_iterations(std::span<const GpuRequest> requests, RequestKeyReader& reader,
                                    bool waits_recur) {
  if (requests.size() < kFewestIterations) return {};
  const RequestSequence sequence(requests, reader);
  Positions entries = sequence.model_entries(waits_recur);
  const bool is_one_pass = waits_recur && std::ranges::any_of(requests, [&](const GpuRequest& request) {
                             return reader.of(request).in_model != 0;
                           });
  const auto launches = std::ranges::count(requests, nullptr, &GpuRequest::work);
  if (entries.empty() && !is_one_pass && std::cmp_greater_equal(launches, kFewestIterations)) {
    entries = sequence.recurrences(&RequestKeys::executable, /*evenly=*/true);
    if (entries.empty() && !waits_recur)
      entries = sequence.recurrences(&RequestKeys::capture, /*evenly=*/false);
  }
  if (entries.empty() && !waits_recur)
    entries = sequence.recurrences(&RequestKeys::operation, /*evenly=*/true);
  if (!entries.empty()) sequence.keep_whole_steps(entries);
  if (entries.size() < 2) return {};
  sequence.include_preparations(entries);
  entries.push_back(sequence.end_of_last(entries[entries.size() - 2], entries.back()));
  return entries;
}

}  // namespace ctrace
