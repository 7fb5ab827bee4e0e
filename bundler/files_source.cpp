#include <fmt/format.h>

#include <algorithm>

#include "bundler/secret_files.hpp"
#include "bundler/source.hpp"
#include "wheelhouse/bundle/parts.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

struct FileEntry {
  Pin pin;  // All but its blob.
  std::optional<Digest> digest;
  Origin origin;
};

class FilesSource : public Source {
 public:
  explicit FilesSource(const Job& job) : Source("files", job) {
    for (const auto& wanted : job.request.files) {
      if (contains(wanted.text, "://") && !path_in_url(wanted.text)) {
        add_url(wanted);
      } else {
        add_path(wanted);
      }
    }
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (asked_.empty()) return {};
    return Question{as_set(asked_)};
  }

  void resolve(const Section& old, Section& section) override {
    std::vector<const FileEntry*> remote;
    std::vector<Download> downloads;
    std::map<std::string_view, const Pin*> by_url;
    for (const auto& pin : old.pins) by_url.emplace(pin.url, &pin);
    section.pins.reserve(entries_.size());
    for (const auto& entry : entries_) {
      const Pin* kept = by_url[entry.pin.url];
      if (entry.pin.url.empty()) {
        if (section.pins.empty()) step("hashing local files");
        section.pins.emplace_back(entry.pin).blob =
            job().depot.add_local(job().paths.base_dir() / entry.pin.path);
      } else if (kept != nullptr && !job().moves(*kept) &&
                 entry.digest.value_or(kept->blob.digest) == kept->blob.digest) {
        section.pins.push_back(*kept);
      } else {
        remote.push_back(&entry);
        downloads.push_back({entry.pin.url, entry.digest});
      }
    }
    const std::vector<Fetched> results = supply().fetch(downloads);
    for (std::size_t at = 0; at < results.size(); ++at) {
      try {
        section.pins.emplace_back(remote[at]->pin).blob = results[at].value();
        if (!downloads[at].digest) require_no_web_page(section.pins.back());
      } catch (Error& error) {
        // One unreachable server ends all downloads with its own error.
        if (contains(error.cause, downloads[at].url)) {
          error.cause = remote[at]->origin.says(error.cause);
        }
        throw;
      }
    }
  }

  void publish(const Section& section, Manifest& manifest) override {
    std::map<std::string, std::set<Blob>> by_name, by_base_name;
    for (const auto& pin : section.pins) {
      stand_in_for(pin.url, kBinaryType, pin.blob, manifest);
      if (names_file(pin)) by_name[served_at(pin)].insert(pin.blob);
    }
    for (const auto& [name, blobs] : by_name) {
      // URLs that differ only in their query or scheme are told apart by their origin routes.
      if (blobs.size() == 1)
        manifest.routes.push_back({"/files/" + name, kBinaryType, *blobs.begin()});
      by_base_name[fs::path{name}.filename()].insert(blobs.begin(), blobs.end());
    }
    for (const auto& [name, blobs] : by_base_name) {
      if (blobs.size() == 1 && !by_name.contains(name)) {
        manifest.routes.push_back({"/files/" + name, kBinaryType, *blobs.begin()});
      }
    }
  }

 private:
  // A portal or a login form answers with status 200 too.
  void require_no_web_page(const Pin& pin) {
    constexpr std::uint64_t kLargestPage = 4UL << 20;
    if (pin.blob.size_bytes > kLargestPage) return;
    const std::string text = lower(supply().read(pin));
    if (!trim(text).starts_with("<!doctype html") && !trim(text).starts_with("<html")) return;
    const std::string ending = lower(fs::path{file_name_in(pin.url)}.extension().native());
    const bool may_be_page = ending.size() < 2 || parse_number(ending.substr(1)) ||
                             is_listed(ending, ".html .htm .xhtml .php .asp .aspx .jsp");
    if (may_be_page && !contains(text, "type=\"password\"")) return;
    throw Error{Code::DownloadFailed,
                fmt::format("{} gives a web page, which may ask for a login", pin.url),
                "use the file's own URL, with its login in ~/.netrc; if you want the page, end the "
                "URL in #sha256=" +
                    pin.blob.digest.hex()};
  }

  static std::string served_at(const Pin& pin) {
    const auto url = Url::parse(pin.url);
    if (!url) return pin.name;
    const fs::path path = percent_decode(url->path.substr(0, url->path.find('?')));
    return url->authority() + path.lexically_normal().string();
  }

  static bool names_file(const Pin& pin) {
    return pin.url.empty() || (contains(served_at(pin), "/") && !file_name_in(pin.url).empty());
  }

  bool has_origin_route(const Pin& pin) const {
    return job().request.mirror_https && can_stand_in_for(pin.url);
  }

  void add_url(const Wanted& wanted) {
    const std::string shown = public_url(wanted.text);
    const auto refuse = [&](std::string_view why, std::string remedy) {
      return Error{Code::Config, wanted.origin.says(fmt::format("'{}' {}", shown, why)),
                   std::move(remedy)};
    };
    if (!is_web_url(wanted.text)) {
      throw refuse("is not an http or https URL",
                   remedy_for_url(wanted.text, "download it yourself, and list the file"));
    }
    FileEntry entry{.pin = {.kind = ArtifactKind::File, .name = file_name_in(shown)},
                    .origin = wanted.origin};
    job().paths.locate(entry.pin, wanted.text);
    if (!is_utf8(entry.pin.name) || (!names_file(entry.pin) && !has_origin_route(entry.pin)))
      throw refuse("names no file", "give the URL of the file itself");
    if (!names_file(entry.pin)) entry.pin.name = trim(served_at(entry.pin), "/");
    if (const std::size_t mark = shown.find("#sha256="); mark != std::string::npos) {
      entry.digest = Digest::parse(lower(shown.substr(mark + 8)));
      if (!entry.digest) throw refuse("has no valid hash", "end it in #sha256= and 64 hex digits");
    }
    const std::string path = Url::parse(wanted.text).value_or(Url{}).path;
    if (has_origin_route(entry.pin) && redact_credentials(wanted.text) != wanted.text &&
        contains(path, "?") && signed_paths_.emplace(entry.pin.url, path).first->second != path) {
      throw refuse("is listed twice, and differs only in a parameter that looks like a secret",
                   "keep one, or download the other yourself and list the file");
    }
    supply().access.learn_from(wanted.text);
    add(std::move(entry), shown);
  }

  void add_path(const Wanted& wanted) {
    const fs::path& base_dir = job().paths.base_dir();
    const fs::path top = job().paths.existing(wanted, base_dir);
    const fs::path root = is_below(top, base_dir) ? base_dir : top.parent_path();
    if (!fs::is_directory(top)) {
      add_file(top, root, wanted.origin);
      return;
    }
    bool any = false;
    std::set<std::string> left_out;
    fs::recursive_directory_iterator walk{top, fs::directory_options::follow_directory_symlink};
    for (const auto& found : walk) {
      if (is_ours(found.path())) {
        walk.disable_recursion_pending();
      } else if (may_hold_secrets(found.path())) {
        walk.disable_recursion_pending();
        left_out.insert(job().paths.portable(found.path()));
      } else if (!found.is_directory()) {
        add_file(found.path(), root, wanted.origin);
        any = true;
      }
    }
    if (!left_out.empty()) {
      job().progress.warn(wanted.origin.says(
          fmt::format("'{}' goes without what may hold secrets, unless you list that too: {}",
                      wanted.text, join({left_out.begin(), left_out.end()}, ", "))));
    } else if (!any)
      job().progress.warn(wanted.origin.says(fmt::format("'{}' is empty", wanted.text)));
  }

  // A listed folder may hold our own output, and no bundle could then be made twice.
  bool is_ours(const fs::path& path) const {
    const BundleOptions& options = job().options;
    const auto is_it = [&](const fs::path& own) {
      std::error_code absent;
      return fs::equivalent(path, own, absent) || fs::equivalent(bundle_of_part(path), own, absent);
    };
    return is_it(options.output) || is_it(options.lock_file) || is_it(options.cache_dir) ||
           std::ranges::any_of(options.usual_outputs, is_it);
  }

  void add_file(const fs::path& path, const fs::path& root, const Origin& origin) {
    if (!fs::is_regular_file(path) || !is_utf8(path.native())) {
      throw Error{
          Code::Config,
          origin.says(fmt::format("'{}' is not a plain file with a UTF-8 name", path.string())),
          "remove or rename it, or list the other files one by one"};
    }
    const std::string portable = job().paths.portable(path);
    add({.pin = {.kind = ArtifactKind::File,
                 .name = path.lexically_relative(root),
                 .path = portable},
         .origin = origin},
        portable);
  }

  void add(FileEntry entry, const std::string& asked) {
    const auto [other, is_new] =
        served_.emplace(has_origin_route(entry.pin) ? origin_route_path(entry.pin.url)
                                                    : "/files/" + served_at(entry.pin),
                        asked);
    if (is_new) {
      asked_.push_back(asked);
      entries_.push_back(std::move(entry));
    } else if (other->second != asked) {
      throw Error{Code::Config,
                  entry.origin.says(fmt::format("'{}' and '{}' would both be served at {}",
                                                other->second, asked, other->first)),
                  "leave one out, or copy it beside airgap.yaml under another name"};
    }
  }

  Strings asked_;
  std::vector<FileEntry> entries_;
  std::map<std::string, std::string> served_;
  std::map<std::string, std::string> signed_paths_;  // With the whole query, by the public URL.
};

}  // namespace

std::unique_ptr<Source> make_files_source(const Job& job) {
  return std::make_unique<FilesSource>(job);
}

}  // namespace airgap
