#include "settings/neighbours/yaml_file.hpp"

#include "settings/engine/block.hpp"

namespace airgap {

std::optional<ConfigLine> yaml_option(const Tree& tree, const fs::path& file,
                                      std::string_view key) try {
  const YamlValue root = YamlValue::parse(decode_text(tree.text(file)), file);
  const YamlValue& value = root[key];
  if (!value) return {};
  Strings items;
  for (const YamlValue* item : value.items()) items.push_back(item->lines());
  return ConfigLine{file, value.origin().line, join(items, ",")};
} catch (const Error&) {
  return {};
}

bool edit_yaml_file(const fs::path& file, Draft& draft,
                    const std::function<std::vector<YamlEdit>(const YamlValue&)>& wanted) try {
  return draft.edit(file, [&](const std::string& text) {
    // The first release kept its lines between marker comments.
    const std::string theirs = without_block(text);
    return edit_yaml(theirs, file, wanted(YamlValue::parse(decode_text(theirs), file)));
  });
} catch (Error& error) {
  if (error.code == Code::Config) error.code = Code::SettingRefused;
  throw;
}

}  // namespace airgap
