// A file that is written in large pieces, compressed or not, and appears only when it is complete.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "recording/file.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace ctrace {

class Output {
 public:
  // A name that ends in .gz is written as one gzip member: older Perfetto stops after the first.
  explicit Output(const std::filesystem::path& path);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // Append to this, and call drain() now and then.
  std::string& buffer() { return buffer_; }
  void drain() {
    if (buffer_.size() >= kPiece) write(/*last=*/false);
  }
  void commit();

 private:
  static constexpr size_t kPiece = 256U << 10U;

  void write(bool last);

  ReplacementFile file_;
  std::unique_ptr<z_stream_s> gzip_;
  std::string buffer_;
};

}  // namespace ctrace
