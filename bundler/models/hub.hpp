#pragma once

#include "bundler/models/entry.hpp"
#include "bundler/source.hpp"

namespace airgap {

// What a revision of a repository led to. The lock has one line for each.
struct HubRevision {
  std::string repository, revision;  // As the user wrote them.
  std::string commit;
  std::string id;  // The hub's own name for the repository.
  // transformers' pipeline() reads these when it is given no task.
  std::string pipeline_tag, library_name;

  std::string line() const;
  static std::vector<HubRevision> all_in(const Section& section);  // Throws Code::LockInvalid.
};
inline constexpr const char* kHubRevisionsNote = "hub_revisions";

struct HubFile {
  std::string path;
  std::uint64_t size_bytes = 0;
  std::optional<Digest> digest;  // The hub tells it only of large files.
};

// The Hugging Face hub, as this machine's own clients reach it.
class HubClient {
 public:
  // Gives the supply the token.
  HubClient(const Job& job, Supply& supply);

  const std::string& endpoint() const { return endpoint_; }
  std::string url_of(const HubRevision& revision, const std::string& path) const;

  HubRevision look_up(const HubEntry& entry) const;
  std::vector<HubFile> list(const HubEntry& entry, const HubRevision& revision) const;
  // Downloads the files, which gives each its digest.
  std::vector<Blob> fetch(const HubEntry& entry, const HubRevision& revision,
                          const std::vector<HubFile>& files) const;

 private:
  std::string api_url_of(const std::string& repository) const;
  Error refusal(const HubEntry& entry, const Fetched& failed) const;
  std::string token_remedy() const;

  const Job& job_;
  Supply& supply_;
  std::string endpoint_;
  std::string token_place_;  // Empty when there is no token.
};

}  // namespace airgap
