// Which rows of the `origins` report a node or an eager operation counts for.
#pragma once

#include "analysis/time_sums.h"

namespace ctrace {

// `by` is as in ReportChoice. There are several for "module" and "class", because modules nest.
std::set<std::string> origin_keys(const TimedPart& part, const std::string& by);

}  // namespace ctrace
