#include "model/load_process.h"

#include "model/load_stages.h"

namespace ctrace {

Process load_process(const std::filesystem::path& file, LoadOptions options) {
  Process process;
  process.identity.file = file;
  if (options.part != nullptr) process.part = options.part->part;
  Replays replays = read_records(process, options);
  trim_to_periods(process, replays);
  process.source.origins =
      choose_origins(process.source.stacks, process.strings, options.user_code, process.source.modules);
  leave_out_rebuilds(process);
  replay_changes(process);
  if (options.part != nullptr && options.part->note_left_out) options.part->note_left_out(process);
  find_failures(process);
  join_work(process, std::move(replays));
  follow_graph_memory(process);
  label_graphs(process);
  return process;
}

}  // namespace ctrace
