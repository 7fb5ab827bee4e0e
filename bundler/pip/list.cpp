#include "bundler/pip/list.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/pip/syntax.hpp"
#include "bundler/source.hpp"

namespace airgap {
namespace {

constexpr const char* kHowToWrite =
    "write NAME, NAME[EXTRA]==VERSION, -r FILE, or the path or URL of a wheel";

Error refuse(const Wanted& entry, std::string_view why, std::string remedy = kHowToWrite) {
  return {Code::Config, entry.origin.says(fmt::format("'{}' {}", without_secrets(entry.text), why)),
          std::move(remedy)};
}

class PipListReader {
 public:
  explicit PipListReader(Paths& paths) : paths_(paths) {}

  enum class Role : std::uint8_t { Requirement, Constraint };

  void add(const Wanted& written, const fs::path& folder, Role role) {
    const Wanted entry{without_pip_comment(written.text), written.origin};
    if (contains(entry.text, "\n")) throw refuse(entry, "has several lines");
    if (written.text.starts_with(kSourceTreeOption) && open_files_.empty()) {
      add_source_tree(written);
    } else if (entry.text.starts_with('-')) {
      for (const auto& option : pip_line_parts(entry.text))
        add_option({option, entry.origin}, folder, role);
    } else if (!entry.text.empty()) {
      // pip ignores an index that follows a requirement.
      Strings parts = pip_line_parts(entry.text);
      std::erase_if(parts, [](const std::string& part) {
        return is_listed(split_pip_option(part).first,
                         "-i -f --index-url --extra-index-url --find-links --trusted-host "
                         "--no-index --pre --only-binary --no-binary --prefer-binary");
      });
      add_requirement({join(parts, " "), entry.origin}, folder, role);
    }
  }

  PipList finish() {
    for (const auto& line : as_set(requirements_asked_)) list_.asked.push_back(line);
    return std::move(list_);
  }

 private:
  void add_source_tree(const Wanted& entry) {
    const Strings words = words_of(entry.text);
    if (words.size() < 3)
      throw refuse(entry, "is not an option that a pip list can have", "remove it");
    const std::string folder = entry.text.substr(words[0].size() + words[1].size() + 2);
    const std::string extras = words[1].substr(std::min(words[1].find('['), words[1].size()));
    list_.requirements.push_back({.text = url_of_path(folder) + extras, .origin = entry.origin});
    requirements_asked_.push_back("the needs of " + words[1]);
    // pip does not read a project's [tool.uv.sources].
    add_once(list_.uv_options, "--no-sources");
  }

  void add_file(const Wanted& name, const fs::path& folder, Role role) {
    if (is_web_url(name.text)) {
      throw refuse(name, "is not on this machine",
                   "save the file beside airgap.yaml, and name that");
    }
    const fs::path path = paths_.existing(name, folder);
    if (!fs::is_regular_file(path)) throw refuse(name, "is not a file");
    if (has(open_files_, fs::canonical(path).native())) {
      throw refuse(name, "includes itself", "remove that line");
    }
    open_files_.push_back(fs::canonical(path));
    const std::string shown = paths_.portable(path);
    for (const auto& line :
         pip_lines_of(decode_text(read_file_up_to(32, "a requirements file", path))))
      add({line.text, {shown, line.number}}, path.parent_path(), role);
    open_files_.pop_back();
  }

  void add_option(const Wanted& entry, const fs::path& folder, Role role) {
    const auto parts = split_pip_option(entry.text);
    const std::string& option = parts.first;
    const Wanted value{paths_.secrets.fill_in(parts.second), entry.origin};
    const auto is = [&](const Strings& names) { return has(names, option); };

    if (is({"--prefer-binary", "--require-hashes", "--use-feature"})) return;
    if (is({"-e", "--editable"})) throw no_source_trees(entry);
    if (is({"--pre", "--no-index"})) {
      if (option == "--pre") add_once(list_.uv_options, "--prerelease=allow");
      if (option == "--no-index") list_.indexes.none = true;
      add_once(list_.asked, option);
      return;
    }
    const Strings known{"--requirement", "--constraint",   "--index-url",   "--extra-index-url",
                        "--find-links",  "--trusted-host", "--only-binary", "--no-binary"};
    if (!is(known) && !is({"-r", "-c", "-i", "-f"})) {
      const auto meant = nearest(option, known);
      throw refuse(entry, "is not an option that a pip list can have",
                   meant ? fmt::format("did you mean {}?", *meant) : "remove it");
    }
    if (value.text.empty()) throw refuse(entry, "needs a value", "write it on the same line");

    if (is({"-r", "--requirement"})) {
      add_file(value, folder, role);
    } else if (is({"-c", "--constraint"})) {
      add_file(value, folder, Role::Constraint);
    } else if (is({"-i", "--index-url"})) {
      list_.indexes.primary = place("--index-url", value, folder);
    } else if (is({"--extra-index-url"})) {
      add_once(list_.indexes.extra, place(option, value, folder));
    } else if (is({"-f", "--find-links"})) {
      add_once(list_.indexes.find_links, place("--find-links", value, folder));
    } else if (is({"--trusted-host"})) {
      add_once(list_.indexes.trusted_hosts, value.text);
    } else {
      for (const auto& name : split(value.text, ','))
        list_.uv_options.push_back(option + "=" + name);
      add_once(list_.asked, option + " " + value.text);
    }
  }

  std::string place(const std::string& option, const Wanted& value, const fs::path& folder) {
    if (is_web_url(value.text)) {
      add_once(list_.asked, option + " " + public_url(value.text));
      return value.text;
    }
    if (contains(value.text, "://") && !path_in_url(value.text)) {
      throw refuse(value, "is not an http or https URL", remedy_for_url(value.text, "correct it"));
    }
    const fs::path path = paths_.existing(value, folder);
    add_once(list_.asked, option + " " + paths_.portable(path));
    return url_of_path(path);
  }

  static Error no_source_trees(const Wanted& entry) {
    return refuse(entry, "is a source tree, which has no hash to pin",
                  "build it with 'pip wheel --no-deps', and list the wheel");
  }

  static std::string take_hashes(const Wanted& entry, std::set<Digest>& hashes) {
    const std::size_t mark = std::min(entry.text.find("--hash"), entry.text.size());
    for (const auto& word : words_of(replace_all(entry.text.substr(mark), "=", " "))) {
      if (!word.starts_with("sha256:")) continue;
      const auto digest = Digest::parse(word.substr(7));
      if (!digest) throw refuse(entry, "has a hash that is not a SHA-256", "correct it");
      hashes.insert(*digest);
    }
    return std::string{trim(entry.text.substr(0, mark))};
  }

  void add_requirement(const Wanted& entry, const fs::path& folder, Role role) {
    PipRequirement requirement{.origin = entry.origin};
    std::string shown = take_hashes(entry, requirement.hashes);
    requirement.text = paths_.secrets.fill_in(shown);

    const std::string& text = requirement.text;
    const std::string head = leading_pip_name(text);
    const std::string body{trim(text.substr(0, text.find(';')))};
    const std::size_t at = body.find('@');
    const bool has_name = !head.empty();
    if (has_name && at != std::string::npos && !contains(body.substr(0, at), "/")) {
      requirement.name = normalize_python_name(head);
      shown = point_at_file(entry, folder, at + 1, requirement);
    } else if (const std::string file = body.substr(0, body.rfind('['));
               contains(body, "/") || file.starts_with('.') || file.ends_with(".whl") ||
               is_sdist_name(file)) {
      shown = point_at_file(entry, folder, 0, requirement);
    } else if (head.ends_with(".txt")) {
      throw refuse(entry, "looks like a file", fmt::format("write '-r {}'", head));
    } else if (has_name) {
      requirement.name = normalize_python_name(head);
    } else {
      throw refuse(entry, "is not a requirement");
    }

    for (const auto& hash : requirement.hashes) shown += " --hash=sha256:" + hash.short_hex();
    requirements_asked_.push_back((role == Role::Constraint ? "constraint " : "") + shown);
    (role == Role::Constraint ? list_.constraints : list_.requirements).push_back(requirement);
  }

  // For a requirement with a URL or path from `first` on. Returns its form for the lock.
  std::string point_at_file(const Wanted& entry, const fs::path& folder, std::size_t first,
                            PipRequirement& requirement) {
    const std::string text = requirement.text;
    std::size_t end = std::min({text.find("; "), text.find(" ;"), text.size()});
    if (!contains(text, "://")) end = std::min(text.find(';'), end);
    std::string location{trim(text.substr(first, end - first))};
    std::string extras;
    if (location.ends_with(']')) {
      extras = location.substr(std::min(location.rfind('['), location.size()));
      location.resize(location.size() - extras.size());
    }
    const std::string file = file_name_in(location);
    if (!file.ends_with(".whl") && !is_sdist_name(file)) throw no_source_trees(entry);
    if (requirement.name.empty() && file.ends_with(".whl")) {
      requirement.name = normalize_python_name(file.substr(0, file.find('-')));
    }

    std::string shown = public_url(location);
    if (!is_web_url(location)) {
      const fs::path path = paths_.existing({location, entry.origin}, folder);
      if (is_sdist_name(file)) list_.local_sdists.push_back(path);
      location = url_of_path(path);
      shown = paths_.portable(path);
    }
    const std::string before = first > 0 ? text.substr(0, first) + " " : "";
    const std::string after = extras + (end < text.size() ? " " + text.substr(end) : "");
    requirement.text = before + location + after;
    return before + shown + after;
  }

  Paths& paths_;
  PipList list_;
  Strings requirements_asked_;
  Strings open_files_;
};

}  // namespace

PipList read_pip_list(const std::vector<PipEntries>& groups, Paths& paths) {
  PipListReader reader{paths};
  for (const auto& group : groups) {
    for (const auto& entry : group.entries) {
      reader.add(entry, group.folder, PipListReader::Role::Requirement);
    }
  }
  return reader.finish();
}

}  // namespace airgap
