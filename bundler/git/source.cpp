#include "bundler/git/source.hpp"

#include <fmt/format.h>

#include "bundler/git/repository.hpp"

namespace airgap {
namespace {

// The repositories of one pass over the entries.
class GitPass {
 public:
  enum class Reach : std::uint8_t { Lock, Upstream };
  GitPass(const Job& job, Supply& supply, Reach reach)
      : job_(job), supply_(supply), reach_(reach) {}

  // Returns the commit; empty if only the upstream could tell it.
  std::string add(const GitEntry& entry) {
    supply_.access.learn_from(entry.url);
    GitEntry shown = entry;
    shown.url = public_url(entry.url);
    const bool is_new = asked_.insert(shown.text()).second;
    GitRepository& repository = repository_of(entry);
    if (reach_ == Reach::Lock && !repository.has_pinned(entry)) return {};
    std::string commit = repository.add(entry);
    if (!is_new || !entry.with_submodules) return commit;
    for (const Submodule& submodule : repository.submodules_of(commit)) {
      if (!is_web_url(submodule.url)) {
        throw Error{Code::Unsupported,
                    entry.origin.says(fmt::format(
                        "the submodule {} of {} is at '{}', which is no http or https URL",
                        submodule.path, entry.name(), submodule.url)),
                    "list the repository under bundle.git with submodules=no, and that submodule "
                    "by its https URL"};
      }
      // git clones a submodule's default branch before it turns to the commit.
      add({submodule.url, "HEAD", false, false, entry.origin});
      add(entry_of(submodule, entry));
    }
    return commit;
  }

  GitCheckout check_out(const GitEntry& entry) {
    const std::string commit = add(entry);
    if (commit.empty()) return {};
    const fs::path all = fs::absolute(job_.options.cache_dir) / "git/trees";
    GitCheckout checkout{all / (commit + (entry.with_submodules ? "-recursive" : "")),
                         entry.name() + "@" + commit.substr(0, 12)};
    if (fs::exists(checkout.folder)) return checkout;
    fs::create_directories(all);
    const TempDir scratch{all};
    if (!fill(entry, scratch / "tree")) return {};
    std::error_code made_meanwhile;
    fs::rename(scratch / "tree", checkout.folder, made_meanwhile);
    return checkout;
  }

  Strings asked() const { return {asked_.begin(), asked_.end()}; }

  std::vector<Pin> pins() {
    std::vector<Pin> all;
    for (auto& [name, repository] : repositories_)
      std::ranges::move(repository.pins(), std::back_inserter(all));
    return all;
  }

 private:
  static GitEntry entry_of(const Submodule& submodule, const GitEntry& parent) {
    return {submodule.url, submodule.commit, true, parent.with_large_files, parent.origin};
  }

  GitRepository& repository_of(const GitEntry& entry) {
    const std::string name = entry.name();
    if (repositories_.contains(name)) return repositories_.at(name);
    std::vector<Pin> old;
    std::ranges::copy_if(job_.locked_pins("git"), std::back_inserter(old),
                         [&](const Pin& pin) { return pin.name == name && !job_.moves(pin); });
    return repositories_.try_emplace(name, job_, supply_, entry.url, std::move(old)).first->second;
  }

  bool fill(const GitEntry& entry, const fs::path& folder) {
    const std::string commit = add(entry);
    if (commit.empty()) return false;
    repository_of(entry).check_out(commit, folder);
    return !entry.with_submodules ||
           std::ranges::all_of(repository_of(entry).submodules_of(commit),
                               [&](const Submodule& one) {
                                 return is_below(folder / one.path, folder) &&
                                        fill(entry_of(one, entry), folder / one.path);
                               });
  }

  const Job& job_;
  Supply& supply_;
  Reach reach_;
  std::set<std::string> asked_;
  std::map<std::string, GitRepository> repositories_;
};

class GitSource : public Source {
 public:
  GitSource(const Job& job, FindRepositories find_more)
      : Source("git", job), find_more_(std::move(find_more)) {
    for (const auto& wanted : job.request.git) listed_.push_back(GitEntry::parse(wanted));
    supply().restore = [this](const std::vector<Pin>& lost) { restore(lost); };
  }

  // What the pinned commits ask for in turn is part of the question, so an equal one is fully
  // answered.
  std::optional<Question> question(const Sections& /*earlier*/) override {
    GitPass pass{job(), supply(), GitPass::Reach::Lock};
    add_all(pass);
    if (pass.asked().empty()) return {};
    return Question{pass.asked()};
  }

  void resolve(const Section& /*old*/, Section& section) override {
    GitPass pass{job(), supply(), GitPass::Reach::Upstream};
    add_all(pass);
    section.question = {pass.asked()};
    section.pins = pass.pins();
  }

  void publish(const Section& section, Manifest& manifest) override {
    publish_git_repositories(section, job().depot, manifest);
  }

 private:
  void add_all(GitPass& pass) const {
    for (const GitEntry& entry : listed_) pass.add(entry);
    if (!find_more_) return;
    const CheckOut check_out = [&](const Wanted& wanted) {
      return pass.check_out(GitEntry::parse(wanted));
    };
    for (const auto& wanted : find_more_(check_out)) pass.add(GitEntry::parse(wanted));
  }

  void restore(const std::vector<Pin>& lost) {
    const std::vector<Pin>& locked = job().locked_pins(name());
    for (const Pin& own : locked) {
      if (own.kind != ArtifactKind::Git) continue;
      std::vector<Pin> old;
      std::ranges::copy_if(locked, std::back_inserter(old),
                           [&](const Pin& pin) { return pin.name == own.name; });
      GitRepository{job(), supply(), own.notes.text("from"), std::move(old)}.restore(lost);
    }
  }

  std::vector<GitEntry> listed_;
  FindRepositories find_more_;
};

}  // namespace

Environment git_environment(const BundleRequest& blades, FindRepositories find_more) {
  BundleRequest request{blades.base_dir, blades.target, blades.target_origin};
  request.git = blades.git;
  request.mirror_https = blades.mirror_https;
  return {"repositories", request, [find_more = std::move(find_more)](const Job& job) {
            Sources sources;
            sources.push_back(std::make_unique<GitSource>(job, find_more));
            return sources;
          }};
}

}  // namespace airgap
