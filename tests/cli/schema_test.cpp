// airgap.schema.json and the parser must know the same keys, values and bounds.
#include <set>

#include "cli/config/config.hpp"
#include "core/json.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

// Puts a value where its schema stands, in a whole config.
using Placing = std::function<Json(const Json&)>;

void parse_placed(const Placing& place, const Json& value) {
  Config::parse(dump(place(value)), "/site/airgap.yaml");
}

Json example_of(const Json& schema) {
  if (!schema.contains("properties")) return schema.at("examples").at(0);
  Json section = Json::object();
  for (const auto& [key, property] : schema["properties"].items())
    section[key] = example_of(property);
  return section;
}

// Returns how many sections it compared.
int compare_with_parser(const Json& schema, const Placing& place) {
  int count = 0;
  for (const Json& choice : schema.value("anyOf", Json::array())) {
    if (choice.value("type", Json{}) == "object" || choice.contains("anyOf"))
      count += compare_with_parser(choice, place);
  }
  for (const auto& [bound, step] : {std::pair{"minimum", -1}, {"maximum", 1}}) {
    if (!schema.contains(bound)) continue;
    CAPTURE(schema["description"], bound);
    CHECK_NOTHROW(parse_placed(place, schema[bound]));
    CHECK_THROWS(parse_placed(place, schema[bound].get<std::int64_t>() + step));
  }
  for (const Json& value : schema.value("enum", Json::array()))
    CHECK_NOTHROW(parse_placed(place, value));
  if (!schema.contains("properties")) return count;

  const Json example = example_of(schema);
  CHECK_NOTHROW(parse_placed(place, example));
  Json stranger = example;
  stranger["zzzzzzzz"] = 1;
  const std::string remedy = error_from([&] { parse_placed(place, stranger); }).remedy;
  const Strings known =
      words_of(replace_all(replace_all(remedy, "the keys here are", ""), ",", ""));
  std::set<std::string> described;
  for (const auto& entry : schema["properties"].items()) {
    described.insert(entry.key());
    count += compare_with_parser(entry.value(), [&](const Json& value) {
      Json section = example;
      section[entry.key()] = value;
      return place(section);
    });
  }
  CHECK(described == std::set<std::string>{known.begin(), known.end()});
  return count + 1;
}

}  // namespace

TEST_CASE("schema: it agrees with the parser in every section") {
  const Json schema = Json::parse(read_file(source_dir() / "airgap.schema.json"));
  CHECK(compare_with_parser(schema, [](const Json& whole) { return whole; }) == 11);
}

}  // namespace airgap::test
