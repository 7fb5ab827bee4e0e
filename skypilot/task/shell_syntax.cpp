#include "skypilot/task/shell_syntax.hpp"

#include <algorithm>
#include <utility>

namespace airgap {
namespace {

struct ShellFault {
  std::string what;
  std::size_t offset = 0;
};

// "a,b" and "1..3"; empty for anything else.
Strings shell_choices(std::string_view inside) {
  constexpr std::uint64_t kMostChoices = 256;
  if (!is_word(inside, ",.-_/+=:")) return {};
  if (contains(inside, ",")) return split(inside, ',');
  const std::size_t dots = inside.find("..");
  if (dots == std::string_view::npos) return {};
  const auto first = parse_number(inside.substr(0, dots));
  const auto last = parse_number(inside.substr(dots + 2));
  if (!first || !last || *last < *first || *last - *first >= kMostChoices) {
    return {shell_gap("{" + std::string{inside} + "}")};
  }
  Strings numbers;
  for (std::uint64_t step = 0; step <= *last - *first; ++step) {
    std::string& number = numbers.emplace_back(std::to_string(*first + step));
    if (inside.starts_with('0') && number.size() < dots)
      number.insert(0, dots - number.size(), '0');
  }
  return numbers;
}

class ShellParser {
 public:
  // Offsets count from the start of `text`, also for a parser that starts further on.
  ShellParser(std::string_view text, std::size_t at, int depth)
      : text_(text), at_(at), depth_(depth) {}

  void read_all(ShellNode& sequence) {
    read_statements(sequence);
    if (!done()) throw fault("an unexpected '" + std::string{closer()} + "'");
  }

 private:
  using Kind = ShellNode::Kind;
  using Parts = std::vector<ShellPart>;
  static constexpr std::string_view kBreaks = " \t\n;&|<>()";

  struct Nesting {
    explicit Nesting(ShellParser& owner) : parser(owner) {
      constexpr int kMaxDepth = 48;
      if (++parser.depth_ > kMaxDepth) throw parser.fault("too deep a nesting");
    }
    ~Nesting() { --parser.depth_; }
    ShellParser& parser;
  };

  struct HereDocument {
    std::string delimiter;
    bool literal = false, strips_tabs = false;
    std::shared_ptr<ShellWord> body;
  };

  ShellFault fault(std::string what) const { return {std::move(what), at_}; }
  bool done() const { return at_ >= text_.size(); }
  std::string_view rest() const { return text_.substr(std::min(at_, text_.size())); }
  bool sees_one_of(std::string_view characters) const {
    return !done() && characters.find(text_[at_]) != std::string_view::npos;
  }
  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    at_ += token.size();
    return true;
  }
  std::string_view take_name() {
    const std::size_t first = at_;
    while (is_word(rest().substr(0, 1), "_")) ++at_;
    return text_.substr(first, at_ - first);
  }
  std::string_view take_until(char last, const char* opener) {
    const std::size_t size = rest().find(last);
    if (size == std::string_view::npos) throw fault(std::string{opener} + " that is not closed");
    return text_.substr(std::exchange(at_, at_ + size + 1), size);
  }

  void skip_blanks() {
    while (take(" ") || take("\t") || take("\\\n")) continue;
    if (sees_one_of("#")) at_ = std::min(text_.find('\n', at_), text_.size());
  }
  void skip_lines() {
    for (skip_blanks(); take("\n"); skip_blanks()) {
      for (const auto& document : std::exchange(pending_, {})) read_here_document(document);
    }
  }

  std::string_view next_word() const {
    const std::string_view start = rest().substr(0, 12);
    return start.substr(0, start.find_first_of(kBreaks));
  }
  bool take_keyword(std::string_view keyword) { return next_word() == keyword && take(keyword); }
  void expect(std::string_view token, std::size_t opened_at) {
    skip_lines();
    if (token == ")" ? take(token) : take_keyword(token)) return;
    throw ShellFault{"no '" + std::string{token} + "' where one is needed", opened_at};
  }
  // The token here, if it ends a list of statements.
  std::string_view closer() const {
    for (const std::string_view token : {")", ";;", ";&"}) {
      if (rest().starts_with(token)) return token;
    }
    return is_listed(next_word(), "then elif else fi do done esac }") ? next_word() : "";
  }

  void read_statements(ShellNode& sequence) {
    sequence.kind = Kind::Sequence;
    for (skip_lines(); !done() && closer().empty(); skip_lines()) {
      ShellNode chain = read_chain();
      if (take("&")) chain = wrapped(Kind::Subshell, std::move(chain));
      sequence.children.push_back(std::move(chain));
      if (closer().empty()) take(";");
    }
  }
  ShellNode read_sequence() {
    ShellNode sequence;
    read_statements(sequence);
    return sequence;
  }
  static ShellNode wrapped(Kind kind, ShellNode child) {
    ShellNode node{.kind = kind};
    node.children.push_back(std::move(child));
    return node;
  }

  ShellNode read_chain() {
    ShellNode chain = wrapped(Kind::Chain, read_pipeline());
    for (bool is_or = take("||"); is_or || take("&&"); is_or = take("||")) {
      skip_lines();
      chain.children.push_back(read_pipeline());
      chain.children.back().after_or = is_or;
    }
    return chain;
  }

  ShellNode read_pipeline() {
    ShellNode pipeline{.kind = Kind::Pipeline};
    if (take_keyword("time")) skip_blanks();
    if (take_keyword("-p")) skip_blanks();
    pipeline.negated = take_keyword("!");
    pipeline.children.push_back(read_command());
    while (!rest().starts_with("||") && (take("|&") || take("|"))) {
      skip_lines();
      pipeline.children.push_back(read_command());
    }
    return pipeline;
  }

  ShellNode read_command() {
    const Nesting nesting{*this};
    skip_blanks();
    ShellNode node{.begin = at_};
    if (!read_compound(node)) {
      read_simple(node);
      return node;
    }
    node.end = at_;
    for (skip_blanks(); read_redirection(node);) skip_blanks();
    return node;
  }

  bool read_compound(ShellNode& node) {
    if (skip_arithmetic()) {
      node.kind = Kind::Sequence;
    } else if (take("(")) {
      node.kind = Kind::Subshell;
      node.children.push_back(read_sequence());
      expect(")", node.begin);
    } else if (take_keyword("{")) {
      read_statements(node);
      expect("}", node.begin);
    } else if (take_keyword("if")) {
      read_if(node);
    } else if (take_keyword("while") || take_keyword("until")) {
      node.kind = Kind::Loop;
      node.children.push_back(read_sequence());
      read_loop_body(node);
    } else if (take_keyword("for") || take_keyword("select")) {
      read_for(node);
    } else if (take_keyword("case")) {
      read_case(node);
    } else if (take_keyword("function")) {
      skip_blanks();
      read_function(node, read_word());
    } else if (next_word() == "[[") {
      read_test(node);
    } else {
      return false;
    }
    return true;
  }

  // Leaves "((a) | b)" alone, which is two subshells.
  bool skip_arithmetic() {
    constexpr std::size_t kLongest = 1000;
    const std::string_view text = rest().substr(0, kLongest);
    if (!text.starts_with("((")) return false;
    int open = 1;
    std::size_t size = 2;
    for (; size < text.size() && open > 0; ++size) {
      if (text[size] == '(') ++open;
      if (text[size] == ')') --open;
    }
    if (!text.substr(size).starts_with(')')) return false;
    at_ += size + 1;
    return true;
  }

  void read_if(ShellNode& node) {
    node.kind = Kind::If;
    do {
      node.children.push_back(read_sequence());
      expect("then", node.begin);
      node.children.push_back(read_sequence());
    } while (take_keyword("elif"));
    if (take_keyword("else")) node.children.push_back(read_sequence());
    expect("fi", node.begin);
  }

  void read_loop_body(ShellNode& node) {
    expect("do", node.begin);
    node.children.push_back(read_sequence());
    expect("done", node.begin);
  }

  void read_for(ShellNode& node) {
    node.kind = Kind::For;
    skip_blanks();
    if (!skip_arithmetic()) node.name = take_name();
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); sees_word(); skip_blanks()) node.words.push_back(read_word());
    } else {
      node.words.emplace_back().parts.push_back(
          {.kind = ShellPart::Kind::Parameter, .quoted = true, .text = "@"});
    }
    take(";");
    read_loop_body(node);
  }

  void read_case(ShellNode& node) {
    node.kind = Kind::Case;
    skip_blanks();
    node.words.push_back(read_word());
    expect("in", node.begin);
    for (skip_lines(); !done() && next_word() != "esac"; skip_lines()) {
      ShellNode& body = node.children.emplace_back();
      take("(");
      do {
        skip_blanks();
        body.words.push_back(read_word());
        skip_blanks();
      } while (take("|"));
      expect(")", node.begin);
      read_statements(body);
      if (!take(";;&") && !take(";;") && !take(";&")) break;
    }
    expect("esac", node.begin);
  }

  void read_function(ShellNode& node, const ShellWord& name) {
    node.kind = Kind::Function;
    node.name = text_.substr(name.begin, name.end - name.begin);
    skip_blanks();
    if (take("(")) expect(")", node.begin);
    skip_lines();
    node.children.push_back(read_command());
  }

  // Inside [[ ]], operators are only words.
  void read_test(ShellNode& node) {
    for (; next_word() != "]]"; skip_lines()) {
      if (done()) throw ShellFault{"a '[[' that is not closed", node.begin};
      if (sees_word()) {
        node.words.push_back(read_word());
      } else {
        add_literal(node.words.emplace_back().parts, text_.substr(at_++, 1), true);
      }
    }
    node.words.push_back(read_word());
  }

  void read_simple(ShellNode& node) {
    for (;; skip_blanks()) {
      if (!read_redirection(node)) {
        if (!sees_word()) break;
        node.words.push_back(read_word());
      }
      node.end = at_;
    }
    if (node.words.size() == 1 && sees_one_of("(")) {
      read_function(node, node.words[0]);
    } else if (done() && node.end == 0) {
      throw fault("a missing command");
    } else if (node.end == 0 || sees_one_of("(")) {
      throw fault("an unexpected '" + std::string{rest().substr(0, 1)} + "'");
    }
  }

  bool read_redirection(ShellNode& node) {
    const std::size_t first = at_;
    while (sees_one_of("0123456789")) ++at_;
    std::string descriptor{text_.substr(first, at_ - first)};
    if (descriptor == "0" || descriptor == "1") descriptor.clear();
    for (const std::string_view operation :
         {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", ">", "<"}) {
      if (sees_process() || !take(operation)) continue;
      skip_blanks();
      auto target = std::make_shared<ShellWord>(read_word());
      if (operation == "<<" || operation == "<<-") {
        HereDocument document{.strips_tabs = operation == "<<-", .body = target};
        for (const auto& part : std::exchange(target->parts, {})) {
          document.delimiter += part.text;
          document.literal = document.literal || part.quoted;
        }
        pending_.push_back(std::move(document));
      }
      node.redirections.push_back({descriptor + std::string{operation}, std::move(target)});
      return true;
    }
    at_ = first;
    return false;
  }

  void read_here_document(const HereDocument& document) {
    ShellWord& body = *document.body;
    body.begin = body.end = at_;
    while (!done()) {
      std::string_view line = rest().substr(0, rest().find('\n'));
      at_ = std::min(at_ + line.size() + 1, text_.size());
      while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (line == document.delimiter) break;
      body.end = at_;
    }
    if (document.literal) {
      add_literal(body.parts, text_.substr(body.begin, body.end - body.begin), true);
    } else {
      ShellParser{text_.substr(0, body.end), body.begin, depth_}.read_quoted(body.parts, "");
    }
  }

  bool sees_process() const { return rest().starts_with("<(") || rest().starts_with(">("); }
  bool sees_word() const { return sees_process() || (!done() && !sees_one_of(kBreaks)); }

  ShellWord read_word() {
    const Nesting nesting{*this};
    if (!sees_word()) throw fault("a missing word");
    ShellWord word{.begin = at_};
    const std::string_view name = take_name();
    if (!name.empty() && (take("=") || take("+="))) word.assigns = name;
    if (at_ > word.begin)
      add_literal(word.parts, text_.substr(word.begin, at_ - word.begin), false);
    if (!word.assigns.empty() && take("(")) {
      word.is_array = true;
      for (skip_lines(); sees_word(); skip_lines()) word.elements.push_back(read_word());
      expect(")", word.begin);
    } else if (take("<(") || take(">(")) {
      read_substitution(word.parts, true);
    } else {
      read_unquoted(word.parts, kBreaks, word.assigns.empty());
    }
    word.end = at_;
    return word;
  }

  static void add_literal(Parts& parts, std::string_view text, bool quoted) {
    if (parts.empty() || parts.back().kind != ShellPart::Kind::Literal ||
        parts.back().quoted != quoted) {
      parts.push_back({.quoted = quoted});
    }
    parts.back().text += text;
  }

  void read_unquoted(Parts& parts, std::string_view breaks, bool with_choices) {
    while (!done() && !sees_one_of(breaks)) {
      if (take("\\\n") || (with_choices && read_choice(parts))) continue;
      if (take("\\")) {
        if (!done()) add_literal(parts, text_.substr(at_++, 1), true);
      } else if (take("'")) {
        add_literal(parts, take_until('\'', "a quote"), true);
      } else if (take("$'")) {
        read_escaped(parts);
      } else if (take("\"") || take("$\"")) {
        const std::size_t opened_at = at_ - 1;
        if (sees_one_of("\"")) add_literal(parts, "", true);
        read_quoted(parts, "\"");
        if (!take("\"")) throw ShellFault{"a quote that is not closed", opened_at};
      } else {
        read_expansion_or_byte(parts, false);
      }
    }
  }

  void read_quoted(Parts& parts, std::string_view quote) {
    while (!done() && !sees_one_of(quote)) {
      if (take("\\\n")) continue;
      if (take("\\")) {
        const bool escapes = sees_one_of("$`\\") || sees_one_of(quote);
        add_literal(parts, escapes ? text_.substr(at_++, 1) : "\\", true);
      } else {
        read_expansion_or_byte(parts, true);
      }
    }
  }

  void read_escaped(Parts& parts) {
    const std::size_t opened_at = at_ - 1;
    std::string text;
    while (!take("'")) {
      if (done()) throw ShellFault{"a quote that is not closed", opened_at};
      if (take("\\n")) {
        text += '\n';
      } else if (take("\\t")) {
        text += '\t';
      } else if (take("\\'") || take("\\\\")) {
        text += text_[at_ - 1];
      } else {
        text += text_[at_++];
      }
    }
    add_literal(parts, text, true);
  }

  bool read_choice(Parts& parts) {
    constexpr std::size_t kLongest = 1000;
    if (!sees_one_of("{")) return false;
    const std::size_t end = rest().substr(0, kLongest).find('}');
    if (end == std::string_view::npos) return false;
    Strings choices = shell_choices(rest().substr(1, end - 1));
    if (choices.empty()) return false;
    parts.push_back({.kind = ShellPart::Kind::Choice, .choices = std::move(choices)});
    at_ += end + 1;
    return true;
  }

  void read_expansion_or_byte(Parts& parts, bool quoted) {
    const std::size_t first = at_;
    if (take({&kShellGapOpen, 1})) {
      add_literal(parts, shell_gap(take_until(kShellGapClose, "a value")), quoted);
    } else if (take("`")) {
      while (!done() && !sees_one_of("`")) at_ += sees_one_of("\\") ? 2 : 1;
      if (!take("`")) throw ShellFault{"a backquote that is not closed", first};
      parts.push_back({.kind = ShellPart::Kind::Command, .quoted = quoted});
      ShellParser{text_.substr(0, at_ - 1), first + 1, depth_}.read_all(
          parts.back().body.emplace_back());
    } else if (!take("$")) {
      add_literal(parts, text_.substr(at_++, 1), quoted);
    } else if (skip_arithmetic()) {
      add_literal(parts, shell_gap("$((...))"), quoted);
    } else if (take("(")) {
      read_substitution(parts, quoted);
    } else if (take("{")) {
      read_parameter(parts, quoted);
    } else if (const std::string name{sees_one_of("@*#?$!-0123456789") ? text_.substr(at_++, 1)
                                                                       : take_name()};
               !name.empty()) {
      parts.push_back({.kind = ShellPart::Kind::Parameter, .quoted = quoted, .text = name});
    } else {
      add_literal(parts, "$", quoted);
    }
  }

  void read_substitution(Parts& parts, bool quoted) {
    const std::size_t opened_at = at_ - 1;
    ShellPart part{.kind = ShellPart::Kind::Command, .quoted = quoted};
    part.body.push_back(read_sequence());
    expect(")", opened_at);
    parts.push_back(std::move(part));
  }

  void read_parameter(Parts& parts, bool quoted) {
    const Nesting nesting{*this};
    const std::size_t opened_at = at_ - 1;
    ShellPart part{.kind = ShellPart::Kind::Parameter, .quoted = quoted};
    part.text = sees_one_of("@*#!") ? text_.substr(at_++, 1) : take_name();
    if (take("[")) part.index = take_until(']', "a '['");
    for (const std::string_view operation : {":-", ":=", ":+", ":?", "##", "%%", "//", ",,", "^^",
                                             "-", "=", "+", "?", "#", "%", "/"}) {
      if (part.operation.empty() && take(operation)) part.operation = operation;
    }
    read_unquoted(part.argument, "}", false);
    if (!take("}")) throw ShellFault{"a '${' that is not closed", opened_at};
    parts.push_back(std::move(part));
  }

  std::string_view text_;
  std::size_t at_;
  int depth_;
  std::vector<HereDocument> pending_;
};

}  // namespace

ShellProgram parse_shell(std::string_view text) {
  ShellProgram program;
  try {
    ShellParser{text, 0, 0}.read_all(program.root);
  } catch (const ShellFault& fault) {
    program.fault = fault.what;
    program.fault_offset = std::min(fault.offset, text.size() - 1);
  }
  return program;
}

}  // namespace airgap
