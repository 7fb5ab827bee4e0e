#include <rapidcheck.h>

#include "core/json.hpp"
#include "tests/support/support.hpp"
#include "yaml/edit.hpp"

namespace airgap::test {
namespace {

int any_below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

struct Sample {
  std::string text;
  Json meaning;
};

// Writes a document in a random layout, and keeps what it means and where its collections are.
class RandomDocument {
 public:
  struct Collection {
    YamlPath path;
    Json::json_pointer pointer;
  };

  RandomDocument() {
    sample = block(false, {YamlPath{}, Json::json_pointer{}}, 0);
    sample.text = (any_below(3) == 0 ? "# caf\xC3\xA9\n---\n" : "") + sample.text;
    if (any_below(3) == 0) sample.text = replace_all(sample.text, "\n", "\r\n");
  }

  Sample sample;
  std::vector<Collection> collections;

 private:
  static Sample scalar() {
    return *rc::gen::element(Sample{"word", "word"}, Sample{"\"0\"", "0"}, Sample{"0", 0},
                             Sample{"'a # ] b'", "a # ] b"}, Sample{"it's", "it's"},
                             Sample{"true", true}, Sample{"\"\\\"}\"", "\"}"},
                             Sample{"\xE2\x82\xAC", "\xE2\x82\xAC"}, Sample{"~", nullptr});
  }

  static std::string line_break() {
    return *rc::gen::element<std::string>("\n", "\n", " # it's [\n", "\n\n", "\n# - a: b\n");
  }

  static Collection child_of(const Collection& parent, bool is_list, int index) {
    const std::string key = "k" + std::to_string(index);
    const auto position = static_cast<std::size_t>(index);
    return is_list ? Collection{parent.path.item(position), parent.pointer / position}
                   : Collection{parent.path / key, parent.pointer / key};
  }

  static void put(Json& parent, int index, const Json& child) {
    (parent.is_array() ? parent.emplace_back() : parent["k" + std::to_string(index)]) = child;
  }

  Sample flow(bool is_list, const Collection& where, int column) {
    collections.push_back(where);
    const auto gap = [&] {
      return any_below(3) == 0 ? line_break() + std::string(column + 1, ' ') : " ";
    };
    Sample result{is_list ? "[" : "{", is_list ? Json::array() : Json::object()};
    for (int i = 0, count = any_below(3); i < count; ++i) {
      const Sample child = where.path.steps.size() < 4 && any_below(3) == 0
                               ? flow(any_below(2) == 0, child_of(where, is_list, i), column)
                               : scalar();
      result.text += gap() + (is_list ? "" : "k" + std::to_string(i) + ": ") + child.text;
      if (i + 1 < count || any_below(4) == 0) result.text += ",";
      put(result.meaning, i, child.meaning);
    }
    result.text += gap() + (is_list ? "]" : "}");
    return result;
  }

  Sample block(bool is_list, const Collection& where, int column) {
    collections.push_back(where);
    const std::string margin(column, ' ');
    Sample result{"", is_list ? Json::array() : Json::object()};
    for (int i = 0, count = 1 + any_below(3); i < count; ++i) {
      result.text += margin + (is_list ? "-" : "k" + std::to_string(i) + ":");
      const Collection inner = child_of(where, is_list, i);
      const bool inner_list = any_below(2) == 0;
      const int shape = any_below(where.path.steps.size() < 3 ? 6 : 3);
      Sample child;
      if (shape == 0) {
        child = {" |\n" + margin + "  a: [\n\n" + margin + "  # b\n", "a: [\n\n# b\n"};
      } else if (shape < 3) {
        child = shape == 1 ? scalar() : flow(inner_list, inner, column);
        child.text = " " + child.text + line_break();
      } else if (is_list && shape == 3) {
        child = block(inner_list, inner, column + 2);
        child.text.erase(0, column + 1);
      } else {
        child = block(inner_list, inner, column + any_below(4) + (inner_list && !is_list ? 0 : 1));
        child.text = line_break() + child.text;
      }
      result.text += child.text;
      put(result.meaning, i, child.meaning);
    }
    return result;
  }
};

bool is_subsequence(std::string_view part, std::string_view whole) {
  for (const char c : whole) {
    if (part.starts_with(c)) part.remove_prefix(1);
  }
  return part.empty();
}

}  // namespace

TEST_CASE("yaml edit: in any layout, the user's text survives and the tree is as expected") {
  CHECK(rc::check([] {
    const RandomDocument document;
    const auto meaning_of = [](const std::string& text) {
      return dump(YamlValue::parse(decode_text(text), "").as_json());
    };
    RC_LOG() << document.sample.text;
    Json expected = document.sample.meaning;
    RC_ASSERT(meaning_of(document.sample.text) == dump(expected));

    const YamlTree value = YamlTree::map(
        {{"text", YamlTree::text("0")}, {"list", YamlTree::list({YamlTree::plain("1")})}});
    const Json meaning = {{"text", "0"}, {"list", Json::array({1})}};
    std::vector<YamlEdit> edits;
    for (const auto& [path, pointer] : document.collections) {
      if (expected[pointer].is_array()) {
        edits.push_back(YamlEdit::append(path, value));
        expected[pointer].push_back(meaning);
      } else {
        edits.push_back(YamlEdit::set(path / "new" / "inner", value));
        expected[pointer]["new"]["inner"] = meaning;
      }
    }
    const std::string edited = edit_yaml(document.sample.text, "", edits);
    RC_ASSERT(is_subsequence(document.sample.text, edited));
    RC_ASSERT(meaning_of(edited) == dump(expected));
  }));
}

}  // namespace airgap::test
