#include "bundler/bundler.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <list>

#include "bundler/git/source.hpp"
#include "bundler/resolution.hpp"
#include "bundler/since.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

using Resolutions = std::list<Resolution>;

// Ends a dry run where a source asks for the downloads themselves.
struct DownloadsNeeded {};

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

void check_options(const BundleOptions& options, bool has_lock) {
  if (options.locked && options.update) {
    throw Error{Code::Usage, "--locked keeps the pins and --update moves them", "give only one"};
  }
  if (options.locked && !has_lock) {
    throw Error{Code::LockOutdated,
                fmt::format("--locked needs '{}', which is not there", options.lock_file.string()),
                "run 'sky-airgap bundle' without --locked to make it"};
  }
  const auto is_output = [&](const fs::path& file) {
    return fs::weakly_canonical(behind_links(options.output)) ==
           fs::weakly_canonical(behind_links(file));
  };
  if ((fs::exists(options.output) && !fs::is_regular_file(options.output)) ||
      is_output(options.lock_file) || std::ranges::any_of(options.inputs, is_output))
    throw cannot_replace(options.output);
  if (options.part_bytes && fs::is_symlink(options.output)) {
    throw Error{Code::Usage,
                fmt::format("'{}' is a link, and a bundle's parts must lie beside its file",
                            options.output.string()),
                "give -o the path that the link leads to"};
  }
  if (!options.since.empty()) require_harmless_delta(options.output, options.since);
}

void check_names_to_update(const BundleOptions& options, const std::vector<const Pin*>& pins) {
  for (const auto& name : options.update.value_or(Strings{})) {
    if (std::ranges::any_of(pins, [&](const Pin* pin) { return is_named(*pin, name); })) continue;
    Strings names;
    for (const Pin* pin : pins) names.push_back(pin->name);
    const auto meant = nearest(name, names);
    throw Error{Code::Usage,
                fmt::format("'{}' pins nothing named '{}'", options.lock_file.string(), name),
                meant ? fmt::format("did you mean '{}'?", *meant)
                      : "'sky-airgap inspect' lists the names; --update alone moves all pins"};
  }
}

std::vector<const Pin*> pins_of(const Answers& answers) {
  std::vector<const Pin*> pins;
  for (const auto& [environment, answer] : answers) {
    for (const auto& [source, section] : answer.sections) {
      for (const auto& pin : section.pins) pins.push_back(&pin);
    }
  }
  return pins;
}

// Describes what the first `count` environments pin, once that is downloaded.
Manifest content_of(Resolutions& all, std::size_t count, Progress& progress) {
  std::vector<Resolution*> parts;
  for (auto& resolution : all) {
    if (parts.size() == count) break;
    // The blades go first, so they win any conflict, such as the order of conda's channels.
    parts.insert(resolution.name() == kBladesEnvironment ? parts.begin() : parts.end(),
                 &resolution);
  }
  Manifest manifest{.target = parts.at(0)->answer().target};
  if (parts.at(0)->request().mirror_https) manifest.origins.emplace();
  std::map<std::string, std::pair<Source*, std::vector<const Section*>>> by_source;
  for (const Resolution* part : parts) {
    for (const auto& source : part->sources()) {
      const auto found = part->answer().sections.find(source->name());
      if (found == part->answer().sections.end()) continue;
      for (const auto& pin : found->second.pins) {
        manifest.artifacts.push_back({pin.kind, pin.name, pin.version, pin.blob});
      }
      source->publish(found->second, manifest);
      progress.finish(source->label());
      auto& [first, sections] = by_source[source->name()];
      if (first == nullptr) first = source.get();
      sections.push_back(&found->second);
    }
  }
  for (const auto& [name, kind] : by_source) {
    kind.first->publish_index(kind.second, manifest);
    progress.finish(kind.first->label());
  }
  return manifest;
}

// Most downloads wait until everything is resolved, so that mistakes are reported early.
void resolve_rounds(const std::vector<Round>& rounds, const Workshop& workshop, const Answers& old,
                    Resolutions& all) {
  Answers answers;
  for (const auto& round : rounds) {
    std::vector<Resolution*> current;
    Strings differences;
    for (auto& environment : round(answers)) {
      const auto locked = old.find(environment.name);
      const auto earlier = [&all, &workshop, count = all.size()] {
        if (workshop.options.dry_run) throw DownloadsNeeded{};
        std::for_each_n(all.begin(), count, [](Resolution& one) { one.download(); });
        return content_of(all, count, workshop.progress);
      };
      current.push_back(&all.emplace_back(std::move(environment), workshop,
                                          locked != old.end() ? &locked->second : nullptr,
                                          earlier));
      if (!workshop.options.locked) continue;
      for (const auto& line : current.back()->differences()) differences.push_back(line);
    }
    if (!differences.empty()) throw outdated(workshop.options, differences);
    for (Resolution* resolution : current) {
      resolution->resolve();
      answers[resolution->name()] = resolution->answer();
    }
  }
  for (const auto& [name, answer] : old) {
    if (!workshop.options.locked || answers.contains(name)) continue;
    throw outdated(workshop.options, {fmt::format("the environment '{}' is gone", name)});
  }
}

void recall_pages(const Resolutions& all, const Manifest& manifest, OldContent& since) {
  std::set<std::string> asked;
  for (const auto& resolution : all) {
    for (const auto& source : resolution.sources()) {
      if (!asked.insert(source->name()).second) continue;
      source->recall_pages(since.locked, manifest, since.baseline.blobs);
    }
  }
}

// Under --locked, a local file is first checked only by size, so that it is read once, during
// packing. A change that keeps the size is therefore reported after packing, before anything is
// published. This hashes the files that packing has not confirmed.
void require_unchanged_files(const BundleOptions& options, const Resolutions& all) {
  if (!options.locked) return;
  Strings changed;
  for (const auto& resolution : all) {
    for (const auto& line : resolution.changed_files()) changed.push_back(line);
  }
  if (!changed.empty()) throw outdated(options, changed);
}

// Each phase frees many small pieces, which the next one's large blocks cannot reuse.
void release_free_memory() { ::malloc_trim(0); }

struct StagedBundle {
  Manifest manifest;
  std::unique_ptr<BundleOutput> file;
  std::vector<Blob> faulty;
};

StagedBundle stage_bundle(const Workshop& workshop, Resolutions& all, const Answers& old,
                          OldContent* since) {
  constexpr std::uint64_t kTarBytesPerFile = 1024;
  const Baseline* baseline = since != nullptr ? &since->baseline : nullptr;
  release_free_memory();
  StagedBundle staged{content_of(all, all.size(), workshop.progress)};
  if (workshop.options.locked) {
    staged.manifest.target.python = old.at(kBladesEnvironment).target.python;
  }
  std::uint64_t size_bytes = 6 * kTarBytesPerFile;
  {
    // As a reader of the bundle will see it: sorted, and without repeats.
    const std::string text = std::exchange(staged.manifest, {}).serialize();
    release_free_memory();
    staged.manifest = Manifest::parse(text, "the new bundle");
    size_bytes += text.size();
  }
  if (since != nullptr && !since->locked.empty()) {
    recall_pages(all, staged.manifest, *since);
    since->locked.clear();
  }
  release_free_memory();

  const fs::path folder = behind_links(workshop.options.output).parent_path();
  for (const auto& blob : blobs_to_pack(staged.manifest, baseline)) {
    size_bytes += blob.size_bytes + kTarBytesPerFile;
  }
  for (const auto& file : workshop.options.carried) {
    size_bytes +=
        (file.source.empty() ? file.text.size() : fs::file_size(file.source)) + kTarBytesPerFile;
  }
  require_space(folder, size_bytes, "the bundle needs");
  const auto part_bytes = workshop.options.part_bytes;
  if (part_bytes && size_bytes / *part_bytes >= kMostParts) {
    throw Error{Code::Usage,
                fmt::format("{} would take more than {} parts", human_size(size_bytes), kMostParts),
                "give --split a larger size"};
  }
  staged.file = std::make_unique<BundleOutput>(folder, part_bytes);
  staged.faulty = write_bundle(*staged.file, staged.manifest, workshop.depot, workshop.progress,
                               baseline, workshop.options.signing_key, workshop.options.carried);
  return staged;
}

StagedBundle pack(const Workshop& workshop, Resolutions& all, const Answers& old,
                  OldContent* since) {
  const Baseline* baseline = since != nullptr ? &since->baseline : nullptr;
  for (auto& resolution : all) resolution.download(baseline);
  workshop.depot.postpone_checks([baseline](const Blob& blob) {
    return baseline == nullptr || !baseline->blobs.contains(blob);
  });
  for (bool repaired = false;; repaired = true) {
    StagedBundle staged = stage_bundle(workshop, all, old, since);
    if (staged.faulty.empty()) {
      workshop.depot.confirm(blobs_to_pack(staged.manifest, baseline));
      require_unchanged_files(workshop.options, all);
      return staged;
    }
    require_unchanged_files(workshop.options, all);
    if (repaired) {
      const auto& artifacts = staged.manifest.artifacts;
      const auto artifact = std::ranges::find(artifacts, staged.faulty[0], &Artifact::blob);
      throw Error{
          Code::HashMismatch,
          fmt::format("'{}' changed while it was being packed",
                      artifact != artifacts.end() ? artifact->name : staged.faulty[0].digest.hex()),
          "wait until nothing writes to it, then run the same command again"};
    }
    // The pages are made again too, as they may have come from a damaged copy.
    workshop.depot.postpone_checks(nullptr);
    for (auto& resolution : all) resolution.repair(staged.faulty);
  }
}

Forecast forecast_of(const std::vector<Round>& rounds, const Workshop& workshop, const Answers& old,
                     const OldContent* since) {
  Forecast forecast;
  Resolutions all;
  try {
    resolve_rounds(rounds, workshop, old, all);
  } catch (const DownloadsNeeded&) {
    forecast.is_partial = true;
  }
  std::set<Blob> packed;
  std::set<Blob> lacking;
  for (const auto& resolution : all) {
    for (const auto& [source, section] : resolution.answer().sections) {
      for (const Pin& pin : section.pins) {
        if (since != nullptr && since->baseline.blobs.contains(pin.blob)) continue;
        packed.insert(pin.blob);
        if (pin.path.empty() && !workshop.depot.has(pin.blob))
          lacking.insert(pin.member.empty() ? pin.blob : pin.archive);
      }
    }
  }
  forecast.files = lacking.size();
  forecast.download_bytes = total_size_of(lacking);
  forecast.bundle_bytes = total_size_of(packed);
  return forecast;
}

bool holds_every_pin(const BundleFile& bundle, const Resolutions& all) {
  for (const auto& resolution : all) {
    for (const auto& [source, section] : resolution.answer().sections) {
      const auto is_held = [&](const Pin& pin) { return bundle.holds(pin.blob); };
      if (!std::ranges::all_of(section.pins, is_held)) return false;
    }
  }
  return true;
}

// The manifest, if the output has just this content already. Its blobs are checked where they are
// used.
std::optional<Manifest> unchanged_output(const Workshop& workshop, Resolutions& all) try {
  const BundleOptions& options = workshop.options;
  if (!options.keep_unchanged || !fs::exists(options.output)) return {};
  const BundleFile bundle{options.output};
  bundle.require_complete();
  if (options.signing_key != nullptr) bundle.require_trusted({options.signing_key->public_key()});
  if (bundle.is_delta() || !holds_every_pin(bundle, all)) return {};
  for (auto& resolution : all) resolution.download();
  if (content_of(all, all.size(), workshop.progress).serialize() != bundle.manifest_text())
    return {};
  return bundle.manifest();
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return {};
}

// The text is not kept: it is compared by its hash.
struct OldLock {
  explicit OldLock(const fs::path& file) {
    if (fs::is_regular_file(file) && fs::file_size(file) > kMaxLockBytes) {
      throw Error{Code::LockInvalid,
                  fmt::format("'{}' is larger than {}", file.string(), human_size(kMaxLockBytes)),
                  "check that --lock names your airgap.lock"};
    }
    const auto text = read_file_if_present(file);
    if (!text) return;
    answers = Lock::parse(*text, file.string()).environments;
    digest = Digest::of(decode_text(*text));
  }
  Answers answers;
  Digest digest;
};

}  // namespace

BundleResult make_bundle(const BundleRequest& request, const BundleOptions& options,
                         Progress& progress) {
  const Round only = [&](const Answers&) {
    std::vector<Environment> environments{{kBladesEnvironment, request}};
    if (!request.git.empty()) environments.push_back(git_environment(request));
    return environments;
  };
  return make_bundle({only}, options, progress);
}

BundleResult make_bundle(const std::vector<Round>& rounds, const BundleOptions& options,
                         Progress& progress) try {
  const OldLock old_lock{options.lock_file};
  const Answers& old = old_lock.answers;
  const bool had_lock = old.contains(kBladesEnvironment);
  const std::vector<const Pin*> old_pins = pins_of(old);
  check_options(options, had_lock);
  check_names_to_update(options, old_pins);
  const auto since = options.since.empty()
                         ? nullptr
                         : std::make_unique<OldContent>(OldContent::read(options.since));

  // A folder that cannot be written should show now, not after the downloads.
  const fs::path output = behind_links(options.output);
  const fs::path lock_file = behind_links(options.lock_file);
  {
    const TempFile probe{output.parent_path()};
  }
  remove_abandoned_temp_files(output.parent_path());
  fs::create_directories(options.cache_dir / "tmp");
  const TempDir scratch{options.cache_dir / "tmp"};
  std::set<Digest> locked;
  for (const Pin* pin : old_pins) locked.insert({pin->blob.digest, pin->archive.digest});
  Depot depot{options, scratch.path(), std::move(locked)};
  const Workshop workshop{options, scratch.path(), depot, progress};

  if (options.dry_run) {
    return {.forecast = forecast_of(rounds, workshop, old, since.get()),
            .downloaded_bytes = depot.downloaded_bytes()};
  }
  Resolutions all;
  StagedBundle bundle;
  try {
    resolve_rounds(rounds, workshop, old, all);
    auto unchanged = unchanged_output(workshop, all);
    bundle =
        unchanged ? StagedBundle{std::move(*unchanged)} : pack(workshop, all, old, since.get());
  } catch (const Error& error) {
    // A changed local file looks like a lost pin to the code that reads it.
    if (error.code == Code::PinLost) require_unchanged_files(options, all);
    throw;
  }
  BundleResult result{.manifest = std::move(bundle.manifest), .kept = !bundle.file};
  if (since && blobs_to_pack(result.manifest, &since->baseline).empty()) {
    progress.warn(
        fmt::format("no file is new since '{}'; if the blades have something older, give "
                    "--since that bundle or its lock",
                    options.since.string()));
  }

  release_free_memory();
  Lock lock;
  for (const auto& resolution : all) lock.environments[resolution.name()] = resolution.answer();

  // Both files are staged before either is published.
  lock.environments.at(kBladesEnvironment).target = result.manifest.target;
  const std::string text = options.locked ? "" : lock.serialize();
  std::optional<TempFile> staged_lock;
  if (!options.locked && Digest::of(text) != old_lock.digest) {
    staged_lock.emplace(lock_file.parent_path());
    write_all(staged_lock->fd(), text, options.lock_file.native());
  }
  throw_if_interrupted();
  if (bundle.file) bundle.file->publish(output);
  if (staged_lock) staged_lock->publish(lock_file);

  result.lock_written = staged_lock.has_value();
  result.downloaded_bytes = depot.downloaded_bytes();
  if (had_lock) result.pin_changes = changes_between(old_pins, pins_of(lock.environments));
  return result;
} catch (const fs::filesystem_error& error) {
  throw as_error(error);
}

}  // namespace airgap
