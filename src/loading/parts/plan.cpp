#include "loading/parts/plan.h"

#include <algorithm>

#include "loading/parts/families.h"
#include "recording/reader.h"

namespace ctrace {
namespace {

// The calls of a few neighbouring correlation ids, with all that belongs to them.
struct Bucket {
  uint64_t memory = 0;
  Nanoseconds time = kNever;
  Plan::Start after_wait{};
};

class Planner {
 public:
  Planner(const Survey& survey, uint64_t memory)
      : survey_(survey), memory_(memory), width_(1 + (survey.calls / kBuckets)), families_(plan_) {}

  void take(const ChunkHeader& chunk, const record::Record& record, size_t bytes) {
    const Topic topic = topic_of(chunk, record);
    const uint64_t memory = memory_of_record(record.index(), bytes);
    families_.take(chunk, record, topic, memory);
    is_divisible_ &= !ties_launches_together(record, topic);
    if (topic.kind == Topic::Kind::kMemory) allocations_ += memory;
    if (topic.correlation != Correlation{}) {
      plan_.last_call = std::max(plan_.last_call, topic.correlation);
      if (const uint64_t key = number(topic.correlation) / width_; key != std::exchange(key_, key))
        bucket_ = &buckets_[key];
    }
    if (topic.kind != Topic::Kind::kEverywhere) bucket_->memory += memory;
    if (const auto* call = std::get_if<record::Call>(&record)) take_call(*call);
    if (std::holds_alternative<record::Launched>(record)) {
      ++launches_;
      if (!topic.has_failed) plan_.last_launch = std::max(plan_.last_launch, topic.correlation);
    }
  }

  std::optional<Plan> conclude() && {
    constexpr uint64_t kMemoryPerLaunchKept = 8 << 10;
    if (!is_divisible_) return std::nullopt;
    cut_periods();
    plan_.tail = std::max(plan_.period_of(std::min(plan_.last_call, first_fault_)), 1U) - 1;
    plan_.launch_stride = 1 + (launches_ / (1 + (memory_ / kMemoryPerLaunchKept)));
    plan_.has_few_allocations = allocations_ <= memory_ / 16;
    families_.conclude(memory_);
    return std::move(plan_);
  }

 private:
  static constexpr uint64_t kBuckets = 50'000;

  static bool ties_launches_together(const record::Record& record, const Topic& topic) {
    const auto* added = std::get_if<record::NodeAdded>(&record);
    return std::holds_alternative<record::DeviceGraphRan>(record) ||
           (topic.kind == Topic::Kind::kReplay && topic.correlation == Correlation{}) ||
           (added != nullptr && std::holds_alternative<AllocationNode>(*added->params));
  }

  void take_call(const record::Call& call) {
    plan_.first_call = std::min(plan_.first_call, call.correlation);
    bucket_->time = std::min(bucket_->time, call.start);
    if (is_sticky(call.result)) first_fault_ = std::min(first_fault_, call.correlation);
    if (std::ranges::count(survey_.waits, call.name) != 0)
      bucket_->after_wait = {.correlation = Correlation{number(call.correlation) + 1},
                             .time = call.start + call.duration};
  }

  // After a wait if there is one near, since that is where a step ends.
  void cut_periods() {
    const uint64_t usual = 1 + (memory_ / 16);
    uint64_t memory = 0;
    for (const auto& [key, bucket] : buckets_) {
      memory += bucket.memory;
      const bool has_wait = bucket.after_wait.correlation != Correlation{};
      if (memory < (has_wait ? usual : 2 * usual)) continue;
      const Plan::Start start =
          has_wait ? bucket.after_wait : Plan::Start{Correlation{(key + 1) * width_}, bucket.time};
      const Plan::Start& before = plan_.periods.back();
      if (start.correlation <= before.correlation || start.correlation > plan_.last_call) continue;
      plan_.periods.push_back(
          {.correlation = start.correlation,
           .time = start.time == kNever ? before.time : std::max(start.time, before.time)});
      memory = 0;
    }
  }

  const Survey& survey_;
  const uint64_t memory_;
  const uint64_t width_;
  Plan plan_;
  FamilyFinder families_;
  std::map<uint64_t, Bucket> buckets_;
  uint64_t key_ = 0;
  Bucket* bucket_ = &buckets_[key_];
  bool is_divisible_ = true;
  uint64_t allocations_ = 0;
  uint64_t launches_ = 0;
  Correlation first_fault_{UINT64_MAX};
};

}  // namespace

uint32_t Plan::period_of(Correlation correlation) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(periods, correlation, {}, &Start::correlation) -
                               periods.begin() - 1);
}

uint32_t Plan::period_of(const Topic& topic) const {
  if (topic.correlation != Correlation{}) return period_of(topic.correlation);
  return static_cast<uint32_t>(
      std::ranges::upper_bound(periods | std::views::drop(1), topic.time, {}, &Start::time) -
      periods.begin() - 1);
}

const Plan::Family* Plan::family_of(GraphId graph) const {
  const auto found = graphs.find(graph);
  return found == graphs.end() ? nullptr : &families[found->second.family];
}

const Plan::Family* Plan::family_of(ExecutableId executable) const {
  const auto found = executables.find(executable);
  return found == executables.end() ? nullptr : &families[found->second.family];
}

GraphId Plan::graph_ended_by(Stream stream, Correlation call) const {
  const auto begun = captures.find(stream);
  if (begun == captures.end()) return {};
  const auto later =
      std::ranges::upper_bound(begun->second, call, {}, &std::pair<Correlation, GraphId>::first);
  return later == begun->second.begin() ? GraphId{} : std::prev(later)->second;
}

bool Plan::is_in_troubled_capture(Correlation correlation) const {
  return std::ranges::any_of(troubled, [&](const auto& capture) {
    return capture.first <= correlation && correlation <= capture.second;
  });
}

std::optional<Plan> plan_parts(const Survey& survey, uint64_t memory, const Progress& progress) {
  if (survey.identity.vulkan) return std::nullopt;  // one call has many launches
  Planner planner(survey, memory);
  Reader(survey.identity.file, progress)
      .for_each_encoded_record([&](const ChunkHeader& chunk, const record::Record& record,
                                   std::string_view bytes) { planner.take(chunk, record, bytes.size()); });
  return std::move(planner).conclude();
}

}  // namespace ctrace
