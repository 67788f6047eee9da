#include "analysis/occupancy.h"

#include <algorithm>
#include <array>

namespace ctrace {
namespace {

using record::DeviceLimits;

constexpr uint64_t kKiB = 1024;

uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

// An SM has four schedulers, and a warp's registers come from its scheduler's quarter.
uint64_t blocks_by_registers(const DeviceLimits& limits, uint64_t warps, uint64_t registers) {
  constexpr uint64_t kSchedulers = 4;
  constexpr uint64_t kRegistersAtATime = 256;
  const uint64_t per_warp = round_up(registers * kWarp, kRegistersAtATime);
  return limits.registers_per_sm / kSchedulers / per_warp * kSchedulers / warps;
}

// An SM divides its memory between shared memory and the L1 cache in these steps.
uint64_t carveout_for(const DeviceLimits& limits, uint64_t bytes) {
  constexpr auto kSteps = std::to_array<uint64_t>({0, 8, 16, 32, 64, 100, 132, 164, 196, 228});
  const bool is_turing = limits.compute_major == 7 && limits.compute_minor == 5;
  const auto* step =
      std::ranges::lower_bound(kSteps, round_up(std::max(bytes, is_turing ? 32 * kKiB : 0), kKiB) / kKiB);
  return std::min<uint64_t>(step == kSteps.end() ? UINT64_MAX : *step * kKiB, limits.shared_memory_per_sm);
}

uint64_t blocks_by_shared_memory(const DeviceLimits& limits, const record::KernelShape& kernel,
                                 std::optional<uint32_t> carveout) {
  const uint64_t per_block = round_up(
      uint64_t{kernel.static_shared_memory} + kernel.dynamic_shared_memory + limits.reserved_shared_memory,
      limits.compute_major < 8 ? 256 : 128);
  if (per_block == 0) return UINT64_MAX;
  const uint64_t preferred =
      uint64_t{limits.shared_memory_per_sm} * std::min(carveout.value_or(100), 100U) / 100;
  return carveout_for(limits, std::max(preferred, per_block)) / per_block;
}

}  // namespace

std::optional<DeviceLimits> limits_of(const Process& process, uint32_t device) {
  if (const auto recorded = process.device.limits.find(device); recorded != process.device.limits.end())
    return recorded->second;
  constexpr DeviceLimits kAmpere{8, 0, 108, 2048, 32, 65536, 164 * kKiB, kKiB};
  constexpr auto kHopper = [](uint32_t sms) {
    return DeviceLimits{9, 0, sms, 2048, 32, 65536, 228 * kKiB, kKiB};
  };
  constexpr auto kByName = std::to_array<std::pair<std::string_view, DeviceLimits>>({
      {"NVIDIA A100", kAmpere},
      {"NVIDIA H100 80GB HBM3", kHopper(132)},
      {"NVIDIA H100 NVL", kHopper(132)},
      {"NVIDIA H100 PCIe", kHopper(114)},
      {"NVIDIA H200", kHopper(132)},
      {"NVIDIA GH200", kHopper(132)},
  });
  const auto name = process.device.devices.find(device);
  if (name == process.device.devices.end() || contains(name->second, "MIG")) return std::nullopt;
  const auto* known =
      std::ranges::find_if(kByName, [&](const auto& one) { return name->second.starts_with(one.first); });
  return known == kByName.end() ? std::nullopt : std::optional(known->second);
}

std::optional<Occupancy> occupancy_of(const DeviceLimits& limits, const record::KernelShape& kernel,
                                      std::optional<uint32_t> carveout) {
  constexpr uint64_t kMostThreads = 1024;
  const uint64_t threads = kernel.block.volume();
  if (limits.compute_major < 7 || limits.sms == 0 || kernel.registers == 0 || threads == 0 ||
      threads > kMostThreads)
    return std::nullopt;
  const uint64_t warps = round_up(threads, kWarp) / kWarp;
  const uint64_t most_warps = limits.threads_per_sm / kWarp;
  const auto bounds = std::to_array<std::pair<std::string_view, uint64_t>>({
      {"registers", blocks_by_registers(limits, warps, kernel.registers)},
      {"shared memory", blocks_by_shared_memory(limits, kernel, carveout)},
      {"warps", most_warps / warps},
      {"blocks", limits.blocks_per_sm},
  });
  const uint64_t blocks = std::ranges::min(bounds | std::views::values);
  if (blocks == 0) return std::nullopt;
  Occupancy occupancy{
      .blocks_per_sm = static_cast<uint32_t>(blocks),
      .theoretical = static_cast<double>(blocks * warps) / static_cast<double>(most_warps),
      .waves = static_cast<double>(kernel.grid.volume()) / static_cast<double>(blocks * limits.sms)};
  for (const auto& [name, bound] : bounds) {
    if (bound == blocks) occupancy.limited_by.append(occupancy.limited_by.empty() ? "" : ", ").append(name);
  }
  return occupancy;
}

std::optional<double> KernelOnGpu::sm_share() const {
  if (shape == nullptr || sms == 0) return std::nullopt;
  return std::min(static_cast<double>(shape->grid.volume()) / sms, 1.0);
}

std::vector<KernelOnGpu> kernels_on_gpu(const Profile& profile) {
  const Process& process = *profile.process;
  std::vector<KernelOnGpu> kernels(profile.nodes.size());
  auto missing =
      std::ranges::count_if(std::views::iota(0U, static_cast<uint32_t>(kernels.size())), [&](uint32_t slot) {
        return profile.nodes[slot].is_timed() && profile.node(slot).as<KernelNode>() != nullptr;
      });
  for (auto sample = profile.samples.rbegin(); sample != profile.samples.rend() && missing > 0; ++sample) {
    for (const Work& work : process.work_of(**sample)) {
      const KernelNode* node = work.slot == kNone ? nullptr : profile.node(work.slot).as<KernelNode>();
      if (node == nullptr || work.kind != WorkKind::kKernel || kernels[work.slot].shape != nullptr) continue;
      --missing;
      KernelOnGpu& kernel = kernels[work.slot];
      kernel.shape = &process.shape_of(work);
      if (const std::optional<DeviceLimits> limits = limits_of(process, work.device)) {
        kernel.sms = limits->sms;
        kernel.occupancy = occupancy_of(*limits, *kernel.shape, node->attributes->shared_memory_carveout);
      }
    }
  }
  return kernels;
}

}  // namespace ctrace
