#pragma once

#include "protocol/node.hpp"
#include "settings/neighbours/rivals.hpp"

namespace airgap {

using Variables = std::map<std::string, std::string>;

// Collects the proofs of one machine. A proof that fails names the lines that win over ours.
class Prover {
 public:
  Prover(const Facts& known, const Wishes& wished)
      : facts(known), wishes(wished), rivals_(find_rivals(known, wished)) {}

  void pass(Subject subject);
  // `hint` says where to look when no rival is known. `fault` replaces the subject's usual code.
  void fail(Subject subject, const std::string& cause, const std::string& hint,
            const char* fault = nullptr);
  void add_rival(Subject subject, const ConfigLine& line) { rivals_.push_back({subject, line}); }
  bool has_rival(Subject subject) const;

  // For a program that cannot be asked: fails when a line is certain to win over ours.
  void judge_by_files(Subject subject);
  void judge_proxy(Subject subject, Variables variables);
  // Fails when the bundle has images for a runtime that we do not configure.
  void judge_runtime_support();

  const Facts& facts;
  const Wishes& wishes;
  Proofs proofs;

 private:
  Rivals rivals_;
};

// For a mounted system, where nothing runs.
Proofs prove_by_files(const Facts& facts, const Wishes& wishes);

}  // namespace airgap
