#pragma once

#include <mutex>
#include <string>
#include <string_view>

namespace airgap {

std::string gzip(std::string_view bytes);
// Throws Code::Io unless `packed` unpacks to exactly that size.
std::string gunzip(std::string_view packed, std::size_t size_bytes);

// Compresses on first use, once for all threads. `bytes` must outlive it.
class LazyGzip {
 public:
  explicit LazyGzip(std::string_view bytes) : bytes_(bytes) {}

  const std::string& packed() const {
    std::call_once(packing_, [this] { packed_ = gzip(bytes_); });
    return packed_;
  }

 private:
  std::string_view bytes_;
  mutable std::once_flag packing_;
  mutable std::string packed_;
};

}  // namespace airgap
