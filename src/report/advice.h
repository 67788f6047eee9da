// Advice as text that reads like findings, and as JSON.
#pragma once

#include <string>

#include "analysis/advice/advice.h"
#include "recording/describe.h"

namespace ctrace {

// At most `most` items, and then a count of the rest.
std::string advice_text(const AdviceList& list, bool coloured, size_t most);
Json advice_json(const AdviceList& list);

// "about 393 us of the mean step's 1.71 ms (23%)"
std::string gain_text(const Advice& advice);

}  // namespace ctrace
