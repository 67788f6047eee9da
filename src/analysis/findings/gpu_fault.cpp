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
  const std::string heard = fault.first->call + " on " + thread_phrase(process, fault.first->moment.thread);
  finding.evidence.clear();
  if (marked.empty()) {
    finding.message =
        fmt::format("the GPU faulted with {}; {} is only where the program heard of it", result, heard);
    for (std::string& line : launch_lines(process, fault.in_flight, "in flight"))
      finding.note(std::move(line));
    if (fault.in_flight.empty()) finding.note("no graph launch was in flight");
    narrow_down(finding, process, fault.in_flight);
  } else {
    finding.message = fmt::format("the GPU faulted with {} {} {}", result,
                                  fault.eager_in_flight == 0 ? "in" : "while it ran", culprit);
    const std::string where = at_place(process, finding.moment());
    blame_nodes(finding, marked);
    finding.note("the program heard of it from " + heard + where);
  }
  if (fault.eager_in_flight != 0)
    finding.note("launched and not known to have ended: " +
                 count_text(fault.eager_in_flight, "eager kernel"));

  std::unordered_set<ExecutableId> suspects;
  for (const uint32_t launch : fault.in_flight) suspects.insert(process.device.launches[launch].executable);
  bool has_suspect = false;
  for (const Finding& other : inquiry.findings) {
    if (&other == &finding ||
        std::ranges::none_of(other.executables, [&](ExecutableId id) { return suspects.contains(id); }))
      continue;
    has_suspect = true;
    finding.note(fmt::format("likely cause: the {}{}", other.id, at_place(process, other.moment())));
  }
  const auto later = std::ranges::count_if(process.host.failures, [&](const Failure& failure) {
    return is_sticky(failure.result) && inquiry.explain(failure);
  });
  if (later != 0)
    finding.note(count_text(static_cast<uint64_t>(later), "later call") + " failed because of it");
  const std::string next = fault.in_flight.empty() ? "" : locating_help(process, marked);
  finding.help =
      has_suspect ? "mend that finding first"
      : marked.empty()
          ? "CUDA does not say which kernel faulted. Run the program under `compute-sanitizer`, "
            "and check the pointers and indices that change between replays"
          : "check the pointers and indices that it is given, and those that earlier nodes write for "
            "it; `compute-sanitizer` names the instruction";
  if (!has_suspect && !next.empty()) finding.help += ". Or " + next;
}

}  // namespace ctrace
