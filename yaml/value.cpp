#include "yaml/value.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>

#include "core/json.hpp"
#include "yaml/bounds.hpp"

namespace airgap {
namespace {

// Looks for common paste errors, which the parser often reports only some lines later.
std::string remedy_for_syntax(const std::string& text) {
  int number = 0;
  for (const auto& line : lines_of(text)) {
    ++number;
    if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
      return fmt::format("indent line {} with spaces, not tabs", number);
    }
    if (contains(line.substr(0, line.find('#')), "\xC2\xA0")) {
      return fmt::format("line {} has a non-breaking space; type a plain one", number);
    }
    if (line.starts_with("```")) return fmt::format("remove the ``` on line {}", number);
  }
  return "check the indentation and brackets there; inside [ ], quote a value that has brackets or "
         "commas of its own, as in [\"ray[default]\"]";
}

}  // namespace

class YamlReader {
 public:
  explicit YamlReader(std::string file) : file_(std::move(file)) {}

  YamlValue read(const YAML::Node& node, const std::string& path, int depth) {
    // Anchors can make a short file stand for a huge or endless one.
    constexpr int kMaxDepth = 32;
    constexpr std::size_t kMaxTextBytes = 32UL << 20;
    YamlValue value;
    value.path_ = path;
    value.origin_ = {file_, node.Mark().line + 1};
    value.offset = static_cast<std::size_t>(std::max(0, node.Mark().pos));
    value.flow = node.Style() == YAML::EmitterStyle::Flow;
    text_bytes_ += 2 * path.size() + (node.IsScalar() ? node.Scalar().size() : 0);
    if (depth > kMaxDepth || ++values_ > kMaxYamlValues || text_bytes_ > kMaxTextBytes) {
      throw Error{Code::Config, value.origin_.says("the file is too large or nested too deeply"),
                  "check its anchors and aliases"};
    }
    if (node.IsScalar()) {
      value.kind_ = YamlValue::Kind::Scalar;
      value.text_ = node.Scalar();
      value.quoted_ = node.Tag() != "?";
    } else if (node.IsSequence()) {
      value.kind_ = YamlValue::Kind::List;
      for (const auto& item : node) value.children_.push_back(read(item, path, depth + 1));
    } else if (node.IsMap()) {
      value.kind_ = YamlValue::Kind::Map;
      read_entries(node, value, depth);
    }
    return value;
  }

 private:
  void read_entries(const YAML::Node& node, YamlValue& map, int depth) {
    std::vector<YamlValue> merged;
    std::map<std::string, int> lines;
    for (const auto& entry : node) {
      const std::string key = entry.first.IsScalar() ? entry.first.Scalar() : "?";
      if (key == "<<") {
        const YamlValue sources = read(entry.second, map.path_, depth + 1);
        for (const YamlValue* source : sources.items()) {
          if (source->kind_ != YamlValue::Kind::Map) {
            throw source->fault("has a '<<' that names no section", "write '<<: *ANCHOR'");
          }
          merged.insert(merged.end(), source->children_.begin(), source->children_.end());
        }
        continue;
      }
      YamlValue child =
          read(entry.second, map.path_.empty() ? key : map.path_ + "." + key, depth + 1);
      child.key_ = key;
      child.written = true;
      child.key_offset = static_cast<std::size_t>(entry.first.Mark().pos);
      child.origin_.line = entry.first.Mark().line + 1;
      if (const auto [first, is_new] = lines.emplace(key, child.origin_.line); !is_new) {
        throw child.fault(fmt::format("is already set on line {}", first->second),
                          "keep one of the two");
      }
      map.children_.push_back(std::move(child));
    }
    for (auto& child : merged) {
      if (lines.emplace(child.key_, 0).second) map.children_.push_back(std::move(child));
    }
  }

  std::string file_;
  std::size_t values_ = 0, text_bytes_ = 0;
};

YamlValue YamlValue::parse(const std::string& text, const std::string& file) try {
  require_bounded_yaml(text, file);
  std::vector<YAML::Node> documents = YAML::LoadAll(text);
  std::vector<YamlValue> values;
  for (const auto& document : documents) {
    if (!document.IsNull()) values.push_back(YamlReader{file}.read(document, "", 0));
  }
  if (values.size() > 1) {
    throw Error{Code::Config, values[1].origin_.says("a second YAML document starts here"),
                "remove the '---' above it"};
  }
  return values.empty() ? YamlValue{} : std::move(values[0]);
} catch (const YAML::Exception& error) {
  throw Error{Code::Config, Origin{file, error.mark.line + 1}.says("not valid YAML: " + error.msg),
              remedy_for_syntax(text)};
}

Error YamlValue::fault(std::string_view problem, std::string remedy) const {
  return {Code::Config,
          origin_.says(fmt::format("{} {}", path_.empty() ? "the file" : path_, problem)),
          std::move(remedy)};
}

const YamlValue& YamlValue::operator[](std::string_view key) const {
  static const YamlValue absent;
  const auto found = std::ranges::find(children_, key, &YamlValue::key_);
  return found == children_.end() ? absent : *found;
}

void YamlValue::allow_only(const Strings& keys) const {
  const std::string known = "the keys here are " + join(keys, ", ");
  if (kind_ != Kind::Map && kind_ != Kind::Absent)
    throw fault("must hold 'key: value' lines", known);
  for (const auto& child : children_) {
    if (has(keys, child.key_)) continue;
    const auto meant = nearest(child.key_, keys);
    throw Error{Code::Config, child.origin_.says(fmt::format("unknown key '{}'", child.path_)),
                meant ? fmt::format("did you mean '{}'?", *meant) : known};
  }
}

const std::string& YamlValue::text() const {
  if (kind_ != Kind::Scalar) {
    throw fault("must be a single value here",
                "put quotes around a value that holds ': ' or brackets");
  }
  if (trim(text_).empty()) throw fault("is empty", "give it a value, or remove it");
  if (!is_utf8(text_) || std::ranges::any_of(text_, [](unsigned char c) { return c < ' '; })) {
    throw fault("holds a line break, a control character or text that is not UTF-8",
                "write it on one line, and save the file as UTF-8");
  }
  return text_;
}

const std::string& YamlValue::lines() const {
  if (kind_ != Kind::Scalar) {
    throw fault("must be text here", "write '|' after the key, and indent the text below it");
  }
  return text_;
}

bool YamlValue::flag() const {
  const std::string word = lower(text());
  if (has({"true", "yes", "on"}, word)) return true;
  if (has({"false", "no", "off"}, word)) return false;
  throw fault(fmt::format("is '{}'", text_), "write true or false");
}

std::uint64_t YamlValue::number(std::uint64_t least, std::uint64_t most) const {
  const auto value = parse_number(trim(text()));
  if (!value || *value < least || *value > most) {
    throw fault(fmt::format("is '{}'", text_),
                fmt::format("write a whole number from {} to {}, in digits only", least, most));
  }
  return *value;
}

Json YamlValue::as_json() const {
  if (kind_ == Kind::Absent) return nullptr;
  if (kind_ == Kind::Scalar) {
    const std::string word = lower(text_);
    const Json plain = Json::parse(word, nullptr, false);
    return !quoted_ && (plain.is_number() || plain.is_boolean()) ? plain : Json(text_);
  }
  Json json = kind_ == Kind::Map ? Json::object() : Json::array();
  for (const auto& child : children_)
    (kind_ == Kind::Map ? json[child.key_] : json.emplace_back()) = child.as_json();
  return json;
}

std::vector<const YamlValue*> YamlValue::items() const {
  if (kind_ == Kind::Scalar || kind_ == Kind::Map) return {this};
  std::vector<const YamlValue*> present;
  for (const auto& child : children_) {
    if (child) present.push_back(&child);
  }
  return present;
}

}  // namespace airgap
