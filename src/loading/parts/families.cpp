#include "loading/parts/families.h"

#include <algorithm>

namespace ctrace {

void FamilyFinder::Member::extend(Correlation correlation) {
  first = std::min(first, correlation);
  last = std::max(last, correlation);
}

void FamilyFinder::Member::absorb(const Member& other) {
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  first_update = std::max(first_update, other.first_update);
  memory += other.memory;
  need = std::max(need, other.need);
  is_evictable = is_evictable && other.is_evictable;
  is_repeated = is_repeated || other.is_repeated;
}

uint32_t FamilyFinder::add_member() {
  Member& member = members_.emplace_back();
  return member.family = member.relative = static_cast<uint32_t>(members_.size() - 1);
}

uint32_t FamilyFinder::member_of(GraphId graph) {
  const auto [entry, added] = plan_.graphs.try_emplace(graph);
  return added ? entry->second.family = add_member() : entry->second.family;
}

uint32_t FamilyFinder::member_of(ExecutableId executable) {
  const auto [entry, added] = plan_.executables.try_emplace(executable);
  return added ? entry->second.family = add_member() : entry->second.family;
}

uint32_t FamilyFinder::root(uint32_t member, uint32_t Member::* link) {
  while (members_[member].*link != member)
    member = members_[member].*link = members_[members_[member].*link].*link;
  return member;
}

void FamilyFinder::relate(uint32_t a, uint32_t b) {
  members_[root(a, &Member::relative)].relative = root(b, &Member::relative);
}

void FamilyFinder::join(uint32_t a, uint32_t b) {
  members_[root(a, &Member::family)].family = root(b, &Member::family);
  relate(a, b);
}

void FamilyFinder::keep_to_the_end(GraphId graph, uint32_t user) {
  const uint32_t member = member_of(graph);
  members_[member].last = Correlation{UINT64_MAX};
  relate(member, user);
}

void FamilyFinder::take_building(const record::Record& record, const Topic& topic, uint32_t member) {
  constexpr size_t kLastBuilds = 66;  // that findings compare
  const auto join_all = [&](const record::GraphCopies& copies) {
    for (const GraphId graph : copies.graphs) join(member_of(graph), member);
  };
  std::visit(
      [&]<class Record>(const Record& one) {
        if constexpr (requires { one.copies; }) join_all(one.copies);
        if constexpr (requires { one.nested; }) {
          join_all(one.nested);
          if (const auto* child = std::get_if<ChildGraphNode>(one.params.get()))
            join(member_of(child->source_graph), member);
        }
        if constexpr (std::is_same_v<Record, record::NodeAttributesCopied>)
          join(member_of(graph_of(one.source)), member);
        if constexpr (std::is_same_v<Record, record::Recaptured>) {
          keep_to_the_end(one.like, member);
          members_[member_of(one.like)].is_repeated = true;
        }
        if constexpr (std::is_same_v<Record, record::NodeAdded>) {
          uint32_t& nodes = plan_.graphs[topic.graph].nodes;
          nodes = std::max(nodes, index_of(one.node) + 1);
        }
        if constexpr (std::is_same_v<Record, record::CaptureBegan>)
          members_[member].capture_began = topic.correlation;
        if constexpr (std::is_same_v<Record, record::CaptureBegan> ||
                      std::is_same_v<Record, record::GraphCreated>) {
          std::deque<uint32_t>& built = last_built_[one.stamp.origin];
          built.push_back(member);
          if (built.size() > kLastBuilds) built.pop_front();
        }
      },
      record);
  if (topic.graph != GraphId{} && topic.executable != ExecutableId{})
    join(member_of(topic.executable), member);
}

// The graph of an update is needed until the next one.
void FamilyFinder::take_update(const record::Record& record, const Topic& topic, uint32_t executable) {
  if (const auto* set = std::get_if<record::NodeParamsSet>(&record)) {
    if (const auto* child = std::get_if<ChildGraphNode>(set->params.get()))
      keep_to_the_end(child->source_graph, executable);
  }
  if (!std::holds_alternative<record::Updated>(record)) return;
  const uint32_t source = member_of(topic.graph);
  members_[source].extend(topic.correlation);
  relate(source, executable);
  if (topic.has_failed) return;
  if (members_[source].first_update == Correlation{}) members_[source].first_update = topic.correlation;
  const LastUpdate before =
      std::exchange(last_updates_[topic.executable], {.correlation = topic.correlation, .source = source});
  if (before.source == kNone) return;
  // Chunks can be in any order.
  if (before.correlation > topic.correlation) in_force_.emplace_back(before.source, executable);
  members_[before.source].last = std::max(members_[before.source].last, topic.correlation);
}

void FamilyFinder::take_trouble(const record::Record& record, const Topic& topic) {
  const auto blame = [&](GraphId graph, ExecutableId executable) {
    if (graph != GraphId{}) members_[member_of(graph)].need = Need::kHadTrouble;
    if (executable != ExecutableId{}) members_[member_of(executable)].need = Need::kHadTrouble;
  };
  if (const auto* failed = std::get_if<record::FailedArguments>(&record)) {
    for (const record::FailedArgument& argument : failed->arguments)
      blame(argument.graph, argument.executable);
  }
  if (topic.has_failed || std::holds_alternative<record::NodesInFlight>(record) ||
      std::holds_alternative<record::OpenCall>(record))
    blame(topic.graph, topic.executable);
  if (topic.has_failed || std::holds_alternative<record::UncapturedWork>(record) ||
      std::holds_alternative<record::CaptureChecked>(record))
    troubles_.push_back(topic.correlation);
}

void FamilyFinder::take(const ChunkHeader& chunk, const record::Record& record, const Topic& topic,
                        uint64_t memory) {
  take_trouble(record, topic);
  if (const auto* began = std::get_if<record::CaptureBegan>(&record))
    plan_.captures[stream_of(began->stream, chunk.thread)].emplace_back(topic.correlation, began->graph);
  if (const auto* ended = std::get_if<record::CaptureEnded>(&record)) {
    capture_ends_[stream_of(ended->stream, chunk.thread)].push_back(topic.correlation);
  } else if (topic.kind == Topic::Kind::kBuilding) {
    const uint32_t index = topic.graph != GraphId{} ? member_of(topic.graph) : member_of(topic.executable);
    Member& member = members_[index];
    if (!topic.is_end && topic.correlation != Correlation{}) member.extend(topic.correlation);
    member.memory += memory;
    member.is_evictable = member.is_evictable && chunk.chunk_class == ChunkClass::kEvictable;
    take_building(record, topic, index);
  } else if (topic.kind == Topic::Kind::kUpdate || topic.kind == Topic::Kind::kReplay) {
    const uint32_t index = member_of(topic.executable);
    members_[index].extend(topic.correlation);
    if (topic.kind == Topic::Kind::kUpdate) take_update(record, topic, index);
    if (!std::holds_alternative<record::Launched>(record)) return;
    Plan::OfExecutable& launched = plan_.executables[topic.executable];
    launched.first_launch = std::min(launched.first_launch, topic.correlation);
    launched.last_launch = std::max(launched.last_launch, topic.correlation);
  }
}

void FamilyFinder::end_captures() {
  for (auto& [stream, begun] : plan_.captures) std::ranges::sort(begun);
  for (auto& [stream, calls] : capture_ends_) {
    std::ranges::sort(calls);
    for (const Correlation call : calls) {
      const GraphId graph = plan_.graph_ended_by(stream, call);
      if (graph == GraphId{}) continue;
      // If it has ended already, the size limit has dropped a later beginning.
      Member& member = members_[member_of(graph)];
      if (member.capture_ended == Correlation{}) member.extend(member.capture_ended = call);
    }
  }
}

// A finding's text is about the first time that it happened.
void FamilyFinder::find_troubled_captures() {
  constexpr size_t kMostKept = 32;
  std::ranges::sort(troubles_);
  for (Member& member : members_) {
    if (member.capture_began == Correlation{}) continue;
    const bool has_ended = member.capture_ended != Correlation{};
    const auto next = std::ranges::lower_bound(troubles_, member.capture_began);
    if (has_ended && (next == troubles_.end() || *next > member.capture_ended)) continue;
    member.need = Need::kHadTrouble;
    plan_.troubled.emplace_back(member.capture_began, member.last);
    if (has_ended) plan_.troubled.back().second = member.capture_ended;
  }
  std::ranges::sort(plan_.troubled);
  plan_.troubled.resize(std::min(plan_.troubled.size(), kMostKept));
}

std::vector<FamilyFinder::Member*> FamilyFinder::gather_families() {
  const auto need = [&](uint32_t member, Need least) {
    members_[member].need = std::max(members_[member].need, least);
  };
  for (const auto& [origin, built] : last_built_) {
    for (const uint32_t member : built) need(member, Need::kWasBuiltLast);
  }
  for (const auto& [id, executable] : plan_.executables) {
    if (executable.last_launch >= plan_.periods[plan_.tail].correlation)
      need(executable.family, Need::kWasLaunchedLast);
    if (executable.last_launch == plan_.last_launch) need(executable.family, Need::kHadTrouble);
  }
  for (const auto& [id, update] : last_updates_) in_force_.emplace_back(update.source, member_of(id));
  for (const auto& [source, executable] : in_force_) members_[source].extend(members_[executable].last);

  std::vector<Member*> families;
  for (uint32_t index = 0; index < members_.size(); ++index) {
    const uint32_t family = root(index, &Member::family);
    if (family == index) families.push_back(&members_[index]);
    if (family != index) members_[family].absorb(members_[index]);
  }
  std::ranges::stable_sort(families, {}, &Member::first);
  return families;
}

// A group's parts hold only the families that are in use in their period.
void FamilyFinder::form_groups(const std::vector<Member*>& families, uint64_t memory) {
  std::unordered_map<uint32_t, std::vector<Member*>> relatives;
  for (Member* family : families) relatives[root(family->family, &Member::relative)].push_back(family);
  std::vector<uint64_t> in_use(plan_.periods.size());  // by those that outlast the period
  for (const Member* first : families) {
    const auto related = relatives.extract(root(first->family, &Member::relative));
    if (!related) continue;
    if (std::ranges::max(in_use) > memory / 4) {
      ++plan_.groups;
      std::ranges::fill(in_use, 0);
    }
    for (Member* family : related.mapped()) {
      family->group = plan_.groups - 1;
      for (uint32_t period = plan_.period_of(family->first); period < plan_.period_of(family->last); ++period)
        in_use[period] += family->memory;
    }
  }
}

void FamilyFinder::choose_for_outline(std::vector<Member*> families, uint64_t memory) {
  constexpr uint64_t kLeastOfAFamily = 4000;
  const Correlation tail = plan_.periods[plan_.tail].correlation;
  const auto is_rebuild = [&](const Member* family) {
    return family->is_evictable && family->last < tail && family->need != Need::kHadTrouble;
  };
  if (static_cast<uint64_t>(std::ranges::count_if(families, is_rebuild)) * kLeastOfAFamily > memory / 8) {
    plan_.lacks_rebuilds = true;
    for (Member* family : families | std::views::filter(is_rebuild))
      family->in_outline = Plan::InOutline::kAbsent;
    std::erase_if(families, is_rebuild);
  }
  // Prefer the earliest of the families with failures, and the latest of the others.
  std::ranges::stable_sort(families, std::greater(), [](const Member* family) {
    return std::pair(family->need,
                     family->need == Need::kHadTrouble ? ~number(family->first) : number(family->last));
  });
  uint64_t used = 0;
  uint64_t abridged = 0;
  for (Member* family : families) {
    if (used > memory / 8 && !family->is_repeated) {
      ++abridged;
      continue;
    }
    family->in_outline = Plan::InOutline::kWhole;
    used += family->memory;
  }
  const uint64_t each = memory / 16 / (abridged + 1);
  plan_.nodes_when_abridged =
      static_cast<uint32_t>(1 + (each / memory_of_record(record::NodeAdded::kNumber, 100)));
}

void FamilyFinder::conclude(uint64_t memory) {
  end_captures();
  find_troubled_captures();
  const std::vector<Member*> families = gather_families();
  form_groups(families, memory);
  choose_for_outline(families, memory);
  plan_.families.assign(members_.begin(), members_.end());
  for (auto& [id, graph] : plan_.graphs) graph.family = root(graph.family, &Member::family);
  for (auto& [id, executable] : plan_.executables)
    executable.family = root(executable.family, &Member::family);
}

}  // namespace ctrace
