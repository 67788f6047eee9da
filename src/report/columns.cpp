#include "report/columns.h"

namespace ctrace {

Column plain_column(std::string name, Unit unit, std::string meaning) {
  return {.name = std::move(name), .unit = unit, .meaning = std::move(meaning)};
}

Column explained_column(std::string name, Unit unit, std::string meaning) {
  return {.name = std::move(name), .unit = unit, .meaning = std::move(meaning), .in_legend = true};
}

Column process_column() {
  return plain_column("process", Unit::kText, "The traced process, by its rank or process id.");
}

Column graph_column() {
  return plain_column("graph", Unit::kText,
                      "The graph, named after the place in the program that created it.");
}

Column graph_id_column() { return plain_column("id", Unit::kText, "The graph's id, which --graph accepts."); }

Column executable_column() {
  return plain_column("executable", Unit::kText,
                      "The id of the executable graph, which is what the program launches.");
}

Column node_column() {
  return explained_column("node", Unit::kText,
                          "The node, as graph:node, so 1:20 is node 20 in the graph with id 1.");
}

Column node_name_column() {
  return plain_column("name", Unit::kText, "The kernel's name, or the type of any other node.");
}

Column node_source_column() {
  return plain_column("origin", Unit::kText, "The line of the program that created the node.")
      .titled("source line");
}

Column node_count_column() {
  return plain_column("nodes", Unit::kCount,
                      "Number of nodes in the graph, including those of nested graphs.");
}

Column launches_column() {
  return plain_column("launches", Unit::kCount, "Number of times the graph was launched.");
}

Column median_replay_column(std::string name) {
  return plain_column(std::move(name), Unit::kTime, "Median GPU time of a replay.");
}

Column p99_replay_column() {
  return plain_column("p99", Unit::kTime, "99th percentile of the GPU time of a replay.");
}

Column longest_replay_column() { return plain_column("max", Unit::kTime, "GPU time of the slowest replay."); }

Column total_replay_column() {
  return plain_column("total", Unit::kTime, "GPU time of all the replays together.");
}

Column instantiate_column() {
  return plain_column("instantiate", Unit::kTime, "CPU time of the call that instantiated the graph.");
}

Column bandwidth_column() {
  return plain_column("bandwidth", Unit::kBytesPerSecond, "Bytes per second moved by copies and memsets.");
}

Column pool_number_column() {
  return explained_column("pool number", Unit::kText,
                          "Identifies a memory pool; graphs with the same number share that pool.");
}

Column warm_up_steps_column() {
  return plain_column("warm-up steps", Unit::kCount,
                      "Number of steps that count as warm-up and are left out of all statistics.");
}

Column step_kind_column(std::string meaning) {
  return explained_column("kind", Unit::kText, std::move(meaning)).titled("kind of step").shortened_to(100);
}

}  // namespace ctrace
