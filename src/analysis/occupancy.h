// How much of a GPU a kernel's launch configuration can fill. NVIDIA's cuda_occupancy.h is the reference, and
// a test compares the two.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/profile.h"

namespace ctrace {

inline constexpr uint64_t kWarp = 32;  // threads

// The recorded limits or, for an older recording, those known for the GPU's name. Empty if there are neither.
std::optional<record::DeviceLimits> limits_of(const Process& process, uint32_t device);

struct Occupancy {
  uint32_t blocks_per_sm = 0;
  double theoretical = 0;    // resident warps, as a share of the SM's maximum
  std::string limited_by{};  // "registers", "shared memory", "warps", "blocks", or several
  double waves = 0;
};

// `carveout` is the preferred share of shared memory, in percent. Nothing before compute capability 7.0, and
// if the kernel cannot run or its registers are not known.
std::optional<Occupancy> occupancy_of(const record::DeviceLimits& limits, const record::KernelShape& kernel,
                                      std::optional<uint32_t> carveout = {});

// The kernel of a node, as it ran in the last sample that has it.
struct KernelOnGpu {
  const record::KernelShape* shape = nullptr;  // null for other nodes, and if no sample has it
  uint32_t sms = 0;                            // 0 if the GPU is not known
  std::optional<Occupancy> occupancy{};

  // The share of SMs that can get a block.
  [[nodiscard]] std::optional<double> sm_share() const;
};
// By slot.
std::vector<KernelOnGpu> kernels_on_gpu(const Profile& profile);

}  // namespace ctrace
