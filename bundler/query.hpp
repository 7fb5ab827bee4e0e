#pragma once

#include "bundler/source.hpp"

namespace airgap {

struct QueryReply {
  Fetched fetched;
  std::string text;  // Empty when the request failed.
};

// Asks an API for a small document. It is retried like a download, but shows no progress.
QueryReply query_upstream(const Job& job, const Access& access, const Download& request);

}  // namespace airgap
