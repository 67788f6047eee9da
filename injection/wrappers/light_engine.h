// The engine that loads no CUPTI: wrappers feed the table of calls, and events and instrumented copies give
// the times.
#pragma once

#include "injection/tracer.h"

namespace ctrace::injection {

std::unique_ptr<Engine> make_light_engine(Output& output, Origins& origins);

}  // namespace ctrace::injection
