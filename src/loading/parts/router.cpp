#include "loading/parts/router.h"

#include <algorithm>

#include "recording/encoder.h"

namespace ctrace {
namespace {

using InOutline = Plan::InOutline;

constexpr Audience kEveryone{.nodes = true, .timeline = true, .outline = true, .last = kNone};

class Router {
 public:
  Router(const Survey& survey, const Plan& plan, SpillFile& file)
      : survey_(survey), plan_(plan), file_(file) {}

  void take(const ChunkHeader& chunk, record::Record& record, std::string_view bytes) {
    Topic topic = topic_of(chunk, record);
    if (const auto* ended = std::get_if<record::CaptureEnded>(&record))
      topic.graph = plan_.graph_ended_by(stream_of(ended->stream, chunk.thread), topic.correlation);
    // A running process has gone on since the plan was made.
    if (topic.correlation > plan_.last_call && !std::holds_alternative<record::OpenCall>(record)) return;
    Neighbours& neighbours = neighbours_[{chunk.thread, chunk.chunk_class}];
    if (topic.correlation != Correlation{} && topic.correlation != neighbours.correlation) {
      neighbours.correlation = topic.correlation;
      neighbours.call.clear();
      neighbours.audiences.clear();
      neighbours.update = nullptr;
    }
    const Item item{.chunk = chunk,
                    .record = record,
                    .bytes = bytes,
                    .topic = topic,
                    .neighbours = topic.correlation == Correlation{} ? nullptr : &neighbours};
    if (const auto* call = std::get_if<record::Call>(&record)) return take_call(item, *call);
    switch (topic.kind) {
      case Topic::Kind::kEverywhere:
        return take_definition(item);
      case Topic::Kind::kMemory:
        return take_memory(item);
      case Topic::Kind::kBuilding:
        return take_building(item);
      case Topic::Kind::kUpdate:
        return take_update(item);
      case Topic::Kind::kReplay:
        return take_replay(item);
      case Topic::Kind::kTimeline:
        return take_other_work(item);
    }
  }

  LeftOut conclude() && {
    for (const auto& [key, update] : updates_) send(update, update.needed_until);
    file_.flush();
    return std::move(left_out_);
  }

 private:
  // It is needed until the next one that changes the same thing, and so is held back until that comes.
  struct Update {
    ChunkHeader chunk;
    std::string records;
    uint64_t memory = 0;
    Correlation correlation{};
    Correlation needed_until{};
    uint32_t group = 0;
    bool is_in_outline = false;
    bool may_be_in_tail = false;
  };
  // A call and the records that it produced are adjacent, in either order, and go to the same parts.
  struct Neighbours {
    Correlation correlation{};
    std::string call;
    std::vector<Audience> audiences;
    Update* update = nullptr;
  };
  struct Item {
    const ChunkHeader& chunk;
    record::Record& record;
    std::string_view bytes;
    const Topic& topic;
    Neighbours* neighbours;
  };

  static uint64_t memory_of_call() { return memory_of_record(record::Call::kNumber, 0); }

  [[nodiscard]] Audience timeline_of(const Topic& topic) const {
    const uint32_t period = plan_.period_of(topic);
    return {.timeline = true,
            .outline = period >= plan_.tail || plan_.is_in_troubled_capture(topic.correlation),
            .first = period,
            .last = period};
  }

  void send_alone(const Item& item, const Audience& audience, std::string_view bytes) {
    file_.add(audience, item.chunk, bytes, memory_of_record(item.record.index(), bytes.size()));
  }

  void send_with_call(const Item& item, Audience audience, std::string_view bytes) {
    send_alone(item, audience, bytes);
    audience.timeline = false;  // which has all calls
    if (item.neighbours == nullptr || (!audience.nodes && !audience.outline) ||
        std::ranges::count(item.neighbours->audiences, audience) != 0)
      return;
    item.neighbours->audiences.push_back(audience);
    if (!item.neighbours->call.empty())
      file_.add(audience, item.chunk, item.neighbours->call, memory_of_call());
  }

  void take_call(const Item& item, const record::Call& call) {
    Audience audience = timeline_of(item.topic);
    // The waits after the last launches tell which of them had ended, and the first call when tracing began.
    audience.nodes = audience.first >= plan_.tail && std::ranges::count(survey_.waits, call.name) != 0;
    const bool is_everyones =
        item.topic.kind == Topic::Kind::kEverywhere || call.correlation == plan_.first_call;
    send_alone(item, is_everyones ? kEveryone : audience, item.bytes);
    if (item.neighbours == nullptr) return;
    item.neighbours->call = item.bytes;
    for (const Audience& other : item.neighbours->audiences) send_alone(item, other, item.bytes);
    if (Update* update = item.neighbours->update;
        update != nullptr && update->correlation == call.correlation)
      update->records += item.bytes;
  }

  void take_definition(const Item& item) {
    if (const auto* count = std::get_if<record::Count>(&item.record))
      left_out_.counters[count->counter] += count->amount;
    if (std::holds_alternative<record::Unknown>(item.record)) ++left_out_.counters[Counter::kUnknownRecords];
    if (!std::holds_alternative<record::Histogram>(item.record)) send_with_call(item, kEveryone, item.bytes);
  }

  void take_memory(const Item& item) {
    Audience audience = timeline_of(item.topic);
    audience.nodes = true;
    send_with_call(item, plan_.has_few_allocations ? kEveryone : audience, item.bytes);
  }

  void take_other_work(const Item& item) {
    const Audience audience = timeline_of(item.topic);
    send_alone(item, audience, item.bytes);
    if (audience.outline || item.topic.correlation <= plan_.last_launch) return;
    if (const auto* kernel = std::get_if<record::KernelRan>(&item.record)) ++left_out_.eager[kernel->shape];
    if (std::holds_alternative<record::CopyRan>(item.record) ||
        std::holds_alternative<record::MemsetRan>(item.record))
      ++left_out_.eager[ShapeId{}];
  }

  // The record as an abridged graph has it; empty if that lacks it.
  std::string_view abridged(const Item& item) {
    return std::visit(
        [&]<class Record>(Record& one) -> std::string_view {
          if constexpr (std::is_same_v<Record, record::Instantiated>) {
            std::erase_if(one.nodes, [&](const record::RunningNode& running) {
              return index_of(running.node) >= plan_.nodes_when_abridged;
            });
            return encoder_.encode(one);
          } else if constexpr (requires { one.node; }) {
            return index_of(one.node) < plan_.nodes_when_abridged ? item.bytes : "";
          } else {
            return std::is_same_v<Record, record::EdgesChanged> ? "" : item.bytes;
          }
        },
        item.record);
  }

  void take_building(const Item& item) {
    const Plan::Family* family = item.topic.graph != GraphId{} ? plan_.family_of(item.topic.graph)
                                                               : plan_.family_of(item.topic.executable);
    if (family == nullptr) return;
    const Audience whole{.nodes = true,
                         .timeline = family->is_repeated && plan_.groups > 1,
                         .outline = family->in_outline == InOutline::kWhole,
                         .group = family->group,
                         .first = plan_.period_of(std::min(family->first, family->last)),
                         .last = plan_.period_of(family->last)};
    send_with_call(item, whole, item.bytes);
    const Audience others{.timeline = !family->is_repeated && plan_.groups > 1,
                          .outline = family->in_outline == InOutline::kAbridged,
                          .first = whole.first,
                          .last = whole.last};
    if (!others.timeline && !others.outline) return;
    if (const std::string_view bytes = abridged(item); !bytes.empty()) send_with_call(item, others, bytes);
  }

  void send(const Update& update, Correlation until) {
    const uint32_t last = plan_.period_of(std::max(update.correlation, std::min(until, update.needed_until)));
    file_.add({.nodes = true,
               .outline = update.is_in_outline || (update.may_be_in_tail && last >= plan_.tail),
               .group = update.group,
               .first = plan_.period_of(update.correlation),
               .last = last},
              update.chunk, update.records, update.memory);
  }

  void take_update(const Item& item) {
    const Topic& topic = item.topic;
    const Plan::Family* family = plan_.family_of(topic.executable);
    const bool is_of_all_nodes = std::holds_alternative<record::Updated>(item.record);
    const Plan::Family* source = is_of_all_nodes ? plan_.family_of(topic.graph) : family;
    if (family == nullptr || source == nullptr) return;
    const bool can_be_in_outline =
        family->in_outline != InOutline::kAbsent && source->in_outline != InOutline::kAbsent;
    Update update{
        .chunk = item.chunk,
        .records = std::string(item.bytes) + (item.neighbours == nullptr ? "" : item.neighbours->call),
        .memory = memory_of_record(item.record.index(), item.bytes.size()) + memory_of_call(),
        .correlation = topic.correlation,
        .needed_until = std::min(family->last, source->last),
        .group = family->group,
        .is_in_outline = can_be_in_outline && is_of_all_nodes && source->first_update == topic.correlation,
        .may_be_in_tail = can_be_in_outline};
    if (topic.has_failed) {
      const uint32_t period = plan_.period_of(topic);
      return send_with_call(
          item, {.nodes = true, .outline = true, .group = family->group, .first = period, .last = period},
          item.bytes);
    }
    const NodeId node = std::visit(
        [](const auto& one) {
          if constexpr (requires { one.executable, one.node; }) return one.node;
          return NodeId{};
        },
        item.record);
    const auto [entry, added] = updates_.try_emplace({topic.executable, node, item.record.index()});
    Update& held = entry->second;
    // Chunks can be in any order.
    if (!added) send(held, held.correlation <= topic.correlation ? topic.correlation : held.needed_until);
    held = std::move(update);
    if (item.neighbours != nullptr) item.neighbours->update = &held;
  }

  // The outline keeps an executable's first and last launches, and every Nth between them.
  bool is_kept_in_outline(const Topic& topic, bool is_in_tail) {
    const Plan::OfExecutable& executable = plan_.executables.at(topic.executable);
    uint32_t& skipped = skipped_launches_[topic.executable];
    if (!is_in_tail && !topic.has_failed && ++skipped < plan_.launch_stride &&
        topic.correlation != executable.first_launch && topic.correlation != executable.last_launch)
      return false;
    if (is_in_tail || topic.has_failed) ++skipped;
    if (const uint32_t count = std::exchange(skipped, 0); count > 1)
      left_out_.launch_counts[topic.correlation] = count;
    return true;
  }

  // CUPTI has read a sample long before so many other graphs have run.
  void note_replay(const record::GraphRan& ran, uint32_t period) {
    constexpr size_t kMostExecutables = 256;
    auto& starts = left_out_.first_replays[period];
    if (!ran.span.start || (starts.size() >= kMostExecutables && !starts.contains(ran.executable))) return;
    Nanoseconds& start = starts.try_emplace(ran.executable, kNever).first->second;
    start = std::min(start, *ran.span.start);
  }

  void take_replay(const Item& item) {
    const Plan::Family* family = plan_.family_of(item.topic.executable);
    if (family == nullptr) return;
    Audience audience = timeline_of(item.topic);
    audience.nodes = true;
    audience.group = family->group;
    if (const auto* ran = std::get_if<record::GraphRan>(&item.record)) note_replay(*ran, audience.first);
    if (std::holds_alternative<record::Launched>(item.record) && family->in_outline != InOutline::kAbsent)
      audience.outline = is_kept_in_outline(item.topic, audience.outline);
    if (plan_.groups == 1 && audience.outline == timeline_of(item.topic).outline)
      return send_alone(item, audience, item.bytes);
    send_with_call(item, audience, item.bytes);
  }

  const Survey& survey_;
  const Plan& plan_;
  SpillFile& file_;
  RecordEncoder encoder_;
  std::map<std::pair<ThreadId, ChunkClass>, Neighbours> neighbours_;
  std::map<std::tuple<ExecutableId, NodeId, size_t>, Update> updates_;
  std::unordered_map<ExecutableId, uint32_t> skipped_launches_;
  LeftOut left_out_;
};

}  // namespace

LeftOut route_records(const Survey& survey, const Plan& plan, SpillFile& file, const Progress& progress) {
  Router router(survey, plan, file);
  Reader(survey.identity.file, progress)
      .for_each_encoded_record([&](const ChunkHeader& chunk, record::Record& record, std::string_view bytes) {
        router.take(chunk, record, bytes);
      });
  return std::move(router).conclude();
}

}  // namespace ctrace
