// How the command asks the library which driver, CUPTI and GPUs it would use.
#pragma once

namespace ctrace {

// `topic` is "driver", "cupti" or "gpu". If not `usable`, `text` says why and what to do.
using SetupSink = void (*)(void* user, const char* topic, bool usable, const char* text);

// Finding the GPUs initialises CUDA, which takes time.
using SetupProbe = void (*)(bool with_gpus, SetupSink sink, void* user);
inline constexpr const char* kSetupProbeSymbol = "CuptiTraceProbeSetup";

}  // namespace ctrace
