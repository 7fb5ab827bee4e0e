#pragma once

#include <memory>

#include "bundler/environment.hpp"
#include "bundler/paths.hpp"
#include "bundler/supply.hpp"

namespace airgap {

// What the sources of one environment share.
struct Job {
  std::string environment;
  const BundleRequest& request;
  const BundleOptions& options;
  Target target;              // Its Python is empty unless the user gave one.
  std::string locked_python;  // Under --locked, what stands in for this machine's.
  fs::path scratch;           // Private, and removed at the end.
  Paths& paths;
  Depot& depot;
  Progress& progress;
  // For a source that builds from the environments before this one. Downloads what they pin.
  std::function<Manifest()> earlier_content;
  const Sections& locked;  // Its part of the old lock.

  bool is_for_blades() const { return environment == kBladesEnvironment; }
  // The Python to use when neither the target nor conda names one.
  std::string default_python() const;
  // Throws Code::ToolMissing.
  fs::path tool(std::string_view name) const;
  const std::vector<Pin>& locked_pins(const std::string& source) const;
  // Whether --update asks to move this pin.
  bool moves(const Pin& pin) const;
};

// Whether `name`, as given to --update, means this pin.
bool is_named(const Pin& pin, std::string_view name);

// One ecosystem. Its constructor reads the user's input, so that mistakes show before any work.
class Source {
 public:
  Source(std::string name, const Job& job);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const std::string& name() const { return name_; }
  const std::string& label() const { return label_; }  // With its environment, for messages.
  Supply& supply() { return supply_; }

  // The sources whose answers it needs. They come earlier in all_sources().
  virtual Strings builds_on() const { return {}; }

  // Absent when there is nothing for it to bundle. Uses no network.
  virtual std::optional<Question> question(const Sections& earlier) = 0;

  // Fills in the notes and pins of `section`. `old` is empty or answers an older question; its pins
  // are kept where they fit, unless the job moves them.
  virtual void resolve(const Section& old, Section& section) = 0;

  // Adds routes and the like. Depends on nothing but the section and its blobs, which is what
  // makes a lock give the same bundle anywhere.
  virtual void publish(const Section& section, Manifest& manifest) = 0;

  // Adds what all environments share. Called on one source of each name, with all their sections.
  virtual void publish_index(const std::vector<const Section*>& /*sections*/,
                             Manifest& /*manifest*/) {}

  // Adds to `pages` what publishing made for the bundle of an older lock, as far as that is
  // certain. Called on one source of each name, once `manifest` is whole.
  virtual void recall_pages(const Answers& /*old*/, const Manifest& /*manifest*/,
                            std::set<Blob>& /*pages*/) {}

 protected:
  const Job& job() const { return job_; }
  void step(std::string_view doing) const { job_.progress.step(label_, doing, 0); }

 private:
  std::string name_, label_;
  const Job& job_;
  Supply supply_;
};

Sources all_sources(const Job& job);
// For an environment that needs only one of them.
using SourceMaker = std::unique_ptr<Source>(const Job& job);
SourceMaker make_conda_source, make_pip_source;

// Sorted and without repeats, for the lists of a Question whose order means nothing.
Strings as_set(Strings items);

// A resolver's `reason`, led by the place of the first entry whose package it names. Each of
// `names` is a package's name, with the place of its entry.
std::string blame(const WantedList& names, std::string_view summary, std::string_view reason);

inline constexpr const char* kBinaryType = "application/octet-stream";

}  // namespace airgap
