#include "bundler/conda/list.hpp"

#include <fmt/format.h>

#include "bundler/source.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

// CHANNEL/SUBDIR/NAME-VERSION-BUILD.conda, as `conda list --explicit` writes it.
std::string spec_of_package_url(const std::string& url) {
  Strings parts =
      split(replace_all(replace_all(file_name_in(url), ".conda", ""), ".tar.bz2", ""), '-');
  if (parts.size() < 3 || split(url, '/').size() < 5) return url;
  const std::string exact = "=" + parts[parts.size() - 2] + "=" + parts.back();
  parts.resize(parts.size() - 2);
  return url.substr(0, url.rfind('/', url.rfind('/') - 1)) + "::" + join(parts, "-") + exact;
}

class CondaListReader {
 public:
  explicit CondaListReader(Paths& paths) : paths_(paths) {}

  void add(const Wanted& entry) {
    if (entry.text.starts_with("--channel ")) {
      add_channel({std::string{trim(entry.text.substr(10))}, entry.origin}, paths_.base_dir());
    } else if (entry.text.ends_with(".yml") || entry.text.ends_with(".yaml")) {
      add_file(entry);
    } else if (entry.text.ends_with(".txt")) {
      add_plain_file(entry);
    } else {
      add_spec(entry, paths_.base_dir());
    }
  }

  CondaList finish() {
    for (const auto& spec : as_set(specs_asked_)) list_.asked.push_back(spec);
    return std::move(list_);
  }

 private:
  struct Channel {
    std::string real, shown;
  };

  Channel channel_of(const Wanted& written, const fs::path& folder) {
    const std::string& text = written.text;
    if (!text.starts_with('.') && !text.starts_with('/') && !text.starts_with('~') &&
        !path_in_url(text)) {
      return {paths_.secrets.fill_in(text), public_url(text)};
    }
    const fs::path path = paths_.existing(written, folder);
    return {url_of_path(path), paths_.portable(path)};
  }

  void add_spec(const Wanted& written, const fs::path& folder) {
    std::string spec{trim(written.text)};
    const std::size_t mark = spec.rfind("::");
    const bool is_package_file = spec.ends_with(".conda") || spec.ends_with(".tar.bz2");
    if (!is_word(conda_name_in(spec), "-_.") || spec.starts_with('-') || is_package_file ||
        contains(spec, "\n")) {
      throw Error{
          Code::Config,
          written.origin.says(fmt::format("'{}' is not a conda spec", without_secrets(spec))),
          "write NAME, NAME=VERSION, CHANNEL::NAME or the path of an environment.yml"};
    }
    if (mark == std::string::npos) {
      specs_asked_.push_back(spec);
    } else {
      const Channel channel = channel_of({spec.substr(0, mark), written.origin}, folder);
      specs_asked_.push_back(channel.shown + spec.substr(mark));
      spec = channel.real + spec.substr(mark);
    }
    list_.specs.push_back({spec, written.origin});
  }

  void add_plain_file(const Wanted& entry) {
    const fs::path path = paths_.existing(entry, paths_.base_dir());
    Origin origin{paths_.portable(path)};
    PipEntries from_pip{.folder = path.parent_path()};
    for (const auto& line :
         lines_of(decode_text(read_file_up_to(4, "a list of conda specs", path)))) {
      ++origin.line;
      const std::string spec{trim(line.substr(0, line.find('#')))};
      if (spec.empty() || spec == "@EXPLICIT") continue;
      // `conda list --export` gives pip's packages this build.
      if (const Strings parts = split(spec, '='); parts.size() == 3 && parts[2] == "pypi_0") {
        from_pip.entries.push_back({parts[0] + "==" + parts[1], origin});
      } else {
        add_spec({is_web_url(spec) ? spec_of_package_url(spec) : spec, origin}, path.parent_path());
      }
    }
    if (!from_pip.entries.empty()) list_.pip.push_back(std::move(from_pip));
  }

  void add_file(const Wanted& entry) {
    const fs::path path = paths_.existing(entry, paths_.base_dir());
    const YamlValue root = YamlValue::parse(
        decode_text(read_file_up_to(4, "an environment file", path)), paths_.portable(path));
    if (!root["dependencies"].written)
      throw refuse({paths_.portable(path), root.origin().line}, "it has no dependencies");
    for (const YamlValue* item : root["channels"].items())
      add_channel(text_of(*item), path.parent_path());
    for (const YamlValue* item : root["dependencies"].items()) add_dependency(*item, path);
  }

  void add_channel(const Wanted& written, const fs::path& folder) {
    const Channel channel = channel_of(written, folder);
    add_once(list_.asked, "channel " + channel.shown);
    if (channel.real == "nodefaults") {
      list_.no_defaults = true;
    } else {
      add_once(list_.channels, channel.real);
    }
  }

  void add_dependency(const YamlValue& item, const fs::path& file) {
    if (item.kind() != YamlValue::Kind::Map) return add_spec(text_of(item), file.parent_path());
    if (item.children().size() != 1 || !item["pip"].written) {
      throw refuse(item.origin(), "only 'pip:' can have a list of its own here");
    }
    PipEntries& pip = list_.pip.emplace_back(PipEntries{.folder = file.parent_path()});
    for (const YamlValue* entry : item["pip"].items()) pip.entries.push_back(text_of(*entry));
  }

  static Error refuse(const Origin& origin, std::string_view why) {
    return {Code::Config, origin.says(why),
            "write a conda environment file: the lists 'channels:' and 'dependencies:'"};
  }
  static Wanted text_of(const YamlValue& item) {
    if (item.kind() != YamlValue::Kind::Scalar)
      throw refuse(item.origin(), "a name is expected here");
    return {item.lines(), item.origin()};
  }

  Paths& paths_;
  CondaList list_;
  Strings specs_asked_;
};

}  // namespace

CondaList read_conda_list(const WantedList& entries, Paths& paths) {
  CondaListReader reader{paths};
  for (const auto& entry : entries) reader.add(entry);
  return reader.finish();
}

std::string conda_name_in(std::string_view spec) {
  if (const std::size_t mark = spec.rfind("::"); mark != std::string_view::npos) {
    spec.remove_prefix(mark + 2);
  }
  return lower(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

}  // namespace airgap
