// The enumerations that records hold, and their names.
// Those that mirror CUDA's use CUDA's numbers, so a value that is newer than this list is still recorded and
// shown.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "recording/values.h"

namespace ctrace {

enum class DriverResult : uint32_t {};
enum class RuntimeResult : uint32_t {};
enum class InstantiateResult : uint32_t {};
enum class InstantiateFlags : uint32_t { kAutoFreeOnLaunch = 1, kDeviceLaunch = 4 };
enum class UpdateResult : uint32_t {};
enum class CaptureMode : uint32_t { kGlobal, kThreadLocal, kRelaxed };
enum class EdgeType : uint32_t { kDefault, kProgrammatic };
enum class MemoryType : uint32_t { kHost = 1, kDevice, kArray, kUnified };
enum class AllocationType : uint32_t {};
enum class HandleTypes : uint32_t {};
enum class LocationType : uint32_t {};
enum class AccessFlags : uint32_t {};
enum class AccessProperty : uint32_t {};
enum class SyncPolicy : uint32_t {};
enum class ClusterPolicy : uint32_t {};
enum class SyncDomain : uint32_t {};
enum class PortableClusterMode : uint32_t {};
enum class SharedMemoryMode : uint32_t {};
enum class HostSyncMode : uint32_t {};
enum class ConditionalType : uint32_t { kIf, kWhile, kSwitch };
enum class MemoryOperationType : uint32_t {};
enum class LogLevel : uint32_t {};
enum class CopyKind : uint32_t {};
enum class CopyMemory : uint32_t {};
enum class DeviceLaunchMode : uint32_t {};

enum class Api : uint32_t { kDriver, kRuntime, kVulkan };
enum class ArgumentSource : uint32_t { kNone, kKernelParams, kExtra, kVulkanParams, kVulkanExtras };
enum class MemoryKind : uint32_t { kDevice, kPinned, kRegistered, kManaged, kPool, kMapped, kGraph };
enum class Allocator : uint32_t { kPyTorch, kCuPy };
enum class UserObjectAction : uint32_t { kCreate, kRetain, kRelease };

struct Enumerator {
  uint32_t value;
  std::string_view name;
};

struct Enumeration {
  std::span<const Enumerator> enumerators;
  bool bit_flags = false;
};

Enumeration enumeration(DriverResult);
Enumeration enumeration(RuntimeResult);
Enumeration enumeration(InstantiateResult);
Enumeration enumeration(InstantiateFlags);
Enumeration enumeration(UpdateResult);
Enumeration enumeration(CaptureMode);
Enumeration enumeration(EdgeType);
Enumeration enumeration(MemoryType);
Enumeration enumeration(AllocationType);
Enumeration enumeration(HandleTypes);
Enumeration enumeration(LocationType);
Enumeration enumeration(AccessFlags);
Enumeration enumeration(AccessProperty);
Enumeration enumeration(SyncPolicy);
Enumeration enumeration(ClusterPolicy);
Enumeration enumeration(SyncDomain);
Enumeration enumeration(PortableClusterMode);
Enumeration enumeration(SharedMemoryMode);
Enumeration enumeration(HostSyncMode);
Enumeration enumeration(ConditionalType);
Enumeration enumeration(MemoryOperationType);
Enumeration enumeration(LogLevel);
Enumeration enumeration(CopyKind);
Enumeration enumeration(CopyMemory);
Enumeration enumeration(DeviceLaunchMode);
Enumeration enumeration(Api);
Enumeration enumeration(ArgumentSource);
Enumeration enumeration(MemoryKind);
Enumeration enumeration(Allocator);
Enumeration enumeration(UserObjectAction);

template <class Enum>
concept Named = requires(Enum value) { enumeration(value); };

// The value's name; flags are joined by '|', and a value without a name appears as its number.
std::string name_in(Enumeration enumeration, uint32_t value);

template <Named Enum>
std::string name_of(Enum value) {
  return name_in(enumeration(value), number(value));
}

// A call's result under the name that its API gives it.
std::string result_name(Api api, uint32_t result);

// The answer to a query, not a failure. VK_TIMEOUT is stored as this too.
inline constexpr uint32_t kNotReady = 600;

constexpr bool is_failure(uint32_t result) { return result != 0 && result != kNotReady; }

// Whether it reports a fault on the GPU, after which every call in the context fails.
constexpr bool is_sticky(uint32_t result) {
  return result == 214 || result == 220 || result == 226 || result == 700 || result == 702 || result == 710 ||
         (result >= 714 && result <= 719) || result == 721;
}

// Whether cuStreamEndCapture with this result has taken the stream out of capture.
constexpr bool closes_capture(DriverResult result) {
  constexpr DriverResult kInvalidated{901};
  constexpr DriverResult kUnjoined{904};
  constexpr DriverResult kWrongThread{908};
  return result == DriverResult{} || result == kInvalidated || result == kUnjoined || result == kWrongThread;
}

}  // namespace ctrace
