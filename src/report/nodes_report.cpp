// `nodes`: the time of each node, with its source location.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/naming.h"
#include "analysis/occupancy.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/counter_columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> node_columns(const Trace& trace, const std::vector<Profile>& profiles) {
  const bool is_light = std::ranges::any_of(trace.processes, &Process::is_light);
  // A share is of the total time, so if the launch counts differ it does not follow from the time per replay.
  const bool launches_differ = std::ranges::any_of(profiles, [&](const Profile& profile) {
    return profile.replays.launches != profiles.front().replays.launches;
  });
  return {
      process_column(),
      graph_column().shown_if(false),
      executable_column().shown_if(false),
      node_column(),
      plain_column("share", Unit::kShare, "The node's share of the total GPU time of all nodes."),
      plain_column("per replay", Unit::kTime, "Typical GPU time of the node in one replay.")
          .absent_as(is_light ? "not measured" : "untimed"),
      plain_column("min", Unit::kTime, "The node's shortest time in any sampled replay."),
      plain_column("max", Unit::kTime, "The node's longest time in any sampled replay."),
      plain_column("total", Unit::kTime, "The time per replay multiplied by the number of launches."),
      explained_column("samples", Unit::kCount, "Number of replays in which the node was timed."),
      explained_column("slack", Unit::kTime,
                       "How much longer the node could take without lengthening the critical path."),
      bandwidth_column(),
      plain_column("type", Unit::kText, "The node's type, such as kernel, memcpy or memset.").shown_if(false),
      node_name_column(),
      node_source_column().at_line_end(),
      plain_column("module", Unit::kText,
                   "The nn.Module, Flax module or JAX scope in which the node was created.")
          .shortened_to(40),
      plain_column("class", Unit::kText, "The class of the node's module.").shown_if(false),
      plain_column(
          "phase", Unit::kText,
          "Whether the node belongs to the forward pass, the backward pass, the optimizer or setup."),
      plain_column("file", Unit::kText, "The source file that created the node.").shown_if(false),
      plain_column("line", Unit::kText, "The line number in that source file.").shown_if(false),
      plain_column("lines", Unit::kText,
                   "All the source lines that went into the node, of which a fused kernel has several.")
          .shown_if(false),
      plain_column("ranges", Unit::kText, "The NVTX ranges that were open when the node was created.")
          .titled("NVTX ranges")
          .shown_if(false),
      plain_column("stack", Unit::kText,
                   "The frames of your own code that created the node, innermost first.")
          .shown_if(false),
      plain_column("grid", Unit::kText, "The kernel's grid size, in blocks.").shown_if(false),
      plain_column("block", Unit::kText, "The kernel's block size, in threads.").shown_if(false),
      launches_column().shown_if(launches_differ),
      explained_column(
          "occupancy", Unit::kShare,
          "Theoretical occupancy: the kernel's warps that fit on an SM, as a share of the SM's maximum."),
      explained_column("limited by", Unit::kText,
                       "The resource that limits the occupancy: registers, shared memory, warps or blocks."),
      explained_column("waves", Unit::kMean,
                       "The grid's blocks divided by the number of blocks that fit on the GPU at once."),
      explained_column("SMs filled", Unit::kShare,
                       "Share of the GPU's SMs that get at least one of the kernel's blocks."),
      plain_column("blocks per SM", Unit::kCount, "Number of the kernel's blocks that fit on one SM at once.")
          .shown_if(false),
      plain_column("registers", Unit::kCount, "Registers per thread.").shown_if(false),
      plain_column("shared memory", Unit::kBytes, "Static and dynamic shared memory per block.")
          .shown_if(false)};
}

double total_of(const Profile& profile, Nanoseconds time) {
  return static_cast<double>(time) * static_cast<double>(profile.replays.launches);
}

double grand_total(const std::vector<Profile>& profiles) {
  double total = 0;
  for (const Profile& profile : profiles) total += total_of(profile, profile.node_time);
  return total;
}

Cell size_cell(const KernelNode* kernel, Dim3 KernelNode::* size) {
  if (kernel == nullptr) return {};
  return fmt::format("{}x{}x{}", (kernel->*size).x, (kernel->*size).y, (kernel->*size).z);
}

Cell frames_cell(const std::vector<Frame>& frames, std::string_view between) {
  std::string text;
  for (const Frame& frame : frames) text.append(text.empty() ? "" : between).append(frame.text());
  return cell_if_any(text);
}

// The cells from `module` to `stack`. The stack has only the user's frames; the timeline has them all.
std::vector<Cell> origin_cells(const Process& process, OriginId id) {
  const Origin& origin = process.origin(id);
  const bool has_line = origin.frame && !origin.frame->file.empty();
  std::vector<Frame> stack = mixed_stack(process.source.stacks, process.strings, id);
  std::erase_if(stack, std::not_fn(is_users));
  return {cell_if_any(process.module_path(origin)),
          cell_if_any(process.source.modules[origin.module].class_name),
          cell_if_any(name_of(origin.phase)),
          has_line ? Cell(origin.frame->file) : Cell(),
          has_line ? Cell(origin.frame->line) : Cell(),
          frames_cell(origin.lines.empty() && has_line ? std::vector{*origin.frame} : origin.lines, " | "),
          cell_if_any(ranges_text(process, origin)),
          frames_cell(stack, " < ")};
}

std::vector<Cell> occupancy_cells(const KernelOnGpu& kernel) {
  const std::optional<Occupancy>& occupancy = kernel.occupancy;
  const std::optional<double> sm_share = kernel.sm_share();
  const bool has_registers = kernel.shape != nullptr && kernel.shape->registers != 0;
  return {occupancy ? Cell(occupancy->theoretical) : Cell(),
          occupancy ? Cell(occupancy->limited_by) : Cell(),
          occupancy ? Cell(occupancy->waves) : Cell(),
          sm_share ? Cell(*sm_share) : Cell(),
          occupancy ? Cell(occupancy->blocks_per_sm) : Cell(),
          has_registers ? Cell(kernel.shape->registers) : Cell(),
          has_registers
              ? Cell(uint64_t{kernel.shape->static_shared_memory} + kernel.shape->dynamic_shared_memory)
              : Cell()};
}

// A graph that is rebuilt, or captured for many sizes or on many ranks, fills the table with one kernel.
void note_repeats(const std::vector<Profile>& profiles, Report& report) {
  std::vector<Subject> subjects;
  subjects.reserve(profiles.size());
  for (const Profile& profile : profiles)
    subjects.push_back({.process = profile.process, .executable = profile.executable});
  ReplayGroups groups;
  groups.add(subjects);
  const std::vector<ReplayGroup> sorted = groups.sorted();
  const auto repeated = std::ranges::find_if(sorted, [](const auto& group) { return group.executables > 1; });
  if (repeated == sorted.end()) return;
  report.notes.push_back(
      fmt::format("{} has {} near-identical executable graphs, and each has its own rows here; --report "
                  "kernels and --report origins add them up",
                  repeated->label(), count_text(repeated->executables)));
}

}  // namespace

Report nodes_report(const ReportInput& input) {
  Report report;
  const std::vector<Profile> profiles = input.profiles(report);
  Table table{.name = "nodes", .columns = node_columns(input.trace, profiles)};
  std::map<std::pair<const Process*, OriginId>, std::vector<Cell>> by_origin;
  const double whole = grand_total(profiles);
  std::vector<CounterTotals> counters;
  double with_counters = 0;
  for (const Profile& profile : profiles) {
    std::ranges::copy(counters_by_slot(profile), std::back_inserter(counters));
    const Process& process = *profile.process;
    const std::vector<KernelOnGpu> kernels = kernels_on_gpu(profile);
    for (uint32_t slot = 0; slot < profile.nodes.size(); ++slot) {
      const NodeTime& time = profile.nodes[slot];
      const Node& node = profile.node(slot);
      // Under CUPTI, a node that can be timed but ran in no sample took no time. Under the light engine it
      // may instead have been timed as part of a group.
      const bool is_measured = node.is_timed() && (time.is_timed() || !process.is_light());
      const auto timed = [&](Cell cell) { return cell_if(is_measured, std::move(cell)); };
      const bool ran = time.is_timed() || !node.is_timed();
      const std::string& origin = process.origin(node.created.origin).text;
      table.rows.push_back(
          {input.process_cell(process), graph_label(process, profile.graph), number(profile.executable->id),
           slot_cell(profile.layout, slot), timed(ratio_of(total_of(profile, time.time), whole)),
           timed(time.time), timed(time.runs.count < profile.samples.size() ? 0 : time.runs.min),
           timed(time.runs.max), timed(time_cell(total_of(profile, time.time))), time.runs.count,
           cell_if(ran, profile.schedule.slack[slot]),
           bandwidth_cell(static_cast<double>(time.bytes), static_cast<double>(time.time)),
           std::string(type_name(*node.params)), node_label(process, *node.params), cell_if_any(origin)});
      with_counters += counters[table.rows.size() - 1].time > 0 ? total_of(profile, time.time) : 0;
      std::vector<Cell>& row = table.rows.back();
      std::vector<Cell>& more = by_origin[{&process, node.created.origin}];
      if (more.empty()) more = origin_cells(process, node.created.origin);
      row.insert(row.end(), more.begin(), more.end());
      row.insert(row.end(), {size_cell(node.as<KernelNode>(), &KernelNode::grid),
                             size_cell(node.as<KernelNode>(), &KernelNode::block), profile.replays.launches});
      std::ranges::move(occupancy_cells(kernels[slot]), std::back_inserter(row));
    }
  }
  if (!profiles.empty() && std::ranges::any_of(input.trace.processes, &Process::is_light))
    report.notes.emplace_back(
        "occupancy is not available, because the light engine does not record how many registers a kernel "
        "uses");
  add_counter_columns(input.trace, counters, whole == 0 ? 1 : with_counters / whole, table, report);
  note_repeats(profiles, report);
  table.sort_by("total");
  report.tables.push_back(std::move(table));
  return report;
}

}  // namespace ctrace
