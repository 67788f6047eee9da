// Hands one file to the Perfetto UI, over HTTP on the loopback address.
#pragma once

#include <filesystem>
#include <string>

#include "recording/file.h"

namespace ctrace::cli {

inline constexpr std::string_view kPerfettoOrigin = "https://ui.perfetto.dev";

class OneTimeServer {
 public:
  // Port 0 takes any that is free. Throws if the file cannot be read or the port is taken.
  OneTimeServer(const std::filesystem::path& file, uint16_t port);
  ~OneTimeServer();
  OneTimeServer(const OneTimeServer&) = delete;
  OneTimeServer& operator=(const OneTimeServer&) = delete;

  [[nodiscard]] uint16_t port() const { return port_; }
  // The only URL path that is served, with its leading slash.
  [[nodiscard]] const std::string& path() const { return path_; }

  // Returns once the file has been sent whole.
  void serve() const;

 private:
  [[nodiscard]] bool answer(int client) const;

  File file_;
  std::string path_;
  int socket_;
  uint16_t port_;
};

}  // namespace ctrace::cli
