#include "bundler/pip/machine.hpp"
#include "skypilot/bundle/sources.hpp"

namespace airgap {
namespace {

class ReleaseSource : public Source {
 public:
  explicit ReleaseSource(const Job& job) : Source(kReleaseSource, job) {}

  Strings builds_on() const override { return {"pip"}; }

  std::optional<Question> question(const Sections& earlier) override {
    const Pin* wheel =
        earlier.contains("pip") ? earlier.at("pip").find(ArtifactKind::Pip, "skypilot") : nullptr;
    if (wheel == nullptr) return {};
    wheel_ = *wheel;
    return Question{.given = {wheel_.label() + " " + wheel_.blob.digest.short_hex()}};
  }

  void resolve(const Section& /*old*/, Section& section) override {
    read_pip_configuration(supply().access);
    section.notes = SkyRelease::read(supply().open(wheel_), wheel_.version).notes();
  }

  void publish(const Section& /*section*/, Manifest& /*manifest*/) override {}

 private:
  Pin wheel_;
};

}  // namespace

std::unique_ptr<Source> make_release_source(const Job& job) {
  return std::make_unique<ReleaseSource>(job);
}

}  // namespace airgap
