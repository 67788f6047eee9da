// A process, where in the program things were done, its steps and findings, and what its tables lack.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/naming.h"
#include "analysis/occupancy.h"
#include "analysis/steps/step_kinds.h"
#include "tables/rows.h"

namespace ctrace {
namespace {

void write_origins(const Process& process, const ProcessRows& rows) {
  TableWriter origins(rows.database, "origins");
  for (const OriginId id : process.source.stacks.origins | std::views::keys) {
    const Origin& origin = process.origin(id);
    const Frame frame = origin.frame.value_or(Frame());
    std::vector<std::string> stack;
    for (const Frame& one : users_frames(process, id)) stack.push_back(one.text());
    origins.add(rows.global_pid, id, frame.file, unless_zero(frame.line), frame.function,
                process.source_line(frame), origin.operation, unless_zero(origin.module),
                name_of(origin.phase), ranges_text(process, origin), fmt::to_string(fmt::join(stack, " < ")));
  }
  TableWriter modules(rows.database, "modules");
  for (uint32_t id = 1; id <= process.source.modules.size(); ++id) {
    const ModelModule& module = process.source.modules[ModuleId{id}];
    modules.add(rows.global_pid, id, unless_zero(module.parent), module.name, module.path, module.class_name);
  }
}

std::string engine_of(const Process& process) {
  if (process.identity.vulkan) return "vulkan";
  return process.identity.cuda ? process.identity.cuda->engine : "";
}

}  // namespace

void write_steps(const Process& part, const std::string& range, ProcessRows& rows) {
  if (!part.part.has_timeline) return;
  TableWriter table(rows.database, "steps");
  const Steps steps(part, range, rows.asked);
  const auto write = [&](const Step& step, std::optional<uint64_t> place, std::string_view kind) {
    const auto known = [&](Nanoseconds time) { return only_if(steps.is_all_timed(step), time); };
    table.add(rows.global_pid, place, rows.offset + step.span.start, rows.offset + step.span.end, !place,
              kind, step.time(), step.parts.replay, known(step.parts.eager), known(step.parts.collectives),
              known(step.parts.idle), step.launches, step.eager_operations, step.sampled);
  };
  for (const Step& step : steps.warm_up()) write(step, std::nullopt, "");
  const std::vector<StepKind> kinds = kinds_of(steps);
  const std::vector<const StepKind*> kind_of = kind_of_each(steps, kinds);
  for (size_t at = 0; const Step& step : steps.all())
    write(step, rows.next_step + step.number, kind_of[at++]->name);
  if (!steps.all().empty()) rows.next_step += steps.all().back().number + 1;
}

void write_process(const Process& outline, ProcessRows& rows) {
  const record::Process& info = outline.identity.info;
  TableWriter(rows.database, "PROCESSES")
      .add(rows.global_pid, info.pid, outline.name(), info.host, info.rank, engine_of(outline),
           fmt::to_string(fmt::join(info.command, " ")), outline.identity.file.filename().string());
  TableWriter gpus(rows.database, "TARGET_INFO_GPU");
  for (const auto& [index, name] : outline.device.devices) {
    gpus.put(index, name);
    if (const auto limits = limits_of(outline, index))
      gpus.put(limits->sms, limits->compute_major, limits->compute_minor);
    gpus.add();
  }
  TableWriter threads(rows.database, "ThreadNames");
  for (const ThreadId thread : outline.host.threads | std::views::keys)
    threads.add(rows.strings.id_of(thread_name(outline, thread)), nullptr, rows.global_tid(thread));
  TableWriter executables(rows.database, "executables");
  for (const auto& [id, one] : rows.executables) {
    executables.add(rows.global_pid, id, one.graph, one.created, one.destroyed, one.nodes, one.launches,
                    one.samples,
                    only_if(one.samples != 0, static_cast<double>(one.launches) /
                                                  static_cast<double>(std::max<uint64_t>(one.samples, 1))));
  }
  write_origins(outline, rows);
}

void write_findings(const Diagnosis& diagnosis, const ProcessRows& rows) {
  TableWriter findings(rows.database, "findings");
  for (const Finding& finding : diagnosis.findings) {
    findings.add(rows.global_pid, finding.id, name_of(finding.severity), rows.time_of(finding.moment()),
                 finding.count, finding.message, fmt::to_string(fmt::join(finding.evidence, " | ")),
                 finding.help, finding.call, unless_zero(finding.moment().origin));
  }
}

std::vector<std::string> write_coverage(const Process& outline, const ProcessRows& rows) {
  uint64_t launches = 0;
  uint64_t samples = 0;
  for (const ProcessRows::OfExecutable& executable : rows.executables | std::views::values) {
    launches += executable.launches;
    samples += executable.samples;
  }
  std::vector<std::string> missing;
  const auto note = [&](bool applies, std::string_view what) {
    if (applies) missing.emplace_back(what);
  };
  note(samples < launches, "the kernels of replays that were timed only at graph level");
  note(rows.untimed != 0, "eager work, which the light engine does not time");
  const Nanoseconds from = rows.asked.start;
  note(!outline.has_all_launches() && (outline.coverage.windowed || !outline.covers(from, from)),
       "what happened outside the period that the recording kept");
  note(rows.asked.start != -kNever || rows.asked.end != kNever, "what happened outside --from and --to");
  note(outline.part.is_outline(),
       "exact steps, because the recording was read in parts to stay within --max-memory");
  note(!outline.was_traced(), "all data of a process that was not traced");
  note(!outline.status.ended, "the end of a process that is still running, crashed or was killed");
  for (const Counter counter : outline.status.counters | std::views::keys)
    note(counter != Counter::kWorkBeforeItsCall, meaning(counter));
  TableWriter(rows.database, "coverage")
      .add(rows.global_pid, missing.empty(), launches, samples, rows.eager, rows.untimed,
           fmt::to_string(fmt::join(missing, "; ")));
  return missing;
}

}  // namespace ctrace
