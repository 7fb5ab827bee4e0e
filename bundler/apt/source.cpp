#include "bundler/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "bundler/apt/debs.hpp"
#include "core/log.hpp"

namespace airgap {
namespace {

constexpr int kAttempts = 5;
constexpr int kAttemptsIfDispensable = 2;

// The distribution's own entries lie in these files; all else is somebody's addition.
bool is_distribution_entry(const AptEntry& entry) {
  return has({"sources.list", "debian.sources", "ubuntu.sources"},
             fs::path{entry.origin.file}.filename().native()) &&
         (entry.signed_by.empty() || contains(entry.signed_by, "archive-keyring"));
}

class AptSource : public Source {
 public:
  explicit AptSource(const Job& job) : Source("apt", job), packages_(job.request.apt) {
    packages_.insert(packages_.end(), job.request.blade_apt.begin(), job.request.blade_apt.end());
    if (packages_.empty()) return;
    for (const auto& package : packages_) check_name(package);
    machine_ = std::make_unique<MachineApt>();
    machine_->learn_access(supply().access);
    read_entries();
    for (const auto& entry : entries_) supply().access.learn_from(entry.uri);
    offer_keyrings();
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (packages_.empty()) return {};
    Question question{.given = {"os " + job().target.os, "arch " + job().target.arch}};
    for (const auto& package : packages_) question.asked.push_back(package.text);
    question.asked = as_set(question.asked);
    // This machine's own sources are left out, so that the lock holds on another machine.
    for (const auto& entry : is_explicit() ? entries_ : std::vector<AptEntry>{}) {
      const auto path = path_in_url(entry.uri);
      question.given.emplace_back(
          trim(fmt::format("deb {}{} {} {}", entry.trusted ? "[trusted=yes] " : "",
                           path ? job().paths.portable(*path) : public_url(entry.uri), entry.suite,
                           join(entry.components, " "))));
    }
    return question;
  }

  void resolve(const Section& old, Section& section) override {
    // The signed indexes decide each deb's version, so pins change only with their indexes.
    if (old.question.given == section.question.given &&
        std::ranges::none_of(old.pins, [&](const Pin& pin) { return job().moves(pin); })) {
      try {
        resolve_from(read_suites(old), section);
        return;
      } catch (const Error& error) {
        if (error.code != Code::Unsolvable) throw;
        log_debug("the locked apt indexes do not have it, so taking new ones: " + error.cause);
      }
    }
    resolve_from(pin_suites(), section);
  }

  void publish(const Section& section, Manifest& manifest) override {
    step("indexing");
    AptContent content{.architecture = debian_architecture(manifest.target),
                       .packages = publish_suites(section, supply(), manifest)};
    for (const auto& pinned : read_suites(section)) content.suites.push_back(pinned.suite);
    manifest.apt = std::move(content);
  }

 private:
  bool is_explicit() const { return !job().request.apt_sources.empty(); }
  bool is_dispensable(const AptEntry& entry) const {
    return !is_explicit() && !is_distribution_entry(entry);
  }

  static void check_name(const Wanted& package) {
    // apt takes a final "-" as "remove".
    if (is_word(package.text, "+-.:=/~") && std::isalnum(package.text[0]) != 0 &&
        !package.text.ends_with('-') && !package.text.ends_with(".deb")) {
      return;
    }
    throw Error{Code::Config,
                package.origin.says(fmt::format("'{}' is not a package's name", package.text)),
                "write one NAME, NAME=VERSION or NAME/SUITE for each entry"};
  }

  void read_entries() {
    const fs::path& base_dir = job().paths.base_dir();
    for (const auto& source : job().request.apt_sources) {
      if (source.text.ends_with(".list") || source.text.ends_with(".sources")) {
        const fs::path path = job().paths.existing(source, base_dir);
        read_sources_file(path, job().paths.portable(path), entries_);
      } else {
        read_sources_line(source, base_dir, entries_);
      }
    }
    if (!is_explicit() && job().target.os == this_os()) entries_ = machine_->sources();
    keep_entries_for(debian_architecture(job().target), entries_);
  }

  std::string keys_of(const AptEntry& entry) const {
    return keys_for(
        entry,
        [&](const std::string& path) {
          return read_file(job().paths.existing({path, entry.origin}, entry.folder));
        },
        [&] { return machine_->trusted_keys(); });
  }

  // A locked keyring has no URL, so offer this machine's keyrings in case one still matches.
  void offer_keyrings() const {
    for (const auto& entry : entries_) {
      try {
        job().depot.add_bytes(keys_of(entry));
      } catch (const Error& error) {
        log_debug(error.cause);
      }
    }
  }

  void skip(const Origin& origin, std::string_view why) const {
    job().progress.warn(fmt::format("leaving out the apt source at {}", origin.says(why)));
  }

  std::vector<PinnedSuite> pin_suites() {
    std::vector<PinnedSuite> suites;
    for (const auto& entry : entries_) {
      try {
        if (!is_web_url(entry.uri) && !path_in_url(entry.uri)) {
          throw Error{Code::Unsupported,
                      entry.origin.says(fmt::format("'{}' needs a transport of apt's own",
                                                    public_url(entry.uri))),
                      "name an http, https or file source in target.apt_sources"};
        }
        suites.push_back(pin_suite(entry, keys_of(entry), job(), supply(),
                                   is_dispensable(entry) ? kAttemptsIfDispensable : kAttempts));
      } catch (const Error& error) {
        if (!is_dispensable(entry) || error.code == Code::Interrupted ||
            error.code == Code::DiskFull) {
          throw;
        }
        skip(entry.origin, replace_all(error.cause, entry.origin.says(""), ""));
      }
    }
    if (!suites.empty()) return suites;
    const Target& target = job().target;
    throw Error{Code::Config,
                packages_[0].origin.says(
                    fmt::format("no apt source is known for {} {}; this machine runs {}", target.os,
                                target.arch, this_os())),
                "list the blades' sources in target.apt_sources, as "
                "'deb [signed-by=KEYRING] URI SUITE COMPONENT...'"};
  }

  // Whether apt took them all. One that it refused and that we can do without is removed.
  bool accept(const AptGet& apt, std::vector<PinnedSuite>& suites) const {
    for (std::size_t at = 0; at < suites.size(); ++at) {
      const auto refusal = apt.refusal_of(at);
      if (!refusal) continue;
      const Origin& origin = suites[at].origin;
      const auto entry = std::ranges::find_if(entries_, [&](const AptEntry& candidate) {
        return candidate.origin.says("") == origin.says("");
      });
      if (entry == entries_.end() || !is_dispensable(*entry) || suites.size() == 1) {
        throw Error{
            Code::ToolFailed, origin.says("apt does not accept this source:\n" + *refusal),
            "check that its signed-by names the repository's key, and this machine's clock"};
      }
      skip(origin, *refusal);
      suites.erase(suites.begin() + static_cast<std::ptrdiff_t>(at));
      return false;
    }
    return true;
  }

  void resolve_from(std::vector<PinnedSuite> suites, Section& section) {
    for (const auto& pinned : suites) supply().require(pinned.pins);
    step("resolving");
    std::vector<AptGet::Deb> debs;
    for (bool accepted = false; !accepted;) {
      const AptGet apt{job(), supply(), *machine_, suites};
      accepted = accept(apt, suites);
      if (accepted) debs = closure_with_ties(apt, packages_, suites, supply());
    }
    section.pins = pin_debs(debs, suites, supply());
    write_suites(suites, section);
  }

  WantedList packages_;
  std::unique_ptr<MachineApt> machine_;
  std::vector<AptEntry> entries_;
};

}  // namespace

std::unique_ptr<Source> make_apt_source(const Job& job) { return std::make_unique<AptSource>(job); }

}  // namespace airgap
