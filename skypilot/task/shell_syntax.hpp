#pragma once

#include <memory>

#include "skypilot/task/shell_text.hpp"

namespace airgap {

struct ShellNode;

struct ShellPart {
  enum class Kind : std::uint8_t {
    Literal,
    Parameter,  // ${text[index] operation argument}
    Command,    // $(body), backquotes and <(body)
    Choice,     // {a,b} and {1..3}
  };
  Kind kind = Kind::Literal;
  bool quoted = false;
  std::string text, index, operation;
  Strings choices;
  std::vector<ShellPart> argument;
  std::vector<ShellNode> body;
};

struct ShellWord {
  std::vector<ShellPart> parts;
  std::size_t begin = 0, end = 0;
  std::string assigns;  // NAME, when the word starts with NAME= or NAME+=.
  bool is_array = false;
  std::vector<ShellWord> elements;
};

struct ShellRedirection {
  std::string operation;  // With its descriptor, if that is not the usual one: ">>", "2>".
  // For a here-document, its body, which is filled in when the end of the line is reached.
  std::shared_ptr<ShellWord> target;
};

struct ShellNode {
  enum class Kind : std::uint8_t {
    Simple,
    Sequence,
    Chain,  // Joined by && and ||.
    Pipeline,
    Subshell,
    If,    // Condition, body, condition, body, and perhaps a last body.
    Loop,  // Condition and body.
    For,
    Case,  // A body for each pattern; the patterns are the body's words.
    Function,
  };
  Kind kind = Kind::Simple;
  std::string name;  // Of a function, or a loop's variable.
  bool after_or = false, negated = false;
  std::vector<ShellWord> words;
  std::vector<ShellRedirection> redirections;
  std::vector<ShellNode> children;
  std::size_t begin = 0, end = 0;
};

struct ShellProgram {
  ShellNode root;  // The statements before any fault, which are those that bash would run.
  std::string fault;
  std::size_t fault_offset = 0;
};

ShellProgram parse_shell(std::string_view text);

}  // namespace airgap
