#include "bundler/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "bundler/target.hpp"

namespace airgap {
namespace {

Strings question_differences(const std::string& source, const Question& old,
                             const Question& question) {
  Strings found;
  if (old == question) return found;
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
  compare(old.asked, question.asked);
  compare(old.given, question.given);
  return found;
}

enum class LocalCheck : std::uint8_t { Size, Hash };

Strings changed_files_in(const Job& job, const std::string& source, const Section& old,
                         LocalCheck check) {
  Strings found;
  bool announced = job.options.locked;
  for (const auto& pin : old.pins) {
    // A local repository's index may move on, like any other; the lock keeps the old one.
    if (pin.kind == ArtifactKind::Index || pin.path.empty()) continue;
    const fs::path path = job.paths.base_dir() / pin.path;
    if (!fs::is_regular_file(path)) continue;
    if (!std::exchange(announced, true)) job.progress.step(source, "checking local files", 0);
    const Blob& blob = pin.member.empty() ? pin.blob : pin.archive;
    if (check == LocalCheck::Size ? !job.depot.presume_local(path, blob)
                                  : job.depot.add_local(path) != blob) {
      found.push_back(fmt::format("{}: the content of '{}' has changed", source, pin.path));
    }
  }
  return found;
}

const Section& section_in(const Sections& sections, const std::string& name) {
  static const Section none;
  const auto found = sections.find(name);
  return found != sections.end() ? found->second : none;
}

const LockedEnvironment& environment_or_none(const LockedEnvironment* environment) {
  static const LockedEnvironment none;
  return environment != nullptr ? *environment : none;
}

// Anything else that turns out to be read is fetched then, one file at a time.
bool is_read_to_publish(const Pin& pin) {
  return pin.kind == ArtifactKind::Pip || pin.kind == ArtifactKind::Index ||
         pin.kind == ArtifactKind::Image;
}

// `source` works with the real URLs, so that it knows its old pins again.
Section resolve_with_secrets(const Job& job, Source& source, const Section& old,
                             Section section) try {
  const UrlSecrets& secrets = job.paths.secrets;
  if (secrets.empty()) {
    source.resolve(old, section);
    return section;
  }
  if (job.request.mirror_https && !job.is_for_blades())
    job.progress.warn(fmt::format(
        "{}: pods cannot use a URL that has a token in its path; give the token as the URL's login",
        job.environment));
  section = secrets.revealed(std::move(section));
  source.resolve(secrets.revealed(old), section);
  return secrets.hidden(std::move(section));
} catch (Error& error) {
  error.cause = job.paths.secrets.hidden(std::move(error.cause));
  throw;
}

std::optional<Section> answer_of(const Job& job, Source& source, const Sections& earlier,
                                 const Section& old) {
  auto question = source.question(earlier);
  if (!question) return {};
  question = job.paths.secrets.hidden(std::move(*question));
  // A section may have no pins only because an upstream was down.
  const bool moves_all = job.options.update && job.options.update->empty();
  if (job.options.locked ||
      (!moves_all &&
       std::ranges::none_of(old.pins, [&](const Pin& pin) { return job.moves(pin); }) &&
       old.question == *question &&
       changed_files_in(job, source.label(), old, LocalCheck::Hash).empty())) {
    return old;
  }
  Section section = resolve_with_secrets(job, source, old, {.question = *question});
  section.sort_pins();
  return section;
}

}  // namespace

Error cannot_replace(const fs::path& output) {
  return {Code::Usage, fmt::format("the bundle cannot replace '{}'", output.string()),
          "give the bundle a file name of its own"};
}

Resolution::Resolution(Environment environment, const Workshop& workshop,
                       const LockedEnvironment* old, std::function<Manifest()> earlier_content)
    : environment_(std::move(environment)),
      old_(environment_or_none(old)),
      answer_{settle_target(environment_.request,
                            workshop.options.locked && old != nullptr ? &old->target : nullptr)},
      paths_(environment_.request.base_dir),
      scratch_(workshop.scratch),
      job_{environment_.name,
           environment_.request,
           workshop.options,
           answer_.target,
           workshop.options.locked ? old_.target.python : "",
           scratch_.path(),
           paths_,
           workshop.depot,
           workshop.progress,
           std::move(earlier_content),
           old_.sections},
      sources_(environment_.sources ? environment_.sources(job_) : all_sources(job_)) {
  if (paths_.is_input(workshop.options.output)) throw cannot_replace(workshop.options.output);
}

Strings Resolution::differences() const {
  if (old_.target.os.empty()) return {fmt::format("the environment '{}' is new", name())};
  Strings found;
  const auto compare = [&](const char* key, const std::string& before, const std::string& now) {
    if (!now.empty() && now != before) {
      found.push_back(fmt::format("target.{} is '{}', but was '{}'", key, now, before));
    }
  };
  compare("os", old_.target.os, job_.target.os);
  compare("arch", old_.target.arch, job_.target.arch);
  compare("glibc", old_.target.glibc, job_.target.glibc);
  compare("python", old_.target.python, job_.target.python);
  if (!found.empty()) return found;
  bool sizes_match = true;
  for (const auto& source : sources_) {
    const Section& old = section_in(old_.sections, source->name());
    // A lock of format 1 may have a secret's value.
    const Strings more = question_differences(
        source->label(), paths_.secrets.hidden(old.question),
        paths_.secrets.hidden(source->question(old_.sections).value_or(Question{})));
    found.insert(found.end(), more.begin(), more.end());
    sizes_match =
        sizes_match && changed_files_in(job_, source->label(), old, LocalCheck::Size).empty();
  }
  if (found.empty() && sizes_match) return found;
  const Strings changed = changed_files();
  found.insert(found.end(), changed.begin(), changed.end());
  return found;
}

Strings Resolution::changed_files() const {
  Strings found;
  for (const auto& source : sources_) {
    const Strings more = changed_files_in(
        job_, source->label(), section_in(old_.sections, source->name()), LocalCheck::Hash);
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

// Each source works in a thread of its own, and waits only for those that it builds on.
void Resolution::resolve() {
  using Awaited = std::shared_future<std::optional<Section>>;
  std::map<std::string, Awaited> answers;
  for (const auto& source : sources_) {
    std::map<std::string, Awaited> awaited;
    for (const auto& other : source->builds_on()) {
      if (answers.contains(other)) awaited[other] = answers.at(other);
    }
    answers[source->name()] = std::async(std::launch::async, [this, &source, awaited] {
      Sections earlier;
      for (const auto& [other, answer] : awaited) {
        if (const auto& section = answer.get()) earlier[other] = *section;
      }
      auto section = answer_of(job_, *source, earlier, section_in(old_.sections, source->name()));
      job_.progress.finish(source->label());
      return section;
    });
  }
  for (const auto& source : sources_) {
    const auto& section = answers.at(source->name()).get();
    if (section) answer_.sections[source->name()] = *section;
  }
}

void Resolution::download(const Baseline* since) {
  std::vector<std::future<void>> downloads;
  for (const auto& source : sources_) {
    if (!answer_.sections.contains(source->name())) continue;
    downloads.push_back(std::async(std::launch::async, [this, &source, since] {
      const std::vector<Pin>& pins = answer_.sections.at(source->name()).pins;
      std::vector<Pin> for_delta;
      std::ranges::copy_if(pins, std::back_inserter(for_delta), [&](const Pin& pin) {
        return since != nullptr && (is_read_to_publish(pin) || !since->blobs.contains(pin.blob));
      });
      source->supply().require(since != nullptr ? for_delta : pins);
      job_.progress.finish(source->label());
    }));
  }
  for (auto& download : downloads) download.get();
}

void Resolution::repair(const std::vector<Blob>& faulty) {
  for (const auto& source : sources_) {
    for (const auto& pin : section_in(answer_.sections, source->name()).pins) {
      if (std::ranges::binary_search(faulty, pin.blob)) source->supply().open(pin);
    }
  }
}

}  // namespace airgap
