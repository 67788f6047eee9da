#include "loading/parts/parts.h"

namespace ctrace {
namespace {

SpillFile::Filter audiences_of(const Part& part) {
  return
      [nodes = part.has_nodes, timeline = part.has_timeline, group = part.group](const Audience& audience) {
        const bool is_its_group = audience.group == group || audience.group == Audience::kAllGroups;
        return (nodes && audience.nodes && is_its_group) || (timeline && audience.timeline);
      };
}

// Labels must be distinct across the whole run. A graph missing from the outline is one of many similar ones.
void take_labels(const Process& outline, Process& part) {
  for (auto& [id, graph] : part.built.graphs) {
    const auto known = outline.built.graphs.find(id);
    graph.label = known == outline.built.graphs.end() ? graph.shared_label : known->second.label;
  }
}

}  // namespace

std::unique_ptr<Parts> Parts::split(const Survey& survey, uint64_t memory, const Progress& progress) {
  std::optional<Plan> plan = plan_parts(survey, memory, part_of(progress, 0, 2));
  return plan ? std::make_unique<Parts>(survey, std::move(*plan), memory, part_of(progress, 1, 2)) : nullptr;
}

Parts::Parts(const Survey& survey, Plan plan, uint64_t memory, const Progress& progress)
    : plan_(std::move(plan)), memory_(memory), left_out_(route_records(survey, plan_, file_, progress)) {}

void Parts::note_left_out(Process& process) const {
  for (auto& [id, graph] : process.built.graphs) {
    const auto known = plan_.graphs.find(id);
    if (known == plan_.graphs.end() || known->second.nodes <= plan_.nodes_when_abridged) continue;
    if (!process.part.has_outline || plan_.family_of(id)->in_outline == Plan::InOutline::kAbridged)
      graph.nodes_left_out = known->second.nodes - plan_.nodes_when_abridged;
  }
  if (!process.part.has_outline) return;
  for (Launch& launch : process.device.launches) {
    const auto count = left_out_.launch_counts.find(launch.moment.correlation);
    if (count != left_out_.launch_counts.end()) launch.count = count->second;
  }
}

PartOfFile Parts::outline() const {
  return {.part = {.has_nodes = false,
                   .has_timeline = false,
                   .from = plan_.periods[plan_.tail].correlation,
                   .lacks_rebuilds = plan_.lacks_rebuilds,
                   .eager_left_out = left_out_.eager},
          .for_each_record =
              [this](const Reader::RecordVisitor& visit) { file_.read(&Audience::outline, 0, kNone, visit); },
          .note_left_out = [this](Process& process) { note_left_out(process); }};
}

void Parts::divide_by_time(Part like, std::vector<PartOfFile>& parts) const {
  const auto periods = static_cast<uint32_t>(plan_.periods.size());
  std::vector<uint64_t> own(periods);
  std::vector<uint64_t> carried(periods);  // from earlier periods
  const SpillFile::Filter is_wanted = audiences_of(like);
  file_.for_each_audience(is_wanted, [&](const Audience& audience, uint64_t memory) {
    if (audience.last == kNone) return;
    own[audience.first] += memory;
    for (uint32_t period = audience.first + 1; period <= audience.last; ++period) carried[period] += memory;
  });
  for (uint32_t first = 0, end = 0; first < periods; first = end) {
    // So that time stays linear, a part is not all graphs that an earlier one has had.
    uint64_t memory = own[end++];
    while (end < periods &&
           (carried[first] + memory + own[end] <= memory_ / 2 || 2 * memory < carried[first]))
      memory += own[end++];
    like.from = plan_.periods[first].correlation;
    like.until = end == periods ? Correlation{UINT64_MAX} : plan_.periods[end].correlation;
    const auto next = left_out_.first_replays.find(end);
    like.next_replays.clear();
    if (next != left_out_.first_replays.end()) like.next_replays = next->second;
    parts.push_back({.part = like, .for_each_record = [=, this](const Reader::RecordVisitor& visit) {
                       file_.read(is_wanted, first, end, visit);
                     }});
    if (!like.has_nodes) parts.back().note_left_out = [this](Process& process) { note_left_out(process); };
  }
}

// Those that loading finds, beside those that the file states.
void Parts::add_counters(const Process& part, Process& outline) const {
  for (const auto& [counter, amount] : part.status.counters) {
    const bool is_of_all_work = counter == Counter::kUntimedWork || counter == Counter::kWorkBeforeItsCall;
    const auto stated = left_out_.counters.find(counter);
    if (is_of_all_work ? part.part.has_timeline : part.part.has_nodes)
      outline.count(counter, amount - (stated == left_out_.counters.end() ? 0 : stated->second));
  }
}

void Parts::for_each(const std::function<Process(const PartOfFile&)>& load, Process& outline,
                     const std::function<void(const Process&)>& visit, const Progress& progress) const {
  std::vector<PartOfFile> parts;
  for (uint32_t group = 0; group < plan_.groups; ++group)
    divide_by_time({.has_outline = false, .has_timeline = plan_.groups == 1, .group = group}, parts);
  if (plan_.groups > 1) divide_by_time({.has_outline = false, .has_nodes = false}, parts);
  outline.status.counters.clear();
  for (const auto& [counter, amount] : left_out_.counters) outline.count(counter, amount);
  for (size_t done = 0; const PartOfFile& one : parts) {
    Process part = load(one);
    take_labels(outline, part);
    add_counters(part, outline);
    visit(part);
    if (progress) progress(static_cast<double>(++done) / static_cast<double>(parts.size()));
  }
}

}  // namespace ctrace
