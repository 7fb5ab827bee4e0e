#include "core/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "core/error.hpp"

namespace airgap {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;
using EndOfZlib = std::unique_ptr<z_stream, int (*)(z_stream*)>;

void aim_zlib(z_stream& stream, std::string_view input, std::string& output) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
}

}  // namespace

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc{};
  }
  const EndOfZlib owner{&stream, deflateEnd};
  std::string packed;
  std::string piece(64UL << 10, '\0');
  for (int status = Z_OK; status != Z_STREAM_END;) {
    aim_zlib(stream, bytes.substr(stream.total_in), piece);
    status = deflate(&stream, Z_FINISH);
    if (status == Z_STREAM_ERROR) throw std::logic_error{"zlib refuses its stream"};
    packed.append(piece, 0, piece.size() - stream.avail_out);
  }
  return packed;
}

std::string gunzip(std::string_view packed, std::size_t size_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc{};
  const EndOfZlib owner{&stream, inflateEnd};
  std::string bytes(size_bytes, '\0');
  aim_zlib(stream, packed, bytes);
  if (inflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_out != size_bytes) {
    throw Error{Code::Io, "compressed data is damaged", "run the same command again"};
  }
  return bytes;
}

}  // namespace airgap
