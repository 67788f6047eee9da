// The default engine, which receives calls and GPU work from CUPTI.
#pragma once

#include "injection/tracer.h"

namespace ctrace::injection {

// Loads the driver and CUPTI.
std::unique_ptr<Engine> make_cupti_engine(Output& output, Origins& origins);

}  // namespace ctrace::injection
