#include "report/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/places.h"
#include "report/table.h"
#include "report/text.h"

namespace ctrace {
namespace {

std::vector<Frame> stack_of(const Finding& finding) {
  return mixed_stack(finding.process().source.stacks, finding.process().strings, finding.moment().origin);
}

// The program's own frames above the call at fault, which is often in a helper function.
std::vector<Frame> callers_of(const Finding& finding, const Frame& at_fault) {
  constexpr size_t kMost = 2;
  std::vector<Frame> frames = stack_of(finding);
  const auto own =
      std::ranges::find(frames, at_fault.text(), [](const Frame& frame) { return frame.text(); });
  frames.erase(frames.begin(), own == frames.end() ? own : own + 1);
  std::erase_if(frames, std::not_fn(is_users));
  frames.resize(std::min(frames.size(), kMost));
  return frames;
}

// "this happened 3 times in ranks 0, 1, 2; the first is shown"
std::string occurrences_text(const Finding& finding) {
  constexpr size_t kMostRanks = 8;
  std::vector<uint32_t> ranks;
  for (const Finding::Place& place : finding.places) {
    if (const std::optional<uint32_t> rank = place.process->identity.info.rank) ranks.push_back(*rank);
  }
  std::string where =
      finding.places.size() == 1 ? "" : " in " + count_text(finding.places.size(), "process", "processes");
  if (ranks.size() == finding.places.size() && ranks.size() <= kMostRanks &&
      std::ranges::adjacent_find(ranks) == ranks.end())
    where = fmt::format(" in rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
  if (finding.count == 1) return where.empty() ? "" : "this happened" + where;
  return fmt::format("this happened {} times{}; the first is shown", count_text(finding.count), where);
}

std::string finding_text(const Finding& finding, bool coloured) {
  const Paint severity = finding.severity == Severity::kError ? Paint::kError : Paint::kWarning;
  std::string text =
      painted(fmt::format("{}[{}]", name_of(finding.severity), finding.id), severity, coloured) +
      painted(": " + finding.message, Paint::kBold, coloured) + "\n";
  const Origin& origin = finding.origin();
  if (origin.frame) {
    text += place_text(finding.process(), *origin.frame, origin.operation, coloured);
    for (const Frame& caller : callers_of(finding, *origin.frame))
      text += "      called from " + printable(caller.text()) + "\n";
  } else if (!origin.text.empty()) {
    text += fmt::format("  {} {}\n", painted("-->", Paint::kPlace, coloured), printable(origin.text));
  }
  if (const std::string module = module_text(finding.process(), origin); !module.empty())
    text += (origin.module == ModuleId{} ? "      in phase " : "      in module ") + printable(module) +
            (origin.phase == Phase::kBackward && origin.module != ModuleId{} ? " pass\n" : "\n");
  for (const std::string& line : finding.evidence) text += "  " + printable(line) + "\n";
  if (const std::string occurrences = occurrences_text(finding); !occurrences.empty())
    text += "  " + occurrences + "\n";
  return text + "  " + painted("help:", Paint::kHelp, coloured) + " " + printable(finding.help) + "\n";
}

std::string list_text(std::string_view heading, const std::vector<std::string>& lines) {
  std::string text(lines.empty() ? "" : heading);
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text;
}

Json finding_json(const Finding& finding) {
  const Process& process = finding.process();
  const std::optional<Frame>& frame = finding.origin().frame;
  const bool has_line = frame && !frame->file.empty();
  Json stack = Json::array();
  for (const Frame& one : stack_of(finding)) stack.push_back(one.text(/*whole_path=*/true));
  Json processes = Json::array();
  for (const Finding::Place& place : finding.places) processes.push_back(process_json(*place.process));
  Json nodes = Json::array();
  for (const auto& [node, replay, arguments] : finding.nodes) {
    const Origin& origin = process.origin(node->created.origin);
    nodes.push_back({{"node", node_text(node->made_as)},
                     {"name", node_label(process, *node->params)},
                     {"origin", cell_if_any(origin.text).json()},
                     {"module", cell_if_any(process.module_path(origin)).json()},
                     {"replay", replay},
                     {"arguments", arguments}});
  }
  return {{"id", finding.id},
          {"severity", name_of(finding.severity)},
          {"message", finding.message},
          {"count", finding.count},
          {"culprit",
           {{"call", finding.call},
            {"thread", thread_name(process, finding.moment().thread)},
            {"thread id", number(finding.moment().thread)},
            {"file", has_line ? Json(frame->file) : Json()},
            {"line", has_line ? Json(frame->line) : Json()},
            {"stack", std::move(stack)},
            {"module", cell_if_any(process.module_path(finding.origin())).json()},
            {"phase", cell_if_any(name_of(finding.origin().phase)).json()},
            {"nodes", std::move(nodes)}}},
          {"evidence", finding.evidence},
          {"help", finding.help},
          {"processes", std::move(processes)},
          {"text", finding_text(finding, /*coloured=*/false)}};
}

}  // namespace

std::string findings_text(const Diagnosis& diagnosis, bool coloured, size_t most) {
  std::string text;
  for (const Finding& finding : diagnosis.findings | std::views::take(most))
    text += finding_text(finding, coloured) + "\n";
  if (diagnosis.findings.size() <= most) return text;
  std::map<std::string_view, uint64_t> rest;
  for (const Finding& finding : diagnosis.findings | std::views::drop(most)) ++rest[finding.id];
  text += "and " + count_text(diagnosis.findings.size() - most) + " more, which `cupti-trace check` shows:";
  for (const auto& [id, count] : rest)
    text += fmt::format("{} {} {}", text.ends_with(':') ? "" : ",", count_text(count), id);
  return text + "\n";
}

std::string other_failures_text(const Diagnosis& diagnosis, std::string_view indent) {
  constexpr size_t kMostLines = 8;
  if (diagnosis.other_failures.empty()) return "";
  const std::vector<Diagnosis::OtherFailure>& lines = diagnosis.other_failures;
  uint64_t calls = 0;
  for (const Diagnosis::OtherFailure& other : lines) calls += other.count;
  std::string text =
      fmt::format("{}{} that no finding explains:\n", indent, count_text(calls, "failed call"));
  for (const auto& [line, count] : lines | std::views::take(kMostLines))
    text += fmt::format("{}  {}{}\n", indent, count == 1 ? "" : count_text(count) + " x ", printable(line));
  if (lines.size() > kMostLines)
    text += fmt::format("{}  and {}\n", indent, count_text(lines.size() - kMostLines, "other kind"));
  return text;
}

std::string diagnosis_text(const Diagnosis& diagnosis, bool coloured) {
  std::string text =
      findings_text(diagnosis, coloured, diagnosis.findings.size()) + other_failures_text(diagnosis, "");
  if (!diagnosis.findings.empty()) {
    text += count_text(diagnosis.count(Severity::kError), "error") + ", " +
            count_text(diagnosis.count(Severity::kWarning), "warning");
  } else {
    text += diagnosis.obstacles.empty() ? "no findings" : "no verdict";
  }
  text += diagnosis.ignored == 0 ? "\n" : fmt::format(" ({} ignored)\n", count_text(diagnosis.ignored));
  if (diagnosis.findings.empty() && diagnosis.obstacles.empty())
    text += fmt::format("checked: {} and {}\n", count_text(diagnosis.graphs, "graph"),
                        count_text(diagnosis.launches, "launch", "launches"));
  return text +
         list_text(
             "the recording is incomplete, so findings may be missing. Fix the following and record again:\n",
             diagnosis.obstacles) +
         (diagnosis.count(Severity::kError) == 0 ? list_text("not checked:\n", diagnosis.unchecked) : "");
}

Json diagnosis_json(const Diagnosis& diagnosis) {
  Json findings = Json::array();
  for (const Finding& finding : diagnosis.findings) findings.push_back(finding_json(finding));
  Json failures = Json::array();
  for (const auto& [line, count] : diagnosis.other_failures)
    failures.push_back({{"message", line}, {"count", count}});
  return {{"findings", std::move(findings)},
          {"ignored", diagnosis.ignored},
          {"other failures", std::move(failures)},
          {"incomplete", diagnosis.obstacles},
          {"not checked", diagnosis.unchecked},
          {"checked", {{"graphs", diagnosis.graphs}, {"launches", diagnosis.launches}}}};
}

}  // namespace ctrace
