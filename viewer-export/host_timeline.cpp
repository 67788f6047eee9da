// The host's threads: calls, the nodes that they created, and failures.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/naming.h"
#include "viewer-export/call_arguments.h"
#include "viewer-export/canvas.h"
#include "viewer-export/node_arguments.h"

namespace ctrace {
namespace {

std::string_view category_of(Api api) {
  if (api == Api::kVulkan) return "vulkan";
  return api == Api::kRuntime ? "cuda_runtime" : "cuda_driver";
}

// Walks a list that is sorted by correlation id, in step with the calls.
template <class Item>
class Cursor {
 public:
  using List = std::vector<std::pair<Correlation, Item>>;
  explicit Cursor(List items) : items_(std::move(items)) {
    std::ranges::stable_sort(items_, {}, &List::value_type::first);
  }

  std::span<const typename List::value_type> take(const Call& call) {
    while (next_ < items_.size() && items_[next_].first < call.correlation) ++next_;
    const size_t first = next_;
    while (next_ < items_.size() && items_[next_].first <= call.last_id()) ++next_;
    return std::span(items_).subspan(first, next_ - first);
  }

 private:
  List items_;
  size_t next_ = 0;
};

template <class Items>
auto by_call(const Items& items) {
  typename Cursor<const typename Items::value_type*>::List list;
  list.reserve(items.size());
  for (const auto& item : items) list.emplace_back(item.moment.correlation, &item);
  return Cursor<const typename Items::value_type*>(std::move(list));
}

class HostTimeline {
 public:
  HostTimeline(const Canvas& canvas, const CallArrows& arrows)
      : canvas_(canvas),
        process_(canvas.process),
        call_arguments_(process_),
        arrows_(arrows),
        changes_(by_call(process_.host.changes)),
        launches_(by_call(process_.device.launches)),
        failures_(by_call(process_.host.failures)) {}

  void draw() {
    draw_annotations(canvas_, [this](ThreadId thread) { return track_of(thread); });
    for (const Call& call : process_.host.calls) {
      if (is_failure(call.result) ? canvas_.shows_failure(call.start, call.duration)
                                  : canvas_.shows(call.start, call.duration))
        draw_call(call);
    }
    for (const Change& change : process_.host.changes) {
      if (std::holds_alternative<record::NodeAdded>(change.record) && canvas_.shows(change.moment.time) &&
          process_.call(change.moment.correlation) == nullptr)
        draw_node(change, change.moment.time, 0);
    }
    for (const Failure& failure : process_.host.failures) {
      if (failure.moment.correlation != Correlation{} || !canvas_.shows_failure(failure.moment.time))
        continue;
      Style style{.category = category_of(failure.api),
                  .name = failure.call,
                  .arguments = {{"result", result_name(failure.api, failure.result)}}};
      if (!failure.reason.empty()) style.arguments["driver"] = failure.reason;
      style.arguments.update(origin_arguments(failure.moment.origin));
      canvas_.sink.instant(style, track_of(failure.moment.thread), canvas_.offset + failure.moment.time);
    }
    if (!process_.status.ended && canvas_.shows_failure(process_.coverage.last_time)) {
      canvas_.sink.instant({.category = "cupti_trace", .name = "recording cut short"},
                           track_of(ThreadId{process_.identity.info.pid}),
                           canvas_.offset + process_.coverage.last_time);
    }
    draw_live_executables();
  }

  void draw_finding(const Finding& finding, const Moment& moment) {
    if (!canvas_.shows_failure(moment.time)) return;
    Style style{.category = "finding",
                .name = std::string(finding.id),
                .arguments = {{"id", finding.id},
                              {"severity", name_of(finding.severity)},
                              {"message", finding.message},
                              {"count", finding.count},
                              {"evidence", finding.evidence},
                              {"help", finding.help}}};
    style.arguments.update(origin_arguments(moment.origin));
    canvas_.sink.instant(style, track_of(moment.thread), canvas_.offset + moment.time);
  }

 private:
  Track track_of(ThreadId thread) {
    const Track track = canvas_.host_track(number(thread));
    if (declared_.insert(thread).second) {
      const auto name = process_.host.threads.find(thread);
      canvas_.sink.thread(track, (name == process_.host.threads.end() ? "thread" : name->second) +
                                     (process_.identity.vulkan ? " (Vulkan)" : ""));
    }
    return track;
  }

  const Json& origin_arguments(OriginId id) {
    const auto [entry, added] = origins_.try_emplace(id);
    if (added) entry->second = whole_origin_arguments(process_, id);
    return entry->second;
  }

  const Style& plain_style(const Call& call) {
    const auto [entry, added] = plain_styles_.try_emplace({call.name, call.result, call.stream});
    if (!added) return entry->second;
    entry->second = {.category = category_of(call.api),
                     .name = process_.strings.raw(call.name),
                     .arguments = {{"result", result_name(call.api, call.result)}}};
    if (call.stream != Address{}) entry->second.arguments["stream handle"] = hex(call.stream);
    return entry->second;
  }

  void draw_call(const Call& call) {
    arguments_ = {{.name = "correlation", .value = number(call.correlation)}};
    for (const auto& [correlation, launch] : launches_.take(call)) {
      const Executable* executable = process_.executable(launch->executable);
      if (executable == nullptr || launch->from_device || call.more_ids != 0) continue;
      arguments_.push_back({.name = "graph id", .value = number(executable->graph)});
      arguments_.push_back({.name = "executable id", .value = number(executable->id)});
    }
    arrows_out_.clear();
    for (const auto& [correlation, id] : arrows_.take(call))
      arrows_out_.push_back({.id = id, .kind = ArrowKind::kLaunch});
    const Slice slice{.track = track_of(call.thread),
                      .start = canvas_.offset + call.start,
                      .duration = call.duration,
                      .arguments = arguments_,
                      .arrows_out = arrows_out_};

    const auto changes = changes_.take(call);
    const auto failures = failures_.take(call);
    if (changes.empty() && failures.empty() && call.returned)
      return canvas_.sink.slice(plain_style(call), slice);
    Style style = plain_style(call);
    style.serialised.clear();
    if (!call.returned) style.arguments = {{"result", "did not return"}};
    for (const auto& [correlation, change] : changes) call_arguments_.add(*change, style.arguments);
    if (!failures.empty() && !failures.front().second->reason.empty())
      style.arguments["driver"] = failures.front().second->reason;
    const auto adds_node = [](const auto& change) {
      return std::holds_alternative<record::NodeAdded>(change.second->record);
    };
    if (std::ranges::none_of(changes, adds_node)) style.arguments.update(origin_arguments(call.origin));
    canvas_.sink.slice(style, slice);
    for (const auto& change : changes) {
      if (adds_node(change)) draw_node(*change.second, call.start, call.duration);
    }
  }

  void draw_node(const Change& change, Nanoseconds start, Nanoseconds duration) {
    const auto& added = std::get<record::NodeAdded>(change.record);
    Style style{.category = "graph_node",
                .name = node_label(process_, *added.params),
                .arguments = {{"graph id", number(graph_of(added.node))},
                              {"graph node id", number(added.node)},
                              {"node", node_text(added.node)},
                              {"captured", added.captured},
                              {"dependencies", dependency_arguments(added.dependencies)}}};
    style.arguments.update(params_arguments(process_, *added.params, change.moment.sequence));
    style.arguments.update(origin_arguments(change.moment.origin));
    if (const SharedNode* node = find_node(process_.built.graphs, added.node)) {
      for (const GraphId nested : (*node)->nested) style.arguments["nested graphs"].push_back(number(nested));
    }
    canvas_.sink.slice(
        style,
        {.track = track_of(change.moment.thread), .start = canvas_.offset + start, .duration = duration});
  }

  void draw_live_executables() const {
    std::vector<std::pair<Nanoseconds, bool>> steps;  // true: one fewer
    for (const auto& [id, executable] : process_.built.executables) {
      steps.emplace_back(executable.created.time, false);
      if (executable.destroyed)
        steps.emplace_back(std::max(executable.destroyed->time, executable.created.time), true);
    }
    std::ranges::sort(steps);
    for (uint64_t live = 0; const auto& [time, destroyed] : steps) {
      live = destroyed ? live - 1 : live + 1;
      if (canvas_.shows(time))
        canvas_.sink.counter(canvas_.pid, "live",
                             process_.identity.vulkan ? "command buffers" : "executables",
                             canvas_.offset + time, live);
    }
  }

  const Canvas& canvas_;
  const Process& process_;
  CallArguments call_arguments_;
  Cursor<uint64_t> arrows_;
  Cursor<const Change*> changes_;
  Cursor<const Launch*> launches_;
  Cursor<const Failure*> failures_;
  std::set<ThreadId> declared_;
  std::map<OriginId, Json> origins_;
  std::map<std::tuple<StringId, uint32_t, Address>, Style> plain_styles_;
  std::vector<Argument> arguments_;
  std::vector<Arrow> arrows_out_;
};

}  // namespace

void draw_host(const Canvas& canvas, const CallArrows& arrows, std::span<const PlacedFinding> findings) {
  HostTimeline timeline(canvas, arrows);
  timeline.draw();
  for (const auto& [finding, moment] : findings) timeline.draw_finding(*finding, moment);
}

}  // namespace ctrace
