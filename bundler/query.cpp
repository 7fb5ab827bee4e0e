#include "bundler/query.hpp"

namespace airgap {

QueryReply query_upstream(const Job& job, const Access& access, const Download& request) {
  // The caller's own step stays on show.
  struct WarningsOnly : Progress {
    explicit WarningsOnly(Progress& all) : shown(all) {}
    void warn(std::string_view message) override { shown.warn(message); }
    Progress& shown;
  } quiet{job.progress};
  QueryReply reply{job.depot.download({request}, access, {job.options.cache_dir}, quiet).at(0)};
  const std::optional<Blob>& blob = reply.fetched.blob;
  if (const auto opened = blob ? job.depot.open(blob->digest) : std::nullopt) {
    reply.text = opened->text();
  }
  return reply;
}

}  // namespace airgap
