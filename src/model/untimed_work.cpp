// The light engine has no records of eager work. All that is known of it comes from the calls that launched
// it.
#include <optional>

#include "model/load_stages.h"

namespace ctrace {
namespace {

std::optional<Work> work_called(std::string_view name) {
  if (name.starts_with("cuLaunch") && !name.starts_with("cuLaunchHost")) return Work{};
  if (name.starts_with("cuMemset")) return Work{.kind = WorkKind::kMemset};
  if (!name.starts_with("cuMemcpy")) return std::nullopt;
  Work copy{.kind = WorkKind::kCopy};
  for (const auto& [start, kind] : {std::pair("cuMemcpyHtoD", 1), {"cuMemcpyDtoH", 2}, {"cuMemcpyDtoD", 8}}) {
    if (name.starts_with(start)) copy.copy_kind = static_cast<uint8_t>(kind);
  }
  return copy;
}

// A Part without nodes cannot use them to find which calls were captured.
bool may_be_captured(const Process& process, const Call& call) {
  if (process.part.has_nodes) return false;
  const auto next = std::ranges::upper_bound(process.built.captures, call.start, {},
                                             [](const Capture& one) { return one.began.time; });
  if (next == process.built.captures.begin()) return false;
  const std::optional<Moment>& ended = std::prev(next)->ended;
  return ended && ended->time > call.start;
}

}  // namespace

void list_untimed_work(Process& process) {
  if (!process.is_light()) return;
  std::unordered_set<Correlation> captured;
  for (const Change& change : process.host.changes) {
    if (std::holds_alternative<record::NodeAdded>(change.record)) captured.insert(change.moment.correlation);
  }
  for (const Call& call : process.host.calls) {
    std::optional<Work> work = work_called(process.strings.raw(call.name));
    if (!work || !process.part.covers(call.correlation) || !call.returned || call.result != 0 ||
        captured.contains(call.correlation) || may_be_captured(process, call))
      continue;
    work->start = call.start;
    work->correlation = call.correlation;
    process.device.untimed_work.push_back(*work);
  }
}

}  // namespace ctrace
