#include "recording/finished_writer.h"

#include <unistd.h>
#include <zstd.h>

#include <memory>
#include <stdexcept>

#include "recording/checksum.h"
#include "recording/chunk_buffers.h"

namespace ctrace {

FinishedWriter::FinishedWriter(const std::filesystem::path& path, int64_t epoch)
    : file_(path), buffer_file_(buffer_file_of(path)), epoch_(epoch) {
  file_.append(bytes_of(FileHeader{.epoch = epoch, .chunks_plus_one = 1}));
}

void FinishedWriter::add_chunk(ChunkHeader header, std::string_view records) {
  ++chunks_;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(records.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), records.data(), records.size());
  if (ZSTD_isError(size) != 0) {
    throw std::runtime_error(std::string("cannot compress the recording: ") + ZSTD_getErrorName(size));
  }
  frame.resize(size);
  header.compression = Compression::kZstd;
  header.stored = static_cast<uint32_t>(size);
  header.committed = static_cast<uint32_t>(records.size());
  header.checksum = checksum_of(header, frame, epoch_);
  file_.append(bytes_of(header));
  file_.append(frame);
}

void FinishedWriter::commit() {
  file_.overwrite(offsetof(FileHeader, chunks_plus_one), bytes_of(chunks_ + 1));
  file_.commit(/*durable=*/true);
  unlink(buffer_file_.c_str());
}

}  // namespace ctrace
