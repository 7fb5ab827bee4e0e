#include "bundler/git/repository.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "wheelhouse/mirror/git_path.hpp"

namespace airgap {
namespace {

constexpr const char* kAllRefs = "*";
// The mirror opens each pack for each clone. Beyond this many, an update starts anew with one.
constexpr std::size_t kMostPacks = 100;

std::string revision_of(const GitEntry& entry) {
  return entry.revision.empty() ? kAllRefs : entry.revision;
}

// In the order in which `git checkout` tries them.
Strings ref_names_for(const std::string& revision) {
  Strings names{revision, "refs/" + revision, "refs/tags/" + revision, "refs/heads/" + revision};
  if (revision.starts_with("origin/")) names.push_back("refs/heads/" + revision.substr(7));
  return names;
}

// Another release of git may not make the same bytes again.
bool can_supply(const std::vector<Pin>& packs, Supply& supply) try {
  supply.require(packs);
  return true;
} catch (const Error& error) {
  if (error.code != Code::PinLost) throw;
  return false;
}

std::string checksum_of_packs(const std::vector<Pin>& packs, Supply& supply) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state{EVP_MD_CTX_new(),
                                                                      &EVP_MD_CTX_free};
  if (!state || EVP_DigestInit(state.get(), EVP_sha1()) != 1)
    throw Error{Code::Unsupported, "this machine's OpenSSL has no SHA-1, which git's packs need",
                "bundle on another machine"};
  const auto add = [&](std::string_view bytes) {
    EVP_DigestUpdate(state.get(), bytes.data(), bytes.size());
  };
  add(header_of_packs(packs));
  for (const Pin& pack : packs)
    supply.open(pack)
        .slice(kPackHeaderBytes, pack.blob.size_bytes - kPackHeaderBytes - kPackChecksumBytes)
        .read(add);
  std::string checksum(kPackChecksumBytes, '\0');
  EVP_DigestFinal(state.get(), reinterpret_cast<unsigned char*>(checksum.data()), nullptr);
  return to_hex(checksum);
}

}  // namespace

GitRepository::GitRepository(const Job& job, Supply& supply, const std::string& url,
                             std::vector<Pin> old)
    : job_(job),
      supply_(supply),
      old_pins_(std::move(old)),
      new_{.url = public_url(url)},
      name_(GitEntry{url}.name()) {
  const auto pinned = std::ranges::find(old_pins_, ArtifactKind::Git, &Pin::kind);
  if (pinned != old_pins_.end()) old_ = GitSnapshot::from(*pinned);
}

GitClone& GitRepository::clone() {
  return clone_ ? *clone_ : clone_.emplace(job_, supply_.access, new_.url);
}

// From the pinned packs if they are at hand, so that a lock outlives its upstream.
void GitRepository::fetch_objects(const Strings& tips) {
  if (clone().has(tips)) return;
  for (const Pin& pack : packs_among(old_pins_, name_)) {
    const auto bytes = job_.depot.open_sound(pack.blob);
    if (!bytes) break;
    clone().add_pack(*bytes);
  }
  if (clone().has(tips)) return;
  clone().fetch();
  if (clone().has(tips)) return;
  for (const auto& tip : tips) {
    if (!clone().has({tip})) clone().fetch_revision(tip);
  }
}

void GitRepository::require_objects(const Strings& tips) {
  fetch_objects(tips);
  if (clone().has(tips)) return;
  throw Error{Code::PinLost, fmt::format("{} no longer has a commit that the lock pins", new_.url),
              fmt::format("give --reuse a full bundle made from this lock, or move the pin with "
                          "'sky-airgap bundle --update {}'",
                          name_)};
}

// False when no ref has that name. A ref that was taken before keeps its commit.
bool GitRepository::take_refs(const std::string& revision, const GitRefs& refs,
                              const std::string& branch) {
  const auto take = [&](const std::string& name) {
    for (const std::string& key : {name, name + "^{}"}) {
      const GitRefs& from = old_.refs.contains(name) ? old_.refs : refs;
      if (from.contains(key)) new_.refs.emplace(key, from.at(key));
    }
    return new_.refs.at(new_.refs.contains(name + "^{}") ? name + "^{}" : name);
  };
  for (const auto& name : ref_names_for(revision == kAllRefs ? "HEAD" : revision)) {
    if (refs.contains(name)) new_.commits.emplace(revision, take(name));
  }
  if (!new_.commits.contains(revision)) return false;
  if ((revision == "HEAD" || revision == kAllRefs) && refs.contains(branch)) {
    new_.branch = branch;
    new_.commits[revision] = new_.refs["HEAD"] = take(branch);
  }
  for (const auto& [name, id] : revision == kAllRefs ? refs : GitRefs{}) {
    if (!name.ends_with("^{}")) take(name);
  }
  return true;
}

void GitRepository::take_commit(const GitEntry& entry) {
  const std::string revision = revision_of(entry);
  const bool old_refs_do = revision != kAllRefs || old_.commits.contains(kAllRefs);
  if (old_refs_do && take_refs(revision, old_.refs, old_.branch)) return;
  if (old_.commits.contains(revision)) {
    new_.commits[revision] = old_.commits.at(revision);
    return;
  }
  const GitClone::Upstream& upstream = clone().fetch();
  if (take_refs(revision, upstream.refs, upstream.branch)) return;
  const bool is_id = entry.revision.size() >= 4 &&
                     entry.revision.find_first_not_of("0123456789abcdef") == std::string::npos;
  std::string commit = is_id ? clone().commit_of(revision) : "";
  if (commit.empty() && !entry.revision.empty()) commit = clone().fetch_revision(revision);
  if (commit.empty()) {
    throw Error{Code::DownloadFailed,
                entry.revision.empty()
                    ? new_.url + " has no default branch"
                    : fmt::format("{} has no branch, tag or commit '{}'", new_.url, revision),
                fmt::format("name one that 'git ls-remote {}' shows", new_.url)};
  }
  new_.commits[revision] = commit;
  // Such as a pull request's.
  if (!is_id) new_.refs[revision.starts_with("refs/") ? revision : "refs/" + revision] = commit;
}

std::string GitRepository::add(const GitEntry& entry) try {
  if (!new_.commits.contains(revision_of(entry))) take_commit(entry);
  std::string commit = new_.commits.at(revision_of(entry));
  if (entry.with_large_files) add_once(new_.with_large_files, commit);
  if (new_.submodules.contains(commit)) return commit;
  if (std::ranges::any_of(old_.commits, [&](const auto& one) { return one.second == commit; })) {
    const auto [first, end] = old_.submodules.equal_range(commit);
    new_.submodules.insert(first, end);
    return commit;
  }
  require_objects({commit});
  for (Submodule one : clone().submodules_of(commit)) {
    supply_.access.learn_from(one.url);
    one.url = replace_all(public_url(one.url), " ", "%20");
    new_.submodules.emplace(commit, one);
  }
  return commit;
} catch (Error& error) {
  error.cause = entry.origin.says(error.cause);
  throw;
}

bool GitRepository::has_pinned(const GitEntry& entry) const {
  return old_.commits.contains(revision_of(entry));
}

std::vector<Submodule> GitRepository::submodules_of(const std::string& commit) const {
  std::vector<Submodule> found;
  for (auto [one, end] = new_.submodules.equal_range(commit); one != end; ++one)
    found.push_back(one->second);
  return found;
}

void GitRepository::check_out(const std::string& commit, const fs::path& folder) {
  require_objects({commit});
  clone().check_out(commit, folder);
}

// The old packs stay, so that a delta has only the new commits. Other branches come and go, and so
// have a pack of their own that is made anew.
std::vector<Pin> GitRepository::pack_pins() {
  std::vector<Pin> packs = packs_among(job_.locked_pins("git"), name_);
  if (new_.all_tips() == old_.all_tips()) return packs;
  require_objects(new_.all_tips());
  std::erase_if(packs, [](const Pin& pack) { return pack.notes.list(kPackTipsNote).empty(); });
  Strings base;
  for (const Pin& pack : packs)
    std::ranges::copy(pack.notes.list(kPackTipsNote), std::back_inserter(base));
  base = as_set(base);
  // After a forced push, the old packs hold what the upstream has withdrawn.
  if (packs.size() >= kMostPacks || !clone().are_reachable(base, new_.lasting_tips()) ||
      !can_supply(packs, supply_)) {
    packs.clear();
    base.clear();
  }
  const auto add_pack = [&](const Strings& tips, const Strings& noted) {
    const GitClone::Pack pack = clone().pack(tips, base);
    if (pack.objects == 0) return;
    packs.push_back(
        {.kind = ArtifactKind::Layer,
         .name = name_,
         .version = fmt::format("pack {:03}", packs.size() + 1),
         .blob = pack.blob,
         .notes = {{{"from", new_.url}, {kPackObjectsNote, std::to_string(pack.objects)}},
                   {{kPackTipsNote, noted}}}});
    base.insert(base.end(), noted.begin(), noted.end());
    base = as_set(base);
  };
  Strings fresh;
  std::ranges::set_difference(new_.lasting_tips(), base, std::back_inserter(fresh));
  add_pack(fresh, fresh);
  add_pack(new_.all_tips(), {});
  return packs;
}

void GitRepository::add_large_file_pins(std::vector<Pin>& pins) {
  const auto is_large_file = [](const Pin& pin) {
    return !pin.notes.text(kLargeFileCommitNote).empty();
  };
  if (as_set(new_.with_large_files) == old_.with_large_files) {
    std::ranges::copy_if(old_pins_, std::back_inserter(pins), is_large_file);
    return;
  }
  std::set<Blob> seen;
  for (const auto& commit : as_set(new_.with_large_files)) {
    require_objects({commit});
    for (const auto& [path, blob] : clone().fetch_large_files(commit)) {
      if (!seen.insert(blob).second) continue;
      pins.push_back(
          {.kind = ArtifactKind::Layer,
           .name = name_,
           .version = fmt::format("lfs {} {}", percent_encode_path(path), blob.digest.short_hex()),
           .blob = blob,
           .notes = {.texts = {{"from", new_.url}, {kLargeFileCommitNote, commit}}}});
    }
  }
}

std::vector<Pin> GitRepository::pins() {
  std::vector<Pin> pins = pack_pins();
  Pin own{.kind = ArtifactKind::Git,
          .name = name_,
          .version = new_.head(),
          .blob = job_.depot.add_bytes(new_.refs_text()),
          .notes = new_.notes()};
  const auto before = std::ranges::find(old_pins_, ArtifactKind::Git, &Pin::kind);
  const bool has_same_packs = before != old_pins_.end() && new_.all_tips() == old_.all_tips();
  own.notes.texts[kPackChecksumNote] =
      has_same_packs ? before->notes.text(kPackChecksumNote) : checksum_of_packs(pins, supply_);
  pins.push_back(std::move(own));
  add_large_file_pins(pins);
  return pins;
}

void GitRepository::restore(const std::vector<Pin>& lost) {
  const auto is_lost = [&](const Pin& pin) {
    return std::ranges::find(lost, pin.blob, &Pin::blob) != lost.end() && !job_.depot.has(pin.blob);
  };
  Strings base;
  for (const Pin& pack : packs_among(old_pins_, name_)) {
    const Strings noted = pack.notes.list(kPackTipsNote);
    const Strings tips = noted.empty() ? old_.all_tips() : noted;
    if (is_lost(pack)) {
      require_objects(base);
      require_objects(tips);
      clone().pack(tips, as_set(base));
    }
    base.insert(base.end(), noted.begin(), noted.end());
  }
  for (const Pin& pin : old_pins_) {
    if (!is_lost(pin)) continue;
    if (pin.kind == ArtifactKind::Git) job_.depot.add_bytes(old_.refs_text());
    if (const std::string commit = pin.notes.text(kLargeFileCommitNote); !commit.empty()) {
      require_objects({commit});
      clone().fetch_large_files(commit);
    }
  }
}

}  // namespace airgap
