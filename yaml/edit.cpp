#include "yaml/edit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "core/url.hpp"
#include "yaml/scan.hpp"

namespace airgap {
namespace {

using Kind = YamlValue::Kind;
using PathStep = std::variant<std::string, std::size_t>;

struct Splice {
  std::size_t from, to;
  std::string text;
};
// One way to make an edit. Its splices are ordered from the end of the text to the start.
using Attempt = std::vector<Splice>;

Kind kind_entered_by(const PathStep& step) {
  return std::holds_alternative<std::string>(step) ? Kind::Map : Kind::List;
}

// The child's index, or the number of children when there is no such child.
std::size_t position_in(const YamlTree& parent, const PathStep& step) {
  const auto* key = std::get_if<std::string>(&step);
  if (key == nullptr) return std::min(std::get<std::size_t>(step), parent.children.size());
  const YamlTree* child = parent.find(*key);
  return child != nullptr ? static_cast<std::size_t>(child - parent.children.data())
                          : parent.children.size();
}

YamlTree wrapped_in(std::span<const PathStep> steps, YamlTree value) {
  for (std::size_t i = steps.size(); i-- > 0;) {
    const auto* key = std::get_if<std::string>(&steps[i]);
    value = key != nullptr ? YamlTree::map({{*key, value}}) : YamlTree::list({value});
  }
  return value;
}

void quote_as_json(YamlTree& tree) {
  if (tree.kind == Kind::Scalar && !YamlTree::text(tree.scalar).quoted) tree.quoted = true;
  for (auto& child : tree.children) quote_as_json(child);
}

void assign_keeping_key(YamlTree& place, YamlTree value) {
  value.key = place.key;
  place = std::move(value);
}

// One edit of one text: the expected tree, and the attempts that may produce it.
class TextEdit {
 public:
  TextEdit(const std::string& text, const std::string& file, const YamlEdit& edit)
      : text_(text), scan_(text), root_(YamlValue::parse(text, file)) {
    expected_ = YamlTree::of(root_);
    learn_habits();
    plan(edit);
  }

  std::optional<Attempt> verified() const {
    for (const auto& attempt : attempts_) {
      if (gives_expected(attempt)) return attempt;
    }
    return {};
  }

  int line() const { return line_; }

 private:
  bool gives_expected(const Attempt& attempt) const try {
    std::string result = text_;
    for (const auto& [from, to, text] : attempt) result.replace(from, to - from, text);
    return YamlTree::of(YamlValue::parse(result, "")).same_as(expected_);
  } catch (const Error&) {
    return false;
  }

  std::size_t start_of(const YamlValue& value) const { return scan_.content_start(value.offset); }

  // The indent of the first block collection of this kind, relative to its key.
  std::optional<std::size_t> indent_of_first(Kind kind, const YamlValue& parent) const {
    for (const auto& child : parent.children()) {
      if (child.flow || child.offset < child.key_offset) continue;
      const std::size_t inner = scan_.column(start_of(child));
      const std::size_t outer = scan_.column(child.key_offset);
      if (child.written && child.kind() == kind && inner >= outer) return inner - outer;
      if (const auto found = indent_of_first(kind, child)) return found;
    }
    return {};
  }

  void learn_habits() {
    if (root_.flow) {
      if (root_.children().empty()) return;
      const std::size_t first = scan_.next_token(start_of(root_) + 1);
      habits_.json = scan_.at(first) == '"';
      habits_.indent = std::max<std::size_t>(2, scan_.margin_before(first).size());
      return;
    }
    habits_.indent = std::max<std::size_t>(1, indent_of_first(Kind::Map, root_).value_or(2));
    habits_.dash_indent = indent_of_first(Kind::List, root_).value_or(habits_.indent);
  }

  void plan(const YamlEdit& edit) {
    YamlTree value = edit.value;
    value.key.clear();
    if (habits_.json) quote_as_json(value);
    const YamlTree whole = edit.adds_item ? YamlTree::list({value}) : value;

    const YamlValue* node = &root_;
    YamlTree* place = &expected_;
    bool in_flow = false;
    std::span<const PathStep> rest{edit.path.steps};
    for (; !rest.empty() && *node; rest = rest.subspan(1)) {
      if (node->kind() != kind_entered_by(rest[0])) return;
      const std::size_t position = position_in(*place, rest[0]);
      if (position == place->children.size()) {
        add_last(*node, *place, wrapped_in(rest, whole).children.at(0));
        return;
      }
      in_flow = in_flow || node->flow;
      node = &node->children()[position];
      place = &place->children[position];
      line_ = node->origin().line;
    }

    if (!*node) {
      assign_keeping_key(*place, wrapped_in(rest, whole));
      fill_null(*node, *place, in_flow);
    } else if (!edit.adds_item) {
      if (node->kind() == Kind::Scalar && value.kind == Kind::Scalar)
        replace_scalar(*node, *place, value, in_flow);
    } else if (node->kind() == Kind::Scalar) {
      make_list(*node, *place, value);
    } else if (node->kind() == Kind::List) {
      const std::size_t before = edit.before.value_or(place->children.size());
      if (before < place->children.size()) {
        add_before(*node, *place, before, value);
      } else {
        add_last(*node, *place, value);
      }
    }
  }

  // Each line with a line feed before it.
  std::string lines_at(std::size_t column, const YamlTree& collection) const {
    const std::string lead = "\n" + std::string(column, ' ');
    return lead + join(yaml_block_lines(collection, habits_), lead);
  }

  // Deeper than the key or dash on the line of `offset`.
  std::string continuation_margin(std::size_t offset) const {
    const std::size_t start = scan_.line_start(offset);
    std::string margin(std::min(text_.find_first_not_of(" -", start), offset) - start, ' ');
    return margin.append(habits_.indent, ' ');
  }

  void add_last(const YamlValue& collection, YamlTree& place, const YamlTree& child) {
    const YamlTree alone{.kind = place.kind, .children = {child}};
    place.children.push_back(child);
    const std::size_t start = start_of(collection);
    if (collection.flow) {
      // Programs write an empty config as "{}". Replace it with block style, which people prefer.
      if (&collection == &root_ && text_.compare(start, 2, "{}") == 0)
        attempts_.push_back({{start, start + 2, lines_at(0, alone).substr(1)}});
      add_last_in_flow(collection, child);
      return;
    }
    const std::string lines = lines_at(scan_.column(start), alone);
    for (const std::size_t end : scan_.block_ends(start)) attempts_.push_back({{end, end, lines}});
    // A line feed after a block scalar that ends the file would become part of it.
    if (place.kind == Kind::Map) attempts_.push_back({above(start, alone)});
  }

  void add_last_in_flow(const YamlValue& collection, const YamlTree& child) {
    constexpr std::size_t kLongestLine = 100;
    const std::size_t open = start_of(collection);
    const auto [end, bracket] = scan_.flow_end(open);
    const bool empty = collection.children().empty();
    const std::string comma = empty || scan_.at(end - 1) == ',' ? "" : ",";
    std::string margin{scan_.margin_before(scan_.next_token(open + 1))};
    if (empty || margin.empty()) margin = continuation_margin(open);
    const std::string entry = yaml_flow_entry(child, habits_, margin);

    const std::size_t line_end = scan_.line_end(end);
    if (bracket > line_end) {
      attempts_.push_back({{line_end, line_end, "\n" + margin + entry}, {end, end, comma}});
    } else if (end > scan_.line_end(open) || scan_.column(end) + entry.size() > kLongestLine) {
      attempts_.push_back({{end, end, comma + "\n" + margin + entry}});
    } else {
      attempts_.push_back({{end, end, comma + (empty ? "" : " ") + entry}});
    }
  }

  // Inserts block lines at the key or dash at `offset`, which moves down.
  Splice above(std::size_t offset, const YamlTree& collection) const {
    const std::size_t column = scan_.column(offset);
    return {offset, offset,
            lines_at(column, collection).substr(column + 1) + "\n" + std::string(column, ' ')};
  }

  void add_before(const YamlValue& list, YamlTree& place, std::size_t index, const YamlTree& item) {
    place.children.insert(place.children.begin() + static_cast<std::ptrdiff_t>(index), item);
    const std::size_t next = list.children()[index].offset;
    if (list.flow) {
      const std::string margin{scan_.margin_before(next)};
      const std::string entry =
          yaml_flow_text(item, habits_, margin.empty() ? continuation_margin(next) : margin);
      attempts_.push_back({{next, next, entry + (margin.empty() ? ", " : ",\n" + margin)}});
      return;
    }
    const std::size_t column = scan_.column(start_of(list));
    for (std::size_t line = scan_.line_start(next);; line = scan_.line_start(line - 1)) {
      if (scan_.at(line + column) == '-') {
        attempts_.push_back({above(line + column, YamlTree::list({item}))});
        return;
      }
      if (line == 0) return;
    }
  }

  void fill_null_file(const YamlTree& value) {
    const std::string lines = lines_at(0, value).substr(1);
    std::size_t start = scan_.next_token(0);
    if (text_.compare(start, 3, "---") == 0) start = scan_.next_token(start + 3);
    const std::size_t end = scan_.null_end(start);
    const std::string lead = scan_.column(start) == 0 ? "" : "\n";
    attempts_.push_back({{start, end, lead + lines + (end == start ? "\n" : "")}});
  }

  void fill_null(const YamlValue& null, const YamlTree& value, bool in_flow) {
    if (&null == &root_) {
      fill_null_file(value);
      return;
    }
    if (!null.written) return;
    const std::size_t key_end = scan_.scalar_end(scan_.content_start(null.key_offset), null.key());
    const std::size_t colon = scan_.next_token(key_end);
    const bool has_colon = scan_.at(colon) == ':';  // "{key}" has none.
    const std::size_t from = has_colon ? colon + 1 : key_end;
    const std::size_t to = scan_.null_end(from);
    const std::size_t word = scan_.next_token(from);
    // A comment between the colon and the word for null stays.
    const Splice no_null{to == from || to <= scan_.line_end(from) ? from : word, to, ""};

    if (in_flow || value.flow || value.children.empty()) {
      const std::string text = yaml_flow_text(value, habits_, continuation_margin(null.key_offset));
      attempts_.push_back({no_null, {from, from, (has_colon ? " " : ": ") + text}});
      return;
    }
    const std::size_t indent = value.kind == Kind::List ? habits_.dash_indent : habits_.indent;
    const std::size_t end = scan_.line_end(to);
    attempts_.push_back(
        {{end, end, lines_at(scan_.column(null.key_offset) + indent, value)}, no_null});
  }

  void replace_scalar(const YamlValue& old, YamlTree& place, YamlTree value, bool in_flow) {
    std::size_t start = start_of(old);
    const std::size_t end = scan_.scalar_end(start, place.scalar);
    const char style = scan_.at(start);
    std::string text;
    if ((style == '|' || style == '>') && end > scan_.line_end(start)) {
      start = text_.find_first_not_of(" \n", scan_.line_end(start));
      text = trim(value.scalar, "\n");
      value.scalar = text + place.scalar.substr(place.scalar.find_last_not_of('\n') + 1);
      value.quoted = true;
      text = replace_all(text, "\n", "\n" + std::string(scan_.column(start), ' '));
    } else if (style == '\'' && !contains(value.scalar, "\n")) {
      value.quoted = true;
      text = "'" + replace_all(value.scalar, "'", "''") + "'";
    } else {
      // No number, date or truth value has a comma after a letter, or "://".
      const bool stays_plain = !in_flow && is_word(value.scalar, "-_./,:$()@%") &&
                               std::isalpha(static_cast<unsigned char>(value.scalar[0])) != 0 &&
                               !value.scalar.ends_with(':') &&
                               (contains(value.scalar, ",") || contains(value.scalar, "://"));
      value.quoted = place.quoted || (value.quoted && !stays_plain);
      text = yaml_flow_text(value, habits_, "");
    }
    assign_keeping_key(place, std::move(value));
    attempts_.push_back({{start, end, text}});
  }

  void make_list(const YamlValue& scalar, YamlTree& place, const YamlTree& item) {
    const std::size_t start = start_of(scalar);
    const std::size_t end = scan_.scalar_end(start, place.scalar);
    YamlTree first = place;
    first.key.clear();
    assign_keeping_key(place, YamlTree::list({first, item}));
    const std::string text = yaml_flow_text(item, habits_, continuation_margin(start));
    attempts_.push_back({{end, end, ", " + text + "]"}, {start, start, "["}});
  }

  const std::string& text_;
  YamlScan scan_;
  YamlValue root_;
  YamlHabits habits_;
  YamlTree expected_;
  std::vector<Attempt> attempts_;
  int line_ = 0;
};

// Where an offset of the decoded text is in the file's own bytes.
std::size_t offset_in_bytes(std::string_view bytes, std::size_t offset) {
  std::size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (; offset > 0; --offset) at += bytes.substr(at).starts_with("\r\n") ? 2 : 1;
  return at;
}

// All the edits as a YAML snippet. A changed list item keeps its `name`, so the user can find it.
std::string lines_to_paste(const YamlTree& original, const std::vector<YamlEdit>& edits) {
  YamlTree sketch;
  for (const auto& edit : edits) {
    YamlTree* place = &sketch;
    const YamlTree* theirs = &original;
    for (const auto& step : edit.path.steps) {
      place->kind = kind_entered_by(step);
      const std::string key = place->kind == Kind::Map ? std::get<std::string>(step)
                                                       : std::to_string(std::get<1>(step));
      if (theirs != nullptr) {
        const std::size_t position = position_in(*theirs, step);
        theirs = position < theirs->children.size() ? &theirs->children[position] : nullptr;
      }
      const std::size_t position = position_in(*place, key);
      if (position == place->children.size()) {
        place->children.push_back({.key = key});
        const YamlTree* name = theirs != nullptr ? theirs->find("name") : nullptr;
        if (name != nullptr && place->kind == Kind::List)
          place->children.back().children.push_back(*name);
      }
      place = &place->children[position];
    }
    if (edit.adds_item) {
      place->kind = Kind::List;
      place->flow = edit.value.kind == Kind::Scalar;
      place->children.push_back(edit.value);
    } else {
      assign_keeping_key(*place, edit.value);
    }
  }
  return redact_credentials("\n  " + join(yaml_block_lines(sketch, {}), "\n  "));
}

}  // namespace

YamlPath YamlPath::operator/(std::string key) const {
  YamlPath longer = *this;
  longer.steps.emplace_back(std::move(key));
  return longer;
}

YamlPath YamlPath::item(std::size_t index) const {
  YamlPath longer = *this;
  longer.steps.emplace_back(index);
  return longer;
}

std::string YamlPath::text() const {
  std::string joined;
  for (const auto& step : steps) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      joined += (joined.empty() ? "" : ".") + *key;
    } else {
      joined += fmt::format("[{}]", std::get<std::size_t>(step));
    }
  }
  return joined;
}

YamlEdit YamlEdit::set(YamlPath path, YamlTree value) {
  return {std::move(path), std::move(value)};
}

YamlEdit YamlEdit::append(YamlPath list, YamlTree item) {
  return {std::move(list), std::move(item), true};
}

YamlEdit YamlEdit::insert(YamlPath list, std::size_t before, YamlTree item) {
  return {std::move(list), std::move(item), true, before};
}

std::string edit_yaml(const std::string& bytes, const std::string& file,
                      const std::vector<YamlEdit>& edits) {
  const std::string original = decode_text(bytes);
  const auto refusal = [&](int line, const std::string& cause) {
    return Error{Code::Config, Origin{file, line}.says(cause),
                 "merge these lines into it by hand:" +
                     lines_to_paste(YamlTree::of(YamlValue::parse(original, file)), edits)};
  };
  if (!edits.empty() && (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")))
    throw refusal(0, "a file in UTF-16 cannot be edited safely");

  const std::string line_feed = contains(bytes, "\r\n") ? "\r\n" : "\n";
  std::string result = bytes;
  for (const auto& edit : edits) {
    const std::string text = decode_text(result);
    const auto attempt = TextEdit{text, file, edit}.verified();
    if (!attempt) {
      // The line is the one in the user's file, which has none of the earlier edits.
      throw refusal(TextEdit{original, file, edit}.line(),
                    edit.path.text() +
                        " cannot be edited safely: an alias or a merge key shares it with another "
                        "place, or its layout is unusual");
    }
    for (const auto& [from, to, inserted] : *attempt) {
      const std::size_t start = offset_in_bytes(result, from);
      result.replace(start, offset_in_bytes(result, to) - start,
                     replace_all(inserted, "\n", line_feed));
    }
  }
  return result;
}

}  // namespace airgap
