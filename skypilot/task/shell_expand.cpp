#include "skypilot/task/shell_expand.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace airgap {
namespace {

class ShellFieldBuilder {
 public:
  void append(std::string_view text) {
    if (!open_) fields.emplace_back();
    open_ = true;
    fields.back() += text;
  }
  void append_split(std::string_view text) {
    for (const char c : text) {
      if (c == ' ' || c == '\t' || c == '\n') {
        close();
      } else {
        append({&c, 1});
      }
    }
  }
  void close() { open_ = false; }

  Strings fields;

 private:
  bool open_ = false;
};

std::string without_shell_match(const std::string& value, const std::string& operation,
                                const std::string& pattern) {
  const bool at_front = operation[0] == '#';
  for (std::size_t step = 0; step <= value.size(); ++step) {
    const std::size_t size = operation.size() == 2 ? value.size() - step : step;
    const std::string cut = value.substr(at_front ? 0 : value.size() - size, size);
    if (::fnmatch(pattern.c_str(), cut.c_str(), 0) == 0) {
      return value.substr(at_front ? size : 0, value.size() - size);
    }
  }
  return value;
}

}  // namespace

Strings ShellExpander::fields(const ShellWord& word) const {
  constexpr std::size_t kCostOfField = 64;
  std::vector<ShellFieldBuilder> builders(1);
  for (const auto& part : word.parts) {
    if (part.kind == ShellPart::Kind::Choice) {
      std::vector<ShellFieldBuilder> all;
      for (const auto& builder : builders) {
        for (const auto& choice : part.choices) {
          for (const auto& field : builder.fields) budget.spend(kCostOfField + field.size());
          budget.spend(kCostOfField + choice.size());
          all.emplace_back(builder).append(choice);
        }
      }
      builders = std::move(all);
      continue;
    }
    const Strings values = values_of(part);
    for (auto& builder : builders) {
      for (const auto& value : values) {
        budget.spend(kCostOfField + value.size());
        if (&value != values.data()) builder.close();
        if (part.quoted || part.kind == ShellPart::Kind::Literal) {
          builder.append(value);
        } else {
          builder.append_split(value);
        }
      }
    }
  }
  Strings all;
  for (const auto& builder : builders) {
    budget.spend(kCostOfField * builder.fields.size());
    all.insert(all.end(), builder.fields.begin(), builder.fields.end());
  }
  return all;
}

std::string ShellExpander::joined(const std::vector<ShellPart>& parts) const {
  std::string text;
  for (const auto& part : parts) {
    const std::string value = join(values_of(part), " ");
    budget.spend(value.size() + 1);
    text += value;
  }
  return text;
}

Strings ShellExpander::values_of(const ShellPart& part) const {
  if (part.kind == ShellPart::Kind::Command) return {substitute(part.body.front())};
  if (part.kind == ShellPart::Kind::Parameter) return parameter(part);
  if (part.kind == ShellPart::Kind::Choice) return {"{" + join(part.choices, ",") + "}"};
  return {part.text};
}

std::optional<Strings> ShellExpander::look_up(const ShellPart& part) const {
  const auto position = parse_number(part.text);
  const bool is_argument = position.value_or(0) > 0;
  const auto found = variables.find(is_argument || part.text == "*" ? "@" : part.text);
  if (found == variables.end()) return {};
  const Strings& values = found->second;
  if (part.text == "@" || part.index == "@") return values;
  if (part.text == "*" || part.index == "*") return Strings{join(values, " ")};
  const auto index = parse_number(part.index.empty() ? "0" : part.index);
  if (!index) return {};
  const std::uint64_t at = is_argument ? position.value_or(1) - 1 : *index;
  return Strings{at < values.size() ? values[at] : ""};
}

Strings ShellExpander::parameter(const ShellPart& part) const {
  const std::optional<Strings> found = look_up(part);
  const std::string gap = shell_gap("$" + part.text);
  const std::string& operation = part.operation;
  if (operation.ends_with('?') || (operation.empty() && part.argument.empty())) {
    return found.value_or(Strings{gap});
  }
  const std::string value = join(found.value_or(Strings{gap}), " ");
  budget.spend(value.size());
  const bool is_set = found && !(operation.starts_with(':') && value.empty());
  if (operation.ends_with('+')) return {is_set ? joined(part.argument) : ""};
  if (operation.ends_with('-') || operation.ends_with('=')) {
    if (is_set) return found.value_or(Strings{});
    const std::string fallback = joined(part.argument);
    if (operation.ends_with('=')) variables[part.text] = {fallback};
    return {fallback};
  }
  // Report the original unknown variable, which tells the user more than the name of its copy.
  if (has_shell_gap(value)) return {shell_gap(first_shell_gap(value))};
  return {edited(value, part)};
}

std::string ShellExpander::edited(const std::string& value, const ShellPart& part) const {
  const std::string& operation = part.operation;
  if (operation == ",,") return lower(value);
  if (operation == "^^") return upper(value);
  const std::string argument = joined(part.argument);
  if (operation.empty() || has_shell_gap(argument)) return shell_gap("$" + part.text);
  budget.spend(value.size() * (value.size() + argument.size()));
  if (operation[0] != '/') return without_shell_match(value, operation, argument);

  // The first byte may be an escaped slash, as in ${NAME//\//-}.
  const std::size_t slash = std::min(argument.find('/', 1), argument.size());
  const std::string from = argument.substr(0, slash);
  const std::string to = argument.substr(std::min(slash + 1, argument.size()));
  if (from.empty() || from.find_first_of("*?[#%") != std::string::npos) {
    return shell_gap("$" + part.text);
  }
  if (operation == "//") return replace_all(value, from, to);
  const std::size_t at = value.find(from);
  return at == std::string::npos ? value : std::string{value}.replace(at, from.size(), to);
}

}  // namespace airgap
