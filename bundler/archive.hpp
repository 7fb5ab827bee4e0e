#pragma once

#include <functional>

#include "wheelhouse/blob_source.hpp"

namespace airgap {

// `subject` names the archive in errors, which are Code::Unsupported.

// Streams the first member whose name is wanted, out of a zip, a compressed tar, or the tars inside
// a .conda file. False when there is none.
bool read_member(const OpenBlob& archive, std::string_view subject,
                 const std::function<bool(std::string_view name)>& wanted, const ByteSink& sink);

// Streams a file that may be compressed, as plain bytes.
void decompress(const OpenBlob& file, std::string_view subject, const ByteSink& sink);

}  // namespace airgap
