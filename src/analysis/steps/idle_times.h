// Estimates how long the GPU would be idle in a step without tracing. docs/advice.md explains the method.
#pragma once

#include <vector>

#include "analysis/steps/steps.h"

namespace ctrace {

// How fast the host ran: the mean time between the step's requests, without the longest tenth. 0 if there are
// too few requests.
Nanoseconds usual_interval(const Steps& steps, const Step& step);
// The idle time before each of the step's requests, followed by the idle time after the last. `host_speed` is
// the fraction of its full speed at which the host ran this step.
std::vector<Nanoseconds> untraced_idle_times(const Steps& steps, const Step& step, double host_speed = 1);
// Subtracts from `idle` the time in which submitted work waited for the GPU, as happens on a shared GPU.
// Returns that time.
Nanoseconds take_out_held_up(const Steps& steps, const Step& step, std::vector<Nanoseconds>& idle);
Nanoseconds untraced_time(const Steps& steps, const Step& step);

}  // namespace ctrace
