#include "bundler/lock.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "core/error.hpp"
#include "core/toml.hpp"

namespace airgap {
namespace {

constexpr std::int64_t kLockFormat = 1;

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    const bool control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    result += control ? fmt::format("\\u{:04X}", static_cast<int>(c)) : std::string{c};
  }
  return result + '"';
}

// One value a line, so that a diff shows just what moved.
class Writer {
 public:
  void line(std::string_view text) { (out_ += text) += '\n'; }
  void text(std::string_view key, std::string_view value) {
    if (!value.empty()) line(fmt::format("{} = {}", key, in_quotes(value)));
  }
  void list(std::string_view key, const Strings& values) {
    if (values.empty()) return;
    line(fmt::format("{} = [", key));
    for (const auto& value : values) line(fmt::format("  {},", in_quotes(value)));
    line("]");
  }
  void blob(std::string_view prefix, const Blob& blob) {
    line(fmt::format("{0}sha256 = \"{1}\"\n{0}size = {2}", prefix, blob.digest.hex(),
                     blob.size_bytes));
  }
  void notes(const Notes& notes) {
    for (const auto& [key, value] : notes.texts) text(key, value);
    for (const auto& [key, values] : notes.lists) list(key, values);
  }
  void pin(const Pin& pin) {
    text("name", pin.name);
    text("version", pin.version);
    text("kind", name_of(pin.kind));
    blob("", pin.blob);
    text("url", pin.url);
    text("path", pin.path);
    text("member", pin.member);
    if (!pin.member.empty()) blob("archive_", pin.archive);
    notes(pin.notes);
  }
  const std::string& result() const { return out_; }

 private:
  std::string out_;
};

Error invalid(const std::string& file, const toml::source_region& where, std::string_view why) {
  return invalid_lock(Origin{file, static_cast<int>(where.begin.line)}.says(why));
}

// Hands out a table's values by type. Those that nobody took are the notes.
class Table {
 public:
  Table(const toml::node& node, const std::string& file) : table_(node.as_table()), file_(file) {
    if (table_ == nullptr) throw invalid(file, node.source(), "a table is expected here");
  }

  const toml::node* take(const std::string& key) {
    taken_.push_back(key);
    return table_->get(key);
  }
  const toml::node& require(const std::string& key) {
    const toml::node* node = take(key);
    if (node == nullptr)
      throw invalid(file_, table_->source(), fmt::format("'{}' is missing", key));
    return *node;
  }
  std::string text(const std::string& key) {
    const toml::node* node = take(key);
    return node != nullptr ? text_of(*node) : "";
  }
  std::string required_text(const std::string& key) { return text_of(require(key)); }
  std::int64_t number(const std::string& key) {
    const toml::node& node = require(key);
    const std::int64_t value = node.value_exact<std::int64_t>().value_or(-1);
    if (value < 0) throw invalid(file_, node.source(), fmt::format("'{}' is not a count", key));
    return value;
  }
  std::vector<const toml::node*> items(const std::string& key) {
    std::vector<const toml::node*> items;
    const toml::node* node = take(key);
    if (node == nullptr) return items;
    if (!node->is_array()) throw invalid(file_, node->source(), "a list is expected here");
    for (const auto& item : *node->as_array()) items.push_back(&item);
    return items;
  }
  Strings list(const std::string& key) {
    Strings values;
    for (const auto* item : items(key)) values.push_back(text_of(*item));
    return values;
  }
  Blob blob(const std::string& prefix) {
    const toml::node& node = require(prefix + "sha256");
    const auto digest = Digest::parse(text_of(node));
    if (!digest) throw invalid(file_, node.source(), "this is not a SHA-256");
    return {*digest, static_cast<std::uint64_t>(number(prefix + "size"))};
  }
  Strings other_keys() const {
    Strings keys;
    for (const auto& [key, node] : *table_) {
      if (!is_word(key.str(), "-_")) throw invalid(file_, node.source(), "this name is not valid");
      if (!has(taken_, key.str())) keys.emplace_back(key.str());
    }
    return keys;
  }
  Notes notes() {
    Notes notes;
    for (const auto& key : other_keys()) {
      if (require(key).is_array()) {
        notes.lists[key] = list(key);
      } else {
        notes.texts[key] = text(key);
      }
    }
    return notes;
  }
  Table table(const std::string& key) { return {require(key), file_}; }
  Table table(const toml::node& node) const { return {node, file_}; }

 private:
  std::string text_of(const toml::node& node) const {
    if (!node.is_string()) throw invalid(file_, node.source(), "a string is expected here");
    return node.as_string()->get();
  }

  const toml::table* table_;
  const std::string& file_;
  Strings taken_;
};

Pin read_pin(Table table) {
  const std::string written = table.required_text("kind");
  const auto kind = artifact_kind_named(written);
  if (!kind) throw invalid_lock("the lock has a pin of the unknown kind '" + written + "'");
  Pin pin{.kind = *kind,
          .name = table.required_text("name"),
          .version = table.text("version"),
          .blob = table.blob(""),
          .url = table.text("url"),
          .path = table.text("path"),
          .member = table.text("member")};
  if (!pin.member.empty()) pin.archive = table.blob("archive_");
  pin.notes = table.notes();
  return pin;
}

// A lock may still have the secret parameters of a URL that the user listed.
void drop_listed_secrets(Section& section) {
  for (auto& line : section.question.asked) {
    if (!contains(line, "?")) continue;
    const std::string listed = std::exchange(line, without_secrets(line));
    for (auto& pin : section.pins) {
      if (contains(pin.url, "?") && contains(listed, pin.url)) pin.url = public_url(pin.url);
    }
  }
}

Section read_section(Table table) {
  Section section{.question = {table.list("asked"), table.list("given")}};
  for (const auto* pin : table.items("pins")) section.pins.push_back(read_pin(table.table(*pin)));
  section.notes = table.notes();
  drop_listed_secrets(section);
  section.sort_pins();
  return section;
}

LockedEnvironment read_environment(Table table) {
  Table target = table.table("target");
  LockedEnvironment environment{.target = {target.required_text("os"), target.required_text("arch"),
                                           target.text("python"), target.text("glibc")}};
  for (const auto& name : table.other_keys()) {
    environment.sections[name] = read_section(table.table(name));
  }
  return environment;
}

}  // namespace

std::string Notes::text(const std::string& key) const {
  return texts.contains(key) ? texts.at(key) : "";
}

Strings Notes::list(const std::string& key) const {
  return lists.contains(key) ? lists.at(key) : Strings{};
}

std::string Pin::label() const {
  return std::string{trim(name_of(kind) + " " + name + " " + version)};
}

const Pin* Section::find(ArtifactKind kind, std::string_view name) const {
  const auto found = std::ranges::find_if(
      pins, [&](const Pin& pin) { return pin.kind == kind && pin.name == name; });
  return found == pins.end() ? nullptr : &*found;
}

void Section::sort_pins() {
  std::ranges::sort(pins, {}, [](const Pin& pin) {
    return std::tie(pin.kind, pin.name, pin.version, pin.url, pin.path);
  });
}

Lock Lock::parse(std::string_view text, const std::string& file) try {
  const toml::table document = toml::parse(decode_text(text));
  Table root{document, file};
  if (const std::int64_t format = root.number("format"); format > kLockFormat) {
    throw Error{Code::FormatTooNew,
                fmt::format("'{}' has format {}; this sky-airgap reads up to format {}", file,
                            format, kLockFormat),
                "upgrade sky-airgap"};
  }
  Lock lock;
  Table environments = root.table("environments");
  for (const auto& name : environments.other_keys()) {
    lock.environments[name] = read_environment(environments.table(name));
  }
  // A lock that was cut short may still be TOML, and would give a bundle with parts missing.
  Table end = root.table("end");
  std::int64_t pins = 0;
  for (const auto& [name, environment] : lock.environments) {
    for (const auto& [source, section] : environment.sections) pins += std::ssize(section.pins);
  }
  if (end.number("pins") != pins) {
    throw invalid(
        file, end.require("pins").source(),
        fmt::format("the lock should have {} pins, but has {}", end.number("pins"), pins));
  }
  return lock;
} catch (const toml::parse_error& error) {
  throw invalid(file, error.source(), error.description());
}

std::string Lock::serialize() const {
  Writer out;
  out.line("# Written by 'sky-airgap bundle'. Keep it in version control, and do not edit it.");
  out.line(fmt::format("format = {}", kLockFormat));
  std::size_t pins = 0;
  for (const auto& [name, environment] : environments) {
    out.line(fmt::format("\n[environments.{}.target]", name));
    out.text("os", environment.target.os);
    out.text("arch", environment.target.arch);
    out.text("python", environment.target.python);
    out.text("glibc", environment.target.glibc);
    for (const auto& [source, section] : environment.sections) {
      out.line(fmt::format("\n[environments.{}.{}]", name, source));
      out.list("asked", section.question.asked);
      out.list("given", section.question.given);
      out.notes(section.notes);
      for (const auto& pin : section.pins) {
        out.line(fmt::format("\n[[environments.{}.{}.pins]]", name, source));
        out.pin(pin);
      }
      pins += section.pins.size();
    }
  }
  out.line(fmt::format("\n[end]\npins = {}", pins));
  return out.result();
}

Error invalid_lock(std::string cause) {
  return {Code::LockInvalid, std::move(cause),
          "restore the lock from version control, or remove it to pin everything afresh"};
}

}  // namespace airgap
