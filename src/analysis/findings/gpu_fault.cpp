// gpu-fault: what was running when the GPU faulted.
#include "analysis/findings/inquiry.h"
#include "analysis/findings/running_nodes.h"

namespace ctrace {

void find_gpu_fault(Inquiry& inquiry) {
  if (!inquiry.fault) return;
  const Process& process = inquiry.process;
  const Fault& fault = *inquiry.fault;
  const std::vector<MarkedReplay> marked = marked_replays(process);
  const std::string culprit = marked.empty() ? "" : culprit_phrase(process, marked);
  Finding& finding = *inquiry.report(Severity::kError, *fault.first, culprit);
  const std::string result = result_name(fault.first->api, fault.first->result);
  const std::string first_to_fail =
      fault.first->call + " on " + thread_phrase(process, fault.first->moment.thread);
  finding.evidence.clear();
  if (marked.empty()) {
    finding.message =
        fmt::format("the GPU faulted with {}; {} reported the error, but earlier GPU work caused it", result,
                    first_to_fail);
    for (std::string& line : launch_lines(process, fault.in_flight, "in flight at the time"))
      finding.note(std::move(line));
    if (fault.in_flight.empty()) finding.note("no graph launch was in flight");
    narrow_down(finding, process, fault.in_flight);
  } else {
    finding.message = fmt::format("the GPU faulted with {} {} {}", result,
                                  fault.eager_in_flight == 0 ? "in" : "while running", culprit);
    const std::string where = at_place(process, finding.moment());
    blame_nodes(finding, marked);
    finding.note("the error was first returned by " + first_to_fail + where);
  }
  if (fault.eager_in_flight != 0)
    finding.note(count_text(fault.eager_in_flight, "eager kernel") +
                 " (launched outside graphs) may have been running at the time");

  std::unordered_set<ExecutableId> suspects;
  for (const uint32_t launch : fault.in_flight) suspects.insert(process.device.launches[launch].executable);
  bool has_suspect = false;
  for (const Finding& other : inquiry.findings) {
    if (&other == &finding ||
        std::ranges::none_of(other.executables, [&](ExecutableId id) { return suspects.contains(id); }))
      continue;
    has_suspect = true;
    finding.note(fmt::format("likely cause: the {} finding{}", other.id, at_place(process, other.moment())));
  }
  const auto later = std::ranges::count_if(process.host.failures, [&](const Failure& failure) {
    return is_sticky(failure.result) && inquiry.explain(failure);
  });
  if (later != 0)
    finding.note(count_text(static_cast<uint64_t>(later), "later call") + " failed as a result");
  const std::string next = fault.in_flight.empty() ? "" : locating_help(process, marked);
  finding.help = has_suspect ? "fix the likely cause first; it is reported as a separate finding"
                 : marked.empty()
                     ? "CUDA does not say which kernel faulted. Run the program under `compute-sanitizer`, "
                       "and check the pointers and indices that change between replays"
                     : "check the pointers and indices passed to the running node, including those that "
                       "earlier nodes write. `compute-sanitizer` can name the faulting instruction";
  if (!has_suspect && !next.empty()) finding.help += ". Or " + next;
}

}  // namespace ctrace
