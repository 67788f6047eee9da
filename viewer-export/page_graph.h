// The nodes of one graph, as the page's script reads them.
#pragma once

#include "analysis/profile.h"
#include "viewer-export/page_arguments.h"

namespace ctrace {

// "nodes" by slot, which refer by position to "shared" values; "edges" between slots; and the "items" and
// "boxes" of FoldedGraph.
Json page_graph(const Profile& profile, bool fold_repeats, ArgumentReader& arguments);

}  // namespace ctrace
