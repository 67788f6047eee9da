// How long the GPU would stand idle in a step if the program were not traced. docs/advice.md has the basis.
#pragma once

#include <vector>

#include "analysis/steps/steps.h"

namespace ctrace {

// The mean time between two of its requests, without the longest tenth, which shows how fast the host ran; 0
// if it has too few.
Nanoseconds usual_interval(const Steps& steps, const Step& step);
// Before each of the step's requests began, and last after all of them. `host_speed` is the share of its full
// speed at which the host ran this step.
std::vector<Nanoseconds> untraced_idle_times(const Steps& steps, const Step& step, double host_speed = 1);
// Takes out of those the time for which the GPU left work waiting that it had been given, as it does when it
// is shared, and returns that.
Nanoseconds take_out_held_up(const Steps& steps, const Step& step, std::vector<Nanoseconds>& idle);
Nanoseconds untraced_time(const Steps& steps, const Step& step);

}  // namespace ctrace
