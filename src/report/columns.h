// Constructors for report columns, and the columns that several reports share.
#pragma once

#include "report/table.h"

namespace ctrace {

// A column whose heading explains itself. The HTML page still shows its `meaning`.
Column plain_column(std::string name, Unit unit, std::string meaning);
// A column whose `meaning` is also printed under a text table.
Column explained_column(std::string name, Unit unit, std::string meaning);

Column process_column();
Column graph_column();
Column graph_id_column();
Column executable_column();
Column node_column();
Column node_name_column();
Column node_source_column();
Column node_count_column();
Column launches_column();
Column median_replay_column(std::string name);
Column p99_replay_column();
Column longest_replay_column();
Column total_replay_column();
Column instantiate_column();
Column bandwidth_column();
Column pool_number_column();
Column warm_up_steps_column();
Column step_kind_column(std::string meaning);

}  // namespace ctrace
