// Records and node parameters as JSON, by walking their field lists.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "recording/node_params.h"
#include "recording/record_ref.h"

namespace ctrace {

using Json = nlohmann::ordered_json;
using StringLookup = std::function<std::string(StringId)>;

// An object that starts with "type". Enumerations appear by name and addresses in hexadecimal; fields that
// are absent or empty are left out.
Json describe(RecordRef record, const StringLookup& strings);
Json describe(const NodeParams& params, const StringLookup& strings);

// One line of JSON that any reader accepts: invalid UTF-8 is replaced, and all but ASCII is escaped.
std::string to_text(const Json& json);

std::string hex(Address address);
// Formats a scalar-sized value as a number ("0x0000002a"), and any other size byte by byte.
std::string hex(const Bytes& bytes);

}  // namespace ctrace
