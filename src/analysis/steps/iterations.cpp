#include "analysis/steps/iterations.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/steps/repetition.h"

namespace ctrace {
namespace {

using Iterations = std::vector<Iteration>;
using SiteCounts = std::unordered_map<CallSite, size_t>;

constexpr CallSite kNoWait{1};

SiteCounts counts_of(const Iterations& all) {
  SiteCounts counts;
  for (const Iteration& one : all) ++counts[one.loop];
  return counts;
}

void join(Iteration& earlier, const Iteration& later) {
  earlier.end = later.end;
  earlier.waited_until = std::max(earlier.waited_until, later.waited_until);
}

class Divider {
 public:
  Divider(const Process& process, std::span<const GpuRequest> requests, CallSites& sites)
      : process_(process), requests_(requests), sites_(sites), reader_(process) {}

  // Of several consecutive waits, the most frequent one identifies the loop.
  void cut_at(std::span<const Call* const> waits) {
    SiteCounts counts;
    for (const Call* wait : waits) ++counts[sites_.of(wait->origin)];
    size_t done = 0;
    for (const Call* wait : waits) {
      const Origin& origin = process_.origin(wait->origin);
      if (origin.module != ModuleId{} || origin.is_in_cudagraph_trees) continue;
      const CallSite site = sites_.of(wait->origin);
      size_t end = done;
      while (end < requests_.size() && requests_[end].made < wait->end()) ++end;
      if (end != done) {
        all_.push_back(
            {.first = std::exchange(done, end), .end = end, .loop = site, .waited_until = wait->end()});
      } else if (!all_.empty() && counts[site] > counts[all_.back().loop]) {
        all_.back().loop = site;
      }
    }
    if (done != requests_.size()) all_.push_back({.first = done, .end = requests_.size(), .loop = kNoWait});
  }

  void cut_repetitions() {
    constexpr size_t kFewestWaits = 4;
    const SiteCounts counts = counts_of(all_);
    const size_t most = std::ranges::max(counts | std::views::values);
    for (const Iteration& whole : std::exchange(all_, {})) {
      // If waits already mark the steps of a loop, a sequence no longer than one such step is not a separate
      // loop.
      const bool waits_recur =
          counts.at(whole.loop) >= kFewestWaits ||
          (most >= kFewestWaits && (whole.end - whole.first) * most < 2 * requests_.size());
      const std::vector<size_t> cuts = find_iterations(requests_of(whole), reader_, waits_recur);
      if (cuts.empty()) {
        all_.push_back(whole);
        continue;
      }
      if (cuts.front() != 0)
        all_.push_back({.first = whole.first, .end = whole.first + cuts.front(), .loop = kNoWait});
      for (size_t i = 1; i < cuts.size(); ++i) {
        Iteration one{.first = whole.first + cuts[i - 1], .end = whole.first + cuts[i], .is_in_loop = true};
        one.loop = own_site(one).value_or(whole.loop);
        all_.push_back(one);
      }
      if (all_.back().end != whole.end)
        all_.push_back({.first = all_.back().end, .end = whole.end, .loop = whole.loop});
      all_.back().waited_until = whole.waited_until;
    }
  }

  // A recurring small piece of work with its own wait joins a neighbour: an input copy joins the next
  // iteration, and anything else the previous one.
  void attach_small_ones() {
    const std::vector<bool> small = find_small_ones();
    const std::set<CallSite> recurring = recurring_small_ones(small);
    Iterations joined;
    std::optional<size_t> inputs_from;
    for (size_t i = 0; i < all_.size(); ++i) {
      const Iteration& one = all_[i];
      if (!small[i]) {
        joined.push_back(one);
        joined.back().first = std::exchange(inputs_from, std::nullopt).value_or(one.first);
      } else if (!recurring.contains(one.loop)) {
        inputs_from.reset();
      } else if (inputs_from || requests_[one.end - 1].is_copy(kHostToDevice)) {
        inputs_from = inputs_from.value_or(one.first);
      } else if (!joined.empty() && joined.back().end == one.first) {
        join(joined.back(), one);
      }
    }
    all_ = std::move(joined);
  }

  // Waits at different lines that always follow each other, after different work, are parts of one step.
  void join_cycles() {
    const SiteCounts counts = counts_of(all_);
    Successions successions = successions_of(all_);
    const auto always_follows = [&](CallSite a, CallSite b) {
      const size_t count = successions[{a, b}];
      return count >= 3 && 10 * count >= 9 * std::max(counts.at(a), counts.at(b));
    };
    std::vector<CallSite> open;
    for (const Iteration& one : std::exchange(all_, {})) {
      if (!open.empty() && std::ranges::count(open, one.loop) == 0 && always_follows(open.back(), one.loop) &&
          entry_of(one) != entry_of(all_.back())) {
        join(all_.back(), one);
      } else {
        all_.push_back(one);
        open.clear();
      }
      open.push_back(one.loop);
    }
  }

  // Work that is submitted just before a loop, without a wait, is not part of the first iteration.
  void split_off_leftovers() {
    std::set<CallSite> seen;
    const Iterations whole = std::exchange(all_, {});
    for (size_t i = 0; i < whole.size(); ++i) {
      Iteration one = whole[i];
      if (seen.insert(one.loop).second && i + 1 < whole.size() && whole[i + 1].loop == one.loop) {
        const auto key_at = [&](size_t at) {
          const RequestKeys keys = reader_.of(requests_[at]);
          return keys.capture + keys.operation;
        };
        size_t first = one.first;
        while (first < one.end && key_at(first) != key_at(whole[i + 1].first)) ++first;
        if (first != one.first && first != one.end)
          all_.push_back({.first = std::exchange(one.first, first), .end = first, .loop = kNoWait});
      }
      all_.push_back(one);
    }
  }

  // An iteration that ends at a different line still belongs to a loop if it does the same work, and lies
  // either inside the loop or right after iterations without a wait.
  Iterations with_loops_marked() && {
    const SiteCounts counts = counts_of(all_);
    for (Iteration& one : all_) one.is_in_loop |= one.loop != kNoWait && counts.at(one.loop) >= 2;
    for (size_t i = 1; i < all_.size(); ++i) {
      Iteration& one = all_[i];
      const Iteration& before = all_[i - 1];
      if (one.is_in_loop || !before.is_in_loop || entry_of(one) != entry_of(before)) continue;
      const bool is_amid = i + 1 < all_.size() && all_[i + 1].loop == before.loop;
      const bool had_no_wait = i >= 2 && all_[i - 2].is_in_loop && all_[i - 2].waited_until == -kNever;
      if (is_amid || (had_no_wait && own_site(one).value_or(before.loop) == before.loop))
        std::tie(one.is_in_loop, one.loop) = std::pair(true, before.loop);
    }
    return std::move(all_);
  }

 private:
  struct Size {
    double kernels = 0;
    double time = 0;  // without that of eager copies
    bool has_launch = false;
  };

  [[nodiscard]] std::span<const GpuRequest> requests_of(const Iteration& one) const {
    return requests_.subspan(one.first, one.end - one.first);
  }

  // The key of the iteration's first work in a model, or else of its first graph or kernel.
  uint64_t entry_of(const Iteration& one) {
    uint64_t entry = 0;
    for (const GpuRequest& request : requests_of(one)) {
      const RequestKeys keys = reader_.of(request);
      if (keys.in_model != 0) return keys.in_model;
      if (entry == 0 && keys.kernels != 0) entry = keys.executable + keys.operation;
    }
    return entry;
  }

  // From the Python stack of the iteration's first work. A graph launch has no stack, but the host function
  // that XLA queues after it does.
  std::optional<CallSite> own_site(const Iteration& one) {
    const GpuRequest& first = requests_[one.first];
    if (has_python_stack(process_, first.origin)) return sites_.of(first.origin);
    const Call* call = first.launch == nullptr ? nullptr : process_.call(first.launch->moment.correlation);
    const Nanoseconds until = one.end == requests_.size() ? kNever : requests_[one.end].made;
    for (; call != nullptr && call <= &process_.host.calls.back() && call->start < until; ++call) {
      if (call->origin != OriginId{} && contains(process_.strings.raw(call->name), "LaunchHostFunc") &&
          has_python_stack(process_, call->origin))
        return sites_.of(call->origin);
    }
    return std::nullopt;
  }

  // Small means relative to the median iteration of the loop that runs the most kernels.
  std::vector<bool> find_small_ones() {
    std::vector<Size> sizes(all_.size());
    std::unordered_map<CallSite, std::pair<double, std::vector<Size>>> loops;
    for (size_t i = 0; i < all_.size(); ++i) {
      for (const GpuRequest& request : requests_of(all_[i])) {
        sizes[i].kernels += static_cast<double>(reader_.of(request).kernels);
        sizes[i].time += request.is_copy() ? 0 : static_cast<double>(request.duration());
        sizes[i].has_launch |= request.launch != nullptr;
      }
      loops[all_[i].loop].first += sizes[i].kernels;
      loops[all_[i].loop].second.push_back(sizes[i]);
    }
    std::vector<Size>& main = std::ranges::max_element(loops, {}, [](const auto& loop) {
                                const auto& [kernels, each] = loop.second;
                                return std::tuple(kernels != 0 && each.size() >= 3, kernels, loop.first);
                              })->second.second;
    const auto middle = main.begin() + (std::ssize(main) / 2);
    std::ranges::nth_element(main, middle, {}, &Size::kernels);
    std::vector<bool> small;
    small.reserve(sizes.size());
    for (const Size& size : sizes) {
      small.push_back(!size.has_launch && middle->kernels != 0 && 8 * size.kernels <= middle->kernels &&
                      4 * size.time <= middle->time);
    }
    return small;
  }

  // The call sites of small pieces that occur in at least three different gaps between larger iterations.
  [[nodiscard]] std::set<CallSite> recurring_small_ones(const std::vector<bool>& small) const {
    std::unordered_map<CallSite, std::pair<size_t, size_t>> gaps;  // how many, and the last
    std::set<CallSite> recurring;
    for (size_t i = 0, gap = 1; i < all_.size(); gap += small[i++] ? 0 : 1) {
      if (!small[i]) continue;
      auto& [count, last] = gaps[all_[i].loop];
      if (std::exchange(last, gap) != gap && ++count == 3) recurring.insert(all_[i].loop);
    }
    return recurring;
  }

  const Process& process_;
  std::span<const GpuRequest> requests_;
  CallSites& sites_;
  RequestKeyReader reader_;
  Iterations all_;
};

}  // namespace

std::vector<Iteration> iterations_of(const Process& process, std::span<const GpuRequest> requests,
                                     std::span<const Call* const> waits, CallSites& sites) {
  if (requests.empty()) return {};
  Divider divider(process, requests, sites);
  divider.cut_at(waits);
  divider.cut_repetitions();
  divider.attach_small_ones();
  divider.join_cycles();
  divider.split_off_leftovers();
  return std::move(divider).with_loops_marked();
}

Successions successions_of(std::span<const Iteration> all) {
  Successions successions;
  for (size_t i = 1; i < all.size(); ++i) ++successions[{all[i - 1].loop, all[i].loop}];
  return successions;
}

}  // namespace ctrace
