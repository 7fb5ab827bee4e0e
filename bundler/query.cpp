#include "bundler/query.hpp"

namespace airgap {

QueryReply query_upstream(const Job& job, const Access& access, const Download& request) {
  Progress silent;
  QueryReply reply{job.depot.download({request}, access, {job.options.cache_dir}, silent).at(0)};
  const std::optional<Blob>& blob = reply.fetched.blob;
  if (const auto opened = blob ? job.depot.open(blob->digest) : std::nullopt) {
    reply.text = opened->text();
  }
  return reply;
}

}  // namespace airgap
