#include <algorithm>

#include "bundler/apt/debs.hpp"
#include "skypilot/bundle/sources.hpp"

namespace airgap {
namespace {

class PodAptSource : public Source {
 public:
  PodAptSource(const Job& job, WantedList baked, WantedList later)
      : Source(kPodAptSource, job), baked_(std::move(baked)), later_(std::move(later)) {
    machine_.learn_access(supply().access);
    for (const auto& source : job.request.apt_sources) supply().access.learn_from(source.text);
  }

  Strings builds_on() const override { return {"apt"}; }

  std::optional<Question> question(const Sections& earlier) override {
    suites_ = read_suites(earlier.contains("apt") ? earlier.at("apt") : Section{});
    Question question{.given = {"arch " + job().target.arch}};
    for (const auto& package : baked_) question.asked.push_back(package.text);
    for (const auto& package : later_) question.asked.push_back("later " + package.text);
    for (const auto& pinned : suites_) {
      for (const auto& pin : pinned.pins) {
        question.given.push_back(pin.label() + " " + pin.blob.digest.short_hex());
      }
    }
    return Question{as_set(question.asked), as_set(question.given)};
  }

  void resolve(const Section& /*old*/, Section& section) override {
    for (const auto& pinned : suites_) supply().require(pinned.pins);
    step("resolving");
    const AptGet apt{job(), supply(), machine_, suites_};
    WantedList later = later_;
    const WantedList base = those_that_agree(apt, later);
    std::vector<AptGet::Deb> debs = apt.closure(base);
    for (const auto& pin : pin_debs(debs, suites_, supply())) {
      section.notes.lists["baked"].push_back(pin.name + "=" + pin.version);
    }
    section.notes.lists["baked"] = as_set(section.notes.list("baked"));

    // A pod's apt picks for itself: for one package or for several, beside the image's or in place
    // of one of them.
    const auto add = [&](const WantedList& packages) {
      auto more = solution(apt, base, packages);
      if (!more && packages.size() == 1) more = apt.closure(packages);
      if (more) debs.insert(debs.end(), more->begin(), more->end());
    };
    for (const auto& package : later) add({package});
    if (later_.size() > 1) add(later_);
    section.pins = pin_debs(debs, suites_, supply());
    write_suites(suites_, section);
  }

  void publish(const Section& section, Manifest& manifest) override {
    step("indexing");
    publish_suites(section, supply(), manifest);
  }

 private:
  static std::optional<std::vector<AptGet::Deb>> solution(const AptGet& apt, WantedList packages,
                                                          const WantedList& more) try {
    packages.insert(packages.end(), more.begin(), more.end());
    return apt.closure(packages);
  } catch (const Error& error) {
    if (error.code != Code::Unsolvable) throw;
    return {};
  }

  // SkyPilot lists packages that exclude each other, such as fuse and fuse3. The later one stays,
  // and the other is left for the pod to install.
  WantedList those_that_agree(const AptGet& apt, WantedList& left_out) const {
    WantedList base{{"?essential"}, {"apt"}};
    if (solution(apt, base, baked_)) {
      base.insert(base.end(), baked_.begin(), baked_.end());
      return base;
    }
    for (auto package = baked_.rbegin(); package != baked_.rend(); ++package) {
      (solution(apt, base, {*package}) ? base : left_out).push_back(*package);
    }
    return base;
  }

  WantedList baked_, later_;
  MachineApt machine_;
  std::vector<PinnedSuite> suites_;
};

}  // namespace

std::unique_ptr<Source> make_pod_apt_source(const Job& job, WantedList baked, WantedList later) {
  return std::make_unique<PodAptSource>(job, std::move(baked), std::move(later));
}

Section baked_debs(const Section& pod_apt) {
  Section section = pod_apt;
  const Strings baked = pod_apt.notes.list("baked");
  std::erase_if(section.pins, [&](const Pin& pin) {
    return pin.kind == ArtifactKind::Apt && !has(baked, pin.name + "=" + pin.version);
  });
  return section;
}

}  // namespace airgap
