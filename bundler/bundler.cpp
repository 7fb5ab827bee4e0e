#include "bundler/bundler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "bundler/source.hpp"
#include "bundler/target.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

constexpr const char* kEnvironment = "blades";

using Sources = std::vector<std::unique_ptr<Source>>;

Error outdated(const BundleOptions& options, Strings differences) {
  constexpr std::size_t kMostShown = 20;
  if (const std::size_t count = differences.size(); count > kMostShown) {
    differences.resize(kMostShown);
    differences.push_back(fmt::format("and {} more", count - kMostShown));
  }
  return {Code::LockOutdated,
          fmt::format("'{}' does not match what is asked for:\n  {}", options.lock_file.string(),
                      join(differences, "\n  ")),
          "run 'sky-airgap bundle' without --locked, and keep the new lock"};
}

void check_options(const BundleOptions& options, const LockedEnvironment* old) {
  if (options.locked && options.update) {
    throw Error{Code::Usage, "--locked keeps the pins and --update moves them", "give only one"};
  }
  if (options.locked && old == nullptr) {
    throw Error{Code::LockOutdated,
                fmt::format("--locked needs '{}', which is not there", options.lock_file.string()),
                "run 'sky-airgap bundle' without --locked to make it"};
  }
  if (fs::is_directory(options.output) ||
      fs::weakly_canonical(options.output) == fs::weakly_canonical(options.lock_file)) {
    throw Error{Code::Usage, fmt::format("the bundle cannot replace '{}'", options.output.string()),
                "give the bundle a file name of its own"};
  }
}

void check_names_to_update(const BundleOptions& options, const std::vector<Pin>& pins) {
  for (const auto& name : options.update.value_or(Strings{})) {
    if (std::ranges::any_of(pins, [&](const Pin& pin) { return is_named(pin, name); })) continue;
    Strings names;
    for (const auto& pin : pins) names.push_back(pin.name);
    const auto meant = nearest(name, names);
    throw Error{Code::Usage,
                fmt::format("'{}' pins nothing named '{}'", options.lock_file.string(), name),
                meant ? fmt::format("did you mean '{}'?", *meant)
                      : "'sky-airgap inspect' lists the names; --update alone moves all pins"};
  }
}

std::vector<Pin> pins_of(const Sections& sections) {
  std::vector<Pin> pins;
  for (const auto& [name, section] : sections) {
    pins.insert(pins.end(), section.pins.begin(), section.pins.end());
  }
  return pins;
}

// Why the old section no longer answers the question; empty when it does.
Strings differences(const Job& job, const std::string& source, const Section& old,
                    const Question& question) {
  Strings found;
  const auto compare = [&](const Strings& before, const Strings& now) {
    const Strings was = as_set(before);
    const Strings is = as_set(now);
    for (const auto& line : is) {
      if (std::ranges::binary_search(was, line)) continue;
      found.push_back(fmt::format("{}: '{}' is new", source, line));
    }
    for (const auto& line : was) {
      if (std::ranges::binary_search(is, line)) continue;
      found.push_back(fmt::format("{}: '{}' is gone", source, line));
    }
    if (was == is && before != now) found.push_back(source + ": the order has changed");
  };
  compare(old.question.asked, question.asked);
  compare(old.question.given, question.given);
  for (const auto& pin : old.pins) {
    // A local repository's index may move on, like any other; the lock keeps the old one.
    const fs::path path = job.paths.base_dir() / pin.path;
    if (pin.kind == "index" || pin.path.empty() || !fs::is_regular_file(path)) continue;
    job.progress.step(source, "checking local files", 0);
    if (job.depot.add_local(path) != (pin.member.empty() ? pin.blob : pin.archive)) {
      found.push_back(fmt::format("{}: the content of '{}' has changed", source, pin.path));
    }
  }
  return found;
}

Section section_in(const Sections& sections, const std::string& name) {
  return sections.contains(name) ? sections.at(name) : Section{};
}

// All differences at once, and before anything is downloaded.
void require_current(const Job& job, const Sources& sources, const LockedEnvironment& old) {
  Strings found;
  const auto compare = [&](const char* key, const std::string& before, const std::string& now) {
    if (!now.empty() && now != before) {
      found.push_back(fmt::format("target.{} is '{}', but was '{}'", key, now, before));
    }
  };
  compare("os", old.target.os, job.target.os);
  compare("arch", old.target.arch, job.target.arch);
  compare("glibc", old.target.glibc, job.target.glibc);
  compare("python", old.target.python, job.target.python);
  if (!found.empty()) throw outdated(job.options, found);
  for (const auto& source : sources) {
    const Strings more = differences(job, source->name(), section_in(old.sections, source->name()),
                                     source->question(old.sections).value_or(Question{}));
    found.insert(found.end(), more.begin(), more.end());
  }
  if (!found.empty()) throw outdated(job.options, found);
}

std::optional<Section> answer(const Job& job, Source& source, const Sections& earlier,
                              const Section& old) {
  const auto question = source.question(earlier);
  if (!question) return {};
  // A section may have no pins only because an upstream was down.
  const bool moves_all = job.options.update && job.options.update->empty();
  if (job.options.locked || (!moves_all && std::ranges::none_of(old.pins, [&](const Pin& pin) {
        return job.moves(pin);
      }) && differences(job, source.name(), old, *question).empty())) {
    return old;
  }
  Section section{.question = *question};
  source.resolve(old, section);
  section.sort_pins();
  return section;
}

// Each source works in a thread of its own, and waits only for those that it builds on.
Sections gather(const Job& job, const Sources& sources, const Sections& old) {
  using Answer = std::shared_future<std::optional<Section>>;
  std::map<std::string, Answer> answers;
  for (const auto& source : sources) {
    std::map<std::string, Answer> awaited;
    for (const auto& name : source->builds_on()) awaited[name] = answers.at(name);
    const Answer own = std::async(std::launch::async, [&job, &old, &source, awaited] {
      Sections earlier;
      for (const auto& [name, other] : awaited) {
        if (const auto& section = other.get()) earlier[name] = *section;
      }
      return answer(job, *source, earlier, section_in(old, source->name()));
    });
    answers[source->name()] = own;
  }
  Sections sections;
  for (const auto& source : sources) {
    if (const auto& section = answers.at(source->name()).get()) sections[source->name()] = *section;
  }
  // The bulk of the downloads waits for all answers, so that a mistake is not reported after them.
  std::vector<std::future<void>> downloads;
  for (const auto& source : sources) {
    if (!sections.contains(source->name())) continue;
    downloads.push_back(std::async(std::launch::async, [&job, &sections, &source] {
      source->supply().require(sections.at(source->name()).pins);
      job.progress.finish(source->name());
    }));
  }
  for (auto& download : downloads) download.get();
  return sections;
}

Manifest manifest_of(const Job& job, const Sources& sources, const Sections& sections) {
  Manifest manifest{.target = job.target};
  for (const auto& source : sources) {
    if (!sections.contains(source->name())) continue;
    const Section& section = sections.at(source->name());
    for (const auto& pin : section.pins) {
      manifest.artifacts.push_back({pin.kind, pin.name, pin.version, pin.blob});
    }
    source->publish(section, manifest);
    job.progress.finish(source->name());
  }
  if (job.options.locked) manifest.target.python = job.locked_python;
  // As a reader of the bundle will see it: sorted, and without repeats.
  return Manifest::parse(manifest.serialize(), "the new bundle");
}

// Fetches anew what was found damaged in the cache or in an earlier bundle.
void replace_faulty(const Sources& sources, const Sections& sections,
                    const std::vector<Blob>& faulty) {
  for (const auto& source : sources) {
    for (const auto& pin : section_in(sections, source->name()).pins) {
      if (std::ranges::binary_search(faulty, pin.blob)) source->supply().open(pin);
    }
  }
}

std::unique_ptr<TempFile> pack(const Job& job, const Sources& sources, const Sections& sections,
                               const Manifest& manifest) {
  constexpr std::uint64_t kTarBytesPerFile = 1024;
  const fs::path folder = fs::absolute(job.options.output).parent_path();
  std::uint64_t size_bytes = manifest.serialize().size() + 4 * kTarBytesPerFile;
  for (const auto& blob : manifest.blobs()) size_bytes += blob.size_bytes + kTarBytesPerFile;
  require_space(folder, size_bytes, "the bundle needs");

  for (bool repaired = false;; repaired = true) {
    auto staged = std::make_unique<TempFile>(folder);
    const std::vector<Blob> faulty = write_bundle(*staged, manifest, job.depot, job.progress);
    if (faulty.empty()) return staged;
    if (repaired) {
      const auto artifact = std::ranges::find(manifest.artifacts, faulty[0], &Artifact::blob);
      throw Error{Code::HashMismatch,
                  fmt::format("'{}' changed while it was being packed",
                              artifact != manifest.artifacts.end() ? artifact->name
                                                                   : faulty[0].digest.hex()),
                  "wait until nothing writes to it, then run the same command again"};
    }
    replace_faulty(sources, sections, faulty);
  }
}

std::vector<PinChange> changes_between(const std::vector<Pin>& before,
                                       const std::vector<Pin>& after) {
  // A name may have several pins: an image's tags, or a deb for the blades and for an image.
  std::map<std::tuple<std::string, std::string, std::size_t>, std::array<const Pin*, 2>> pairs;
  const auto enter = [&](const std::vector<Pin>& pins, const std::vector<Pin>& others,
                         std::size_t side) {
    std::set<std::tuple<std::string, std::string, std::string, Blob>> known;
    const auto identity = [](const Pin& pin) {
      return std::tuple{pin.kind, pin.name, pin.version, pin.blob};
    };
    for (const auto& pin : others) known.insert(identity(pin));
    std::map<std::pair<std::string, std::string>, std::size_t> counts;
    for (const auto& pin : pins) {
      const bool part_of_image = pin.kind != "image" && !pin.notes.text("from").empty();
      if (part_of_image || !known.insert(identity(pin)).second) continue;
      pairs[{pin.kind, pin.name, counts[{pin.kind, pin.name}]++}].at(side) = &pin;
    }
  };
  enter(before, after, 0);
  enter(after, before, 1);
  std::vector<PinChange> changes;
  for (const auto& [key, pins] : pairs) {
    const bool both = pins[0] != nullptr && pins[1] != nullptr;
    const bool same_version = both && pins[0]->version == pins[1]->version;
    const auto shown = [&](const Pin* pin) -> std::string {
      if (pin == nullptr) return {};
      if (pin->version.empty()) return pin->blob.digest.short_hex();
      return same_version ? pin->version + " " + pin->blob.digest.short_hex() : pin->version;
    };
    changes.push_back({std::get<0>(key), std::get<1>(key), shown(pins[0]), shown(pins[1])});
  }
  return changes;
}

}  // namespace

BundleResult make_bundle(const BundleRequest& request, const BundleOptions& options,
                         Progress& progress) try {
  const auto old_text = read_file_if_present(options.lock_file);
  Lock lock = old_text ? Lock::parse(*old_text, options.lock_file.string()) : Lock{};
  const bool had_lock = lock.environments.contains(kEnvironment);
  const LockedEnvironment old = lock.environments[kEnvironment];
  const std::vector<Pin> old_pins = pins_of(old.sections);
  check_options(options, had_lock ? &old : nullptr);
  check_names_to_update(options, old_pins);
  const Target target = settle_target(request, options.locked ? &old.target : nullptr);

  // A folder that cannot be written should show now, not after the downloads.
  {
    const TempFile probe{fs::absolute(options.output).parent_path()};
  }
  fs::create_directories(options.cache_dir / "tmp");
  const TempDir scratch{options.cache_dir / "tmp"};
  std::set<Digest> locked;
  for (const auto& pin : old_pins) locked.insert({pin.blob.digest, pin.archive.digest});
  Paths paths{request.base_dir};
  Depot depot{options, std::move(locked)};
  const Job job{request,        options, target, options.locked ? old.target.python : "",
                scratch.path(), paths,   depot,  progress};

  const Sources sources = all_sources(job);
  if (options.locked) require_current(job, sources, old);
  const Sections sections = gather(job, sources, old.sections);
  BundleResult result{.manifest = manifest_of(job, sources, sections)};
  const auto bundle = pack(job, sources, sections, result.manifest);

  // Both files are staged before either is published.
  lock.environments[kEnvironment] = {result.manifest.target, sections};
  const std::string text = lock.serialize();
  std::optional<TempFile> staged_lock;
  if (!options.locked && text != decode_text(old_text.value_or(""))) {
    staged_lock.emplace(fs::absolute(options.lock_file).parent_path());
    write_all(staged_lock->fd(), text, options.lock_file.native());
  }
  throw_if_interrupted();
  bundle->publish(options.output);
  if (staged_lock) staged_lock->publish(options.lock_file);

  result.lock_written = staged_lock.has_value();
  result.downloaded_bytes = depot.downloaded_bytes();
  if (had_lock) result.pin_changes = changes_between(old_pins, pins_of(sections));
  return result;
} catch (const fs::filesystem_error& error) {
  throw as_error(error);
}

}  // namespace airgap
