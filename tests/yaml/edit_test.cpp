#include "yaml/edit.hpp"

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

using Layouts = std::tuple<std::string, std::string>;

YamlPath path_of(const std::string& dotted) {
  YamlPath path;
  for (const auto& step : split(dotted, '.')) {
    const auto index = parse_number(step);
    path = index ? path.item(*index) : path / step;
  }
  return path;
}

std::string after_set(const std::string& text, const std::string& path, const std::string& value) {
  return edit_yaml(text, "f.yaml", {YamlEdit::set(path_of(path), YamlTree::text(value))});
}

YamlTree variable_x() {
  return YamlTree::map({{"name", YamlTree::text("X")}, {"value", YamlTree::text("0")}});
}

}  // namespace

TEST_CASE("yaml edit: a key is added last, in the layout that the file has") {
  const auto [before, after] = GENERATE(values<Layouts>({
      {"", "a:\n  b: x\n"},
      {"# only\n", "# only\na:\n  b: x\n"},
      {"# only", "# only\na:\n  b: x\n"},
      {"---\n", "---\na:\n  b: x\n"},
      {"---\n...\n", "---\na:\n  b: x\n...\n"},
      {"null\n", "a:\n  b: x\n"},
      {"{}\n", "a:\n  b: x\n"},
      {"a:", "a:\n  b: x"},
      {"a: # why\nz: 1\n", "a: # why\n  b: x\nz: 1\n"},
      {"a: ~ # why\n", "a: # why\n  b: x\n"},
      {"a:\n  null\nz: 1\n", "a:\n  \n  b: x\nz: 1\n"},
      {"\"a\" :\n  b:   # why\n", "\"a\" :\n  b: x   # why\n"},
      {"a:\n  b: null\n", "a:\n  b: x\n"},
      {"z:\n     y: 1\n", "z:\n     y: 1\na:\n     b: x\n"},
      {"  a:\n    c: 1\n", "  a:\n    c: 1\n    b: x\n"},
      {"a:\n  c: 1\n\n# of z\nz: 1\n", "a:\n  c: 1\n  b: x\n\n# of z\nz: 1\n"},
      {"a:\n  c:\n  - 1\n# c\n  - 2\n    # of 2\n",
       "a:\n  c:\n  - 1\n# c\n  - 2\n    # of 2\n  b: x\n"},
      {"a:\n  c: |\n    one\n\n    # text\nz: 1\n",
       "a:\n  c: |\n    one\n\n    # text\n  b: x\nz: 1\n"},
      {"a:\n  c: |+\n    one\n\nz: 1\n", "a:\n  c: |+\n    one\n\n  b: x\nz: 1\n"},
      {"a:\n  c: [\n    1,\n]\n", "a:\n  c: [\n    1,\n]\n  b: x\n"},
      {"---\na:\n  c: 1\n...\n", "---\na:\n  c: 1\n  b: x\n...\n"},
      {"a: &mine\n  c: 1\n", "a: &mine\n  c: 1\n  b: x\n"},
      {"z: &z {c: 1}\na:\n  <<: *z\n", "z: &z {c: 1}\na:\n  <<: *z\n  b: x\n"},
      {"a: {}\n", "a: {b: x}\n"},
      {"a: {c: it's, d: \"}\", e: [1]} # }\n", "a: {c: it's, d: \"}\", e: [1], b: x} # }\n"},
      {"a: { c: 1, }\n", "a: { c: 1, b: x }\n"},
      {"a: {\n  c: 1  # one\n}\n", "a: {\n  c: 1,  # one\n  b: x\n}\n"},
      {"{a: , z: 1}", "{a: {b: x} , z: 1}"},
      {"{a: {b}}", "{a: {b: x}}"},
      {"{\"a\":null}", "{\"a\": {\"b\": \"x\"}}"},
      {"{\n\t\"z\": 1\n}\n", "{\n\t\"z\": 1,\n\t\"a\": {\"b\": \"x\"}\n}\n"},
      {"\xEF\xBB\xBF# \xC3\xA9\r\na:\r\n  c: \xE2\x82\xAC\r\n",
       "\xEF\xBB\xBF# \xC3\xA9\r\na:\r\n  c: \xE2\x82\xAC\r\n  b: x\r\n"},
      {"z: 1\na:\r\n  c: 1\r\ny: 1\n", "z: 1\na:\r\n  c: 1\r\n  b: x\r\ny: 1\n"},
  }));
  CAPTURE(before);
  CHECK(after_set(before, "a.b", "x") == after);
}

TEST_CASE("yaml edit: an item is appended") {
  const auto [before, after] = GENERATE(values<Layouts>({
      {"", "env:\n  - name: X\n    value: \"0\"\n"},
      {"z:\n- 1\nenv:\n", "z:\n- 1\nenv:\n- name: X\n  value: \"0\"\n"},
      {"env:\n- a: 1\n  b: 2\nz: 1\n", "env:\n- a: 1\n  b: 2\n- name: X\n  value: \"0\"\nz: 1\n"},
      {"env:\n    -\n      a: 1", "env:\n    -\n      a: 1\n    - name: X\n      value: \"0\""},
      {"env: []\n", "env: [{name: X, value: \"0\"}]\n"},
      {"env: [\n  a, # one\n]\n", "env: [\n  a, # one\n  {name: X, value: \"0\"}\n]\n"},
      {"env: [a,\n  b]\n", "env: [a,\n  b,\n  {name: X, value: \"0\"}]\n"},
      {"env: 'a' # one\n", "env: ['a', {name: X, value: \"0\"}] # one\n"},
  }));
  CAPTURE(before);
  CHECK(edit_yaml(before, "f", {YamlEdit::append(path_of("env"), variable_x())}) == after);
}

TEST_CASE("yaml edit: an item is inserted") {
  const auto [before, after] = GENERATE(values<Layouts>({
      {"env:\n- a\n- b: 1\n", "env:\n- a\n- name: X\n  value: \"0\"\n- b: 1\n"},
      {"env:\n  - a\n  -\n    b\n", "env:\n  - a\n  - name: X\n    value: \"0\"\n  -\n    b\n"},
      {"env: [a, b]\n", "env: [a, {name: X, value: \"0\"}, b]\n"},
  }));
  CHECK(edit_yaml(before, "f", {YamlEdit::insert(path_of("env"), 1, variable_x())}) == after);
}

TEST_CASE("yaml edit: a path leads through lists, and makes the item that is missing") {
  CHECK(after_set("l:\n- - a: 1\n  - b: 2\n", "l.0.0.c", "x") ==
        "l:\n- - a: 1\n    c: x\n  - b: 2\n");
  CHECK(after_set("l:\n", "l.0.c", "x") == "l:\n  - c: x\n");
  CHECK(after_set("l: []\n", "l.0.c", "x") == "l: [{c: x}]\n");
}

TEST_CASE("yaml edit: a scalar is replaced within its quotes") {
  const auto [before, after] = GENERATE(values<Layouts>({
      {"a: old # why\n", "a: one,two # why\n"},
      {"a: \"o\\\"d\" # why\n", "a: \"one,two\" # why\n"},
      {"a: 'it''s'\n", "a: 'one,two'\n"},
      {"a: \"\"\n", "a: \"one,two\"\n"},
      {"a: !!str old\n", "a: !!str \"one,two\"\n"},
      {"a: old\n  more\nz: 1\n", "a: one,two\nz: 1\n"},
      {"a: >- # why\n  old\n  more\nz: 1\n", "a: >- # why\n  one,two\nz: 1\n"},
      {"a: |\n  old\n", "a: |\n  one,two\n"},
      {"{a: old}", "{a: \"one,two\"}"},
  }));
  CAPTURE(before);
  CHECK(after_set(before, "a", "one,two") == after);
}

TEST_CASE("yaml edit: text that a reader would take for something else is quoted") {
  const std::string word = GENERATE("0", "on", "No", "null", "3.10", "1:30", "", "a #b", "*a");
  CHECK(after_set("a: old\n", "a", word) == "a: \"" + word + "\"\n");
}

TEST_CASE("yaml edit: what cannot be edited safely is refused, with the lines to paste") {
  const std::string text = GENERATE(as<std::string>{}, "z: &z {c: 1}\na: *z\n",
                                    "a: &a\n  c: 1\nz: *a\n", "z: &z {a: {c: 1}}\n<<: *z\n",
                                    "a: [1]\n", "a:\n  b: {c: 1}\n", std::string("\xFF\xFE#\0", 4));
  CAPTURE(text);
  const Error error = error_from([&] { after_set(text, "a.b", "x"); });
  CHECK(error.code == Code::Config);
  CHECK_THAT(error.cause, ContainsSubstring("f.yaml"));
  CHECK(error.remedy.ends_with("\n  a:\n    b: x"));
}

TEST_CASE("yaml edit: the lines to paste have every edit, name changed items, and hide passwords") {
  const Error error = error_from([] {
    edit_yaml("env: &e [{value: a, name: P}]\nz: *e\n", "f",
              {YamlEdit::set(path_of("y"), YamlTree::plain("1")),
               YamlEdit::set(path_of("env.0.value"), YamlTree::text("http://me:pw@p.example")),
               YamlEdit::append(path_of("env"), variable_x())});
  });
  CHECK(error.cause.starts_with("f:1: env[0].value "));
  CHECK(error.remedy.ends_with(R"(
  "y": 1
  env:
    - name: P
      value: "http://***@p.example"
    - name: X
      value: "0")"));
}

}  // namespace airgap::test
