#include "cli/config/config_edit.hpp"

#include "yaml/edit.hpp"

namespace airgap {

std::string with_bundle_entries(const std::string& bytes, const std::string& file,
                                const Additions& additions) {
  const YamlValue root = YamlValue::parse(decode_text(bytes), file);
  std::vector<YamlEdit> edits;
  for (const auto& [key, names] : additions) {
    const YamlPath list = YamlPath{} / "bundle" / key;
    if (root["bundle"][key]) {
      for (const auto& name : names) edits.push_back(YamlEdit::append(list, YamlTree::text(name)));
    } else {
      edits.push_back(YamlEdit::set(list, YamlTree::flow_list(names)));
    }
  }
  return edit_yaml(bytes, file, edits);
}

}  // namespace airgap
