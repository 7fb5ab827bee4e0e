#include "yaml/bounds.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>

#include "core/error.hpp"

namespace airgap {
namespace {

class ValueCounter : public YAML::EventHandler {
 public:
  ValueCounter(const std::string& file, std::size_t most) : file_(file), most_(most) {}

  // At a stray comma, yaml-cpp finds empty documents without end.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_at_, mark.pos) == mark.pos)
      throw YAML::ParserException{mark, "this character cannot start a value"};
  }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    count(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    count(mark);
  }
  void OnDocumentEnd() override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}

 private:
  void count(const YAML::Mark& mark) {
    if (++values_ <= most_) return;
    throw Error{Code::Config,
                Origin{file_, mark.line + 1}.says(
                    fmt::format("the file has more than {} keys and values", most_)),
                "check that it is the right file, or split it"};
  }

  const std::string& file_;
  std::size_t most_, values_ = 0;
  int document_at_ = -1;
};

}  // namespace

void require_bounded_yaml(const std::string& text, const std::string& file,
                          std::size_t most_values) {
  std::istringstream stream{text};
  YAML::Parser parser{stream};
  ValueCounter counter{file, most_values};
  while (parser.HandleNextDocument(counter)) {
  }
}

}  // namespace airgap
