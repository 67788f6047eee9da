// `kernels` and `origins`: the time of replays and of eager work, summed by name or by where it came from.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/steps/steps.h"
#include "analysis/time_sums.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/counter_columns.h"
#include "report/light_notes.h"
#include "report/origin_keys.h"
#include "report/reports.h"
#include "report/step_notes.h"

namespace ctrace {
namespace {

using Keys = std::set<std::string>;

// "layers.*.mlp" if the paths differ only in numbers; otherwise the slowest, as in "layers.2.mlp.up and 20
// more".
std::string modules_text(const std::map<std::string, double>& modules) {
  if (modules.size() <= 1) return modules.empty() ? "" : modules.begin()->first;
  std::set<std::string> patterns;
  for (const auto& [path, time] : modules) {
    std::string pattern;
    for (const char c : path) {
      const bool is_digit = c >= '0' && c <= '9';
      if (!is_digit || !pattern.ends_with('*')) pattern += is_digit ? '*' : c;
    }
    patterns.insert(pattern);
  }
  if (patterns.size() == 1) return *patterns.begin();
  const auto slowest = std::ranges::max_element(modules, {}, [](const auto& one) { return one.second; });
  return fmt::format("{} and {} more", slowest->first, count_text(modules.size() - 1));
}

bool differ_in_launches(const TimeSums& sums) {
  return std::ranges::any_of(sums.by_key, [&](const auto& entry) {
    return entry.second.nodes != 0 && entry.second.launches != sums.whole.launches;
  });
}

// Where a step launches several graphs, the time per step says more than the mean of their replays.
bool is_per_step(const TimeSums& sums) {
  return sums.steps != 0 && 2 * sums.launches_in_steps > 3 * sums.steps;
}

void add_replays(const ReportInput& input, const std::vector<Profile>& profiles, TimeSums& sums) {
  std::map<const Process*, size_t> executables;
  for (const Profile& profile : profiles) ++executables[profile.process];
  const bool has_several = executables.size() < profiles.size();
  std::map<std::pair<const Process*, ExecutableId>, size_t> launches;
  for (const auto& [process, count] : executables) {
    if (!has_several) break;
    const Steps steps(*process, input.choice.step);
    sums.steps += steps.all().size();
    for (const Step& step : steps.all()) {
      for (const GpuRequest& request : steps.requests_of(step)) {
        if (request.launch != nullptr) ++launches[{process, request.launch->executable}];
      }
    }
  }
  for (const Profile& profile : profiles)
    sums.add(profile, launches[{profile.process, profile.executable->id}]);
}

// Eager work belongs to no graph, so --graph leaves it out.
TimeSums sum_up(const ReportInput& input, Report& report, bool needs_origins, TimeSums::KeysOf keys_of) {
  TimeSums sums(std::move(keys_of));
  require_range(input.trace, input.choice.step);
  add_replays(input, input.profiles(report), sums);
  double setup = 0;
  double without_origins = 0;
  for (const Process& process : input.trace.processes) {
    const std::vector<EagerWork> eager =
        input.choice.graph.empty() ? eager_work(process) : std::vector<EagerWork>();
    const bool has_origins =
        std::ranges::any_of(eager, [](const auto& one) { return one.origin != OriginId{}; });
    for (const EagerWork& work : eager) {
      if (needs_origins && !has_origins) {
        without_origins += work.time;
      } else if (input.choice.setup || !work.is_setup) {
        sums.add(process, work);
      } else {
        setup += work.time;
      }
    }
  }
  if (input.choice.graph.empty()) note_untimed_work(report, input.trace);
  const TimeSum& whole = sums.whole;
  if (whole.eager_operations != 0) {
    std::erase(report.notes, kNoGraphWasLaunched);
    report.notes.push_back(
        whole.nodes == 0 ? fmt::format("all of this time is eager work: {} launched outside graphs",
                                       count_text(whole.eager_operations, "operation"))
                         : "\"share\" and \"total\" count replays only; \"share incl. eager\" also counts "
                           "eager work, including the warm-up");
  }
  if (differ_in_launches(sums) && !is_per_step(sums))
    report.notes.push_back(
        fmt::format("\"per replay\" is averaged over all {}, while \"min\" and \"max\" cover only the "
                    "replays that contain the row",
                    count_text(whole.launches, "launch", "launches")));
  if (setup != 0)
    report.notes.push_back(
        fmt::format("left out {} of GPU time spent on building, loading and autotuning the model; add "
                    "--setup to include it",
                    time_cell(setup).text({"", Unit::kTime})));
  if (without_origins != 0)
    report.notes.push_back(fmt::format("left out {} of eager work whose source locations were not recorded",
                                       time_cell(without_origins).text({"", Unit::kTime})));
  return sums;
}

// The column that says what each row is. CSV and JSON call it `origin`, whatever --by was.
Column origin_column(const std::string& by) {
  const auto column = [](const char* heading, const char* meaning) {
    return plain_column("origin", Unit::kText, meaning).titled(heading);
  };
  if (by == "function")
    return column("function", "The function of the program that launched or captured the work.");
  if (by == "range")
    return column("NVTX range", "The innermost NVTX range in which the work was launched or captured.");
  if (by == "module")
    return column("module", "The module that the work ran in, indented under its parent module.");
  if (by == "class") return column("class", "The class of the modules that the work ran in.");
  if (by == "phase") return column("phase", "The forward pass, the backward pass, the optimizer or setup.");
  return column("source line", "The line of the program that launched or captured the work.");
}

Table empty_table(const TimeSums& sums, const std::string& name, Column key) {
  const bool has_replays = sums.whole.nodes != 0;
  const bool is_per_replay = has_replays && !is_per_step(sums);
  const bool has_both = has_replays && sums.whole.eager_operations != 0;
  Table table{
      .name = name,
      .columns = {
          plain_column("share", Unit::kShare,
                       has_replays ? "The row's share of the GPU time of all replays."
                                   : "The row's share of the GPU time of all eager work."),
          plain_column("per replay", Unit::kTime,
                       "The row's total time divided by the launches of all graphs in the table.")
              .shown_if(is_per_replay),
          plain_column("min", Unit::kTime,
                       "The row's shortest time in any sampled replay of a graph that contains it.")
              .shown_if(is_per_replay),
          plain_column("max", Unit::kTime,
                       "The row's longest time in any sampled replay of a graph that contains it.")
              .shown_if(is_per_replay),
          plain_column("total", Unit::kTime,
                       has_replays ? "The row's GPU time in all replays, without eager work."
                                   : "GPU time of the row's eager work."),
          explained_column("samples", Unit::kCount, "Number of replays in which the row's nodes were timed.")
              .shown_if(has_replays),
          plain_column("launches", Unit::kCount,
                       "Number of launches of the graphs that contain the row's nodes.")
              .shown_if(differ_in_launches(sums)),
          plain_column("nodes", Unit::kCount, "Number of nodes that the row adds up, in all graphs together.")
              .shown_if(has_replays),
          bandwidth_column(), std::move(key).at_line_end(),
          explained_column("eager", Unit::kTime,
                           "GPU time of eager work: kernels, copies and memsets launched outside graphs, "
                           "warm-up included.")
              .shown_if(has_both),
          plain_column("eager operations", Unit::kCount,
                       "Number of kernels, copies and memsets launched outside graphs.")
              .shown_if(!has_replays),
          plain_column("overall", Unit::kShare,
                       "The row's share of the GPU time of replays and eager work together.")
              .titled("share incl. eager")
              .shown_if(has_both),
          explained_column("backward", Unit::kTime,
                           "The part of the row's GPU time, replayed or eager, that is in the backward pass.")
              .titled(has_both ? "backward incl. eager" : "backward"),
          plain_column("module", Unit::kText, "The modules that the row's work ran in.").shortened_to(52),
          explained_column("per step", Unit::kTime,
                           "The row's GPU time in the replays of an average step, without eager work.")
              .shown_if(is_per_step(sums))
              .at_line_start()}};
  for (Column& column : table.columns) column.hides_zero = has_both;
  return table;
}

// Shares are relative to `all`.
std::vector<Cell> row_of(const TimeSums& sums, const std::string& key, const TimeSum& all) {
  const TimeSum& sum = sums.by_key.at(key);
  const bool has_replays = sums.whole.nodes != 0;
  const double total = has_replays ? sum.replayed : sum.eager;
  const auto time_if_any = [](double time) { return cell_if(time != 0, time_cell(time)); };
  return {ratio_of(total, has_replays ? all.replayed : all.eager),
          time_cell(sum.replayed / static_cast<double>(std::max<size_t>(sums.whole.launches, 1))),
          sum.nodes == 0 ? 0 : sum.min,
          sum.max,
          time_cell(total),
          sum.samples,
          sum.launches,
          sum.nodes,
          cell_if(!sum.has_kernels, bandwidth_cell(sum.bytes, sum.total())),
          key,
          time_if_any(sum.eager),
          sum.eager_operations,
          ratio_of(sum.total(), all.total()),
          time_if_any(sum.backward == 0 ? 0 : sum.total() * sum.backward / (sum.by_node + sum.eager)),
          cell_if_any(modules_text(sum.modules)),
          cell_if(sums.steps != 0,
                  time_cell(sum.in_steps / static_cast<double>(std::max<size_t>(sums.steps, 1))))};
}

// A sum of medians is not the median of the sums, so rows that do not overlap are added up, to make 100%.
TimeSum sum_of_rows(const TimeSums& sums) {
  TimeSum all;
  for (const auto& [key, sum] : sums.by_key) {
    all.replayed += sum.replayed;
    all.eager += sum.eager;
  }
  return all;
}

Table flat_table(const TimeSums& sums, Table table, const TimeSum& all) {
  for (const auto& [key, sum] : sums.by_key) table.rows.push_back(row_of(sums, key, all));
  table.sort_by("overall");
  return table;
}

void add_counters(const ReportInput& input, const TimeSums& sums, Report& report) {
  Table& table = report.tables.back();
  const auto key = std::ranges::find_if(table.columns, &Column::ends_line) - table.columns.begin();
  std::vector<CounterTotals> of_rows;
  of_rows.reserve(table.rows.size());
  for (const std::vector<Cell>& row : table.rows)
    of_rows.push_back(sums.by_key.at(row[static_cast<size_t>(key)].json().get<std::string>()).counters);
  const TimeSum& whole = sums.whole;
  add_counter_columns(input.trace, of_rows, whole.by_node == 0 ? 1 : whole.counters.time / whole.by_node,
                      table, report);
}

// The modules of all processes, by their paths.
class PathTree {
 public:
  void add(const TimedPart& part, const Keys& keys) {
    const ModuleTree& modules = part.process.source.modules;
    std::string parent;
    const auto add_below_parent = [&](const std::string& path, const std::string& class_name) {
      if (!path.empty() && classes_.try_emplace(path, class_name).second) children_[parent].push_back(path);
      parent = path;
    };
    for (const ModuleId id : modules.lineage(part.origin.module))
      add_below_parent(modules[id].path, modules[id].class_name);
    if (part.origin.module == ModuleId{}) add_below_parent(*keys.begin(), "");
  }

  Table table_of(const TimeSums& sums, Table table) {
    table.columns.insert(
        table.columns.end(),
        {plain_column("class", Unit::kText, "The module's class."),
         plain_column("depth", Unit::kCount, "How deeply the module is nested in the model, from 0.")
             .shown_if(false)});
    table.ranked_by = sums.whole.nodes != 0 && sums.whole.eager != 0 ? "overall" : "total";
    table.indented_by = "depth";
    add_rows(sums, "", 0, table);
    return table;
  }

 private:
  void add_rows(const TimeSums& sums, const std::string& parent, size_t depth, Table& table) {
    std::vector<std::string> paths = children_[parent];
    std::ranges::stable_sort(paths, std::greater(), [&](const auto& path) {
      return std::pair(!classes_[path].empty(), sums.by_key.at(path).total());
    });
    for (const std::string& path : paths) {
      std::vector<Cell>& row = table.rows.emplace_back(row_of(sums, path, sums.whole));
      *std::prev(row.end(), 2) = cell_if(!classes_[path].empty(), path);
      row.insert(row.end(), {cell_if_any(classes_[path]), depth});
      add_rows(sums, path, depth + 1, table);
    }
  }

  std::map<std::string, std::string> classes_;
  std::map<std::string, std::vector<std::string>> children_;
};

void add_origin_notes(const TimeSums& sums, const std::string& by, Report& report) {
  constexpr double kWorthSaying = 0.005;
  const bool is_by_module = by == "module" || by == "class";
  if (sums.needs_recompiling > kWorthSaying * sums.whole.total())
    report.notes.push_back(
        fmt::format("{:.0f}% of this time has no exact source line or module, because torch.compile's cache "
                    "does not store them; record with --recompile to get them",
                    std::ceil(100 * sums.needs_recompiling / sums.whole.total())));
  if (sums.estimated != 0 && by != "range")
    report.notes.push_back(
        fmt::format("call stacks were recorded for only a sample of the eager launches; {} got "
                    "the source location of a similar launch",
                    count_text(sums.estimated, "other launch", "other launches")));
  if (sums.whole.modules.empty() && is_by_module)
    report.notes.emplace_back(
        "no GPU work was launched inside an nn.Module, a Flax module or a jax.named_scope");
  if (!sums.whole.modules.empty() && is_by_module)
    report.notes.emplace_back("a module's time includes the time of its submodules");
  const auto is_outside_its_range = [&](const auto& entry) {
    const TimeSum& sum = entry.second;
    const double each = sum.replayed / static_cast<double>(std::max<size_t>(sum.launches, 1));
    return sum.nodes != 0 &&
           (each + 1 < static_cast<double>(sum.min) || each - 1 > static_cast<double>(sum.max));
  };
  if (!is_per_step(sums) && std::ranges::any_of(sums.by_key, is_outside_its_range))
    report.notes.emplace_back(
        R"("per replay" adds up the nodes' medians, so it can lie just outside "min" and "max")");
  if (!sums.whole.modules.empty() && by == "line")
    report.notes.emplace_back(
        "use --by module for the time of each layer, or --by class to sum over layers of the same class");
}

}  // namespace

Report kernels_report(const ReportInput& input) {
  Report report;
  const TimeSums sums =
      sum_up(input, report, /*needs_origins=*/false, [](const TimedPart& part) { return Keys{part.name}; });
  const Column key = plain_column("kernel", Unit::kText, "The kernel's name, or memcpy or memset.");
  report.tables.push_back(flat_table(sums, empty_table(sums, "kernels", key), sum_of_rows(sums)));
  add_counters(input, sums, report);
  return report;
}

Report origins_report(const ReportInput& input) {
  const std::string& by = input.choice.by;
  Report report;
  PathTree tree;
  TimeSums sums = sum_up(input, report, /*needs_origins=*/true, [&](const TimedPart& part) {
    Keys keys = origin_keys(part, by);
    if (by == "module") tree.add(part, keys);
    return keys;
  });
  if (by == "module" || by == "class" || by == "phase") sums.make_additive();
  Table table = empty_table(sums, "origins", origin_column(by));
  std::ranges::find(table.columns, "module", &Column::name)->in_text = by == "line" || by == "function";
  report.tables.push_back(
      by == "module" ? tree.table_of(sums, std::move(table))
                     : flat_table(sums, std::move(table), by == "class" ? sums.whole : sum_of_rows(sums)));
  add_counters(input, sums, report);
  add_origin_notes(sums, by, report);
  return report;
}

}  // namespace ctrace
