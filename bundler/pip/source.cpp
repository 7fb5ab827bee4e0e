#include "bundler/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/pip/index.hpp"
#include "bundler/pip/machine.hpp"
#include "bundler/pip/origins.hpp"
#include "bundler/pip/uv.hpp"
#include "bundler/pip/wheel.hpp"
#include "bundler/target.hpp"
#include "core/log.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

PipList whole_list(const Job& job) {
  std::vector<PipEntries> groups = read_conda_list(job.request.conda, job.paths).pip;
  groups.insert(groups.begin(), {job.request.pip, job.paths.base_dir()});
  PipList list = read_pip_list(groups, job.paths);
  if (job.request.pip_no_deps) list.uv_options.emplace_back("--no-deps");
  return list;
}

std::string name_in(const std::string& distribution) {
  return distribution.substr(0, distribution.find('='));
}

class PipSource : public Source {
 public:
  explicit PipSource(const Job& job) : Source("pip", job), list_(whole_list(job)) {
    Access& access = supply().access;
    machine_ = read_pip_configuration(access);
    learn_logins(list_.indexes, access);
    for (const auto& requirement : list_.requirements) {
      access.learn_from(requirement.text);
      entries_.emplace(requirement.name, &requirement);
    }
  }

  Strings builds_on() const override { return {"conda"}; }

  std::optional<Question> question(const Sections& earlier) override {
    const Section* conda = earlier.contains("conda") ? &earlier.at("conda") : nullptr;
    const Pin* python = conda != nullptr ? conda->find(ArtifactKind::Conda, "python") : nullptr;
    if (list_.requirements.empty() && python == nullptr) return {};

    target_ = job().target;
    if (python != nullptr) {
      require_standard_build(*python);
      std::vector<int> numbers = Version::at_start_of(python->version).numbers;
      numbers.resize(3);
      target_.python = fmt::to_string(fmt::join(numbers, "."));
      from_conda_ = conda->notes.list("python_distributions");
    } else if (target_.python.empty()) {
      target_.python = job().default_python();
    }
    Question question{list_.asked,
                      {"os " + target_.os, "arch " + target_.arch, "glibc " + target_.glibc,
                       "python " + target_.python}};
    if (job().request.runtime) question.given.emplace_back("install.runtime");
    if (!job().request.pip_as_of.empty())
      question.given.push_back("as of " + job().request.pip_as_of);
    for (const auto& distribution : from_conda_) question.given.push_back("conda " + distribution);
    for (const auto& line : origins_.given()) question.given.push_back(line);
    for (const auto& path : list_.local_sdists) {
      question.given.push_back(fmt::format("{} {}", job().paths.portable(path),
                                           job().depot.add_local(path).digest.short_hex()));
    }
    return question;
  }

  void resolve(const Section& old, Section& section) override try {
    step("resolving");
    const Uv uv{job(), supply().access, machine_, target_.python};
    std::vector<Pin> kept = old.pins;
    std::erase_if(kept, [&](const Pin& pin) { return job().moves(pin); });

    // This list wants the newest versions, now or as of its date, so drop an older list's pins.
    const bool wants_newest = job().request.pip_no_deps || !job().request.pip_as_of.empty();
    if (wants_newest && old.question.asked != section.question.asked) kept.clear();
    std::vector<PythonPackage> packages = resolve_list(uv, old, kept);
    // A package from conda needs no wheel. Often it comes from conda because no wheel exists.
    std::erase_if(packages, [&](const PythonPackage& package) {
      return is_from_conda(package.name) && package.wheels.empty();
    });
    Strings& runtime = section.notes.lists["runtime"];
    for (const auto& package : packages) {
      if (job().request.runtime && !is_from_conda(package.name)) {
        runtime.push_back(package.name + "==" + package.version);
      }
    }
    add_unasked(uv, kept, packages);
    section.pins = pins_for(uv, packages, kept);
    origins_.note(supply().access, packages, section);
    if (!runtime.empty()) section.pins.push_back(installer(uv, old, kept));

    section.notes.texts["python"] = major_minor(target_.python);
    if (const std::string index = uv.primary_index(list_); is_web_url(index)) {
      section.notes.texts["index"] = std::string{trim(index, "/")} + "/";
    }
  } catch (const Error& error) {
    const bool unfit = error.code == Code::Unsolvable || error.code == Code::SdistRefused;
    if (!unfit || !job().request.pip_is_optional) throw;
    job().progress.warn(fmt::format("Python {} goes without the pip list: {}",
                                    major_minor(target_.python), error.cause));
  }

  void publish(const Section& section, Manifest& manifest) override {
    if (!job().is_for_blades()) return;
    if (manifest.target.python.empty()) manifest.target.python = section.notes.text("python");
    if (!manifest.runtime) return;
    const Strings runtime = as_set(section.notes.list("runtime"));
    for (const auto& pin : section.pins) {
      const std::string spec = pin.name + "==" + pin.version;
      if (pin.kind == ArtifactKind::Tool) {
        manifest.runtime->uv = pin.blob;
      } else if (std::ranges::binary_search(runtime, spec)) {
        manifest.runtime->pip.push_back(spec + " --hash=sha256:" + pin.blob.digest.hex());
      }
    }
  }

  void publish_index(const std::vector<const Section*>& sections, Manifest& manifest) override {
    step("indexing");
    std::vector<const Pin*> wheels;
    std::map<std::string, Blob> files;
    for (const Section* section : sections) {
      for (const auto& pin : section->pins) {
        if (pin.kind != ArtifactKind::Pip || is_private_wheel(pin)) continue;
        const auto [first, is_new] = files.emplace(wheel_file_name(pin), pin.blob);
        if (is_new) wheels.push_back(&pin);
        if (first->second == pin.blob) continue;
        job().progress.warn(fmt::format(
            "two different wheels are named {}; the mirror serves the one with SHA-256 {}",
            first->first, first->second.digest.short_hex()));
      }
    }
    publish_python_index(wheels, supply(), job().depot, manifest);
    if (manifest.origins) publish_python_origins(sections, supply(), job().depot, manifest);
    manifest.fallbacks.push_back(
        {std::string{kPythonIndexPath}, "pip", sections.at(0)->notes.text("index")});
  }

  void recall_pages(const Answers& old, const Manifest& manifest, std::set<Blob>& pages) override {
    recall_python_index(old, manifest, job().depot, pages);
  }

 private:
  void require_standard_build(const Pin& python) const {
    const std::string build = python.notes.text("build");
    const bool unusual = contains(build, "pypy") || contains(build, "graalpy") ||
                         (contains(build, "_cp3") && build.ends_with('t'));
    if (!unusual || list_.requirements.empty()) return;
    throw Error{Code::Unsupported,
                fmt::format("conda chose python {} ({}), and wheels are picked only for standard "
                            "CPython",
                            python.version, build),
                "take these packages from conda, or choose another build of Python"};
  }

  bool is_from_conda(const std::string& name) const {
    return std::ranges::find(from_conda_, name, name_in) != from_conda_.end();
  }

  std::vector<PythonPackage> resolve_list(const Uv& uv, const Section& old,
                                          const std::vector<Pin>& kept) const {
    if (list_.requirements.empty()) return {};
    PipList list = list_;
    for (const auto& spec : from_conda_) list.constraints.push_back({spec});
    if (const std::string& date = job().request.pip_as_of; !date.empty()) try {
        PipList dated = list;
        dated.uv_options.push_back("--exclude-newer=" + date + "T00:00:00Z");
        return resolve_beside_conda(uv, dated, kept);
      } catch (const Error& error) {
        if (error.code != Code::Unsolvable) throw;
        log_debug(error.cause);
        job().progress.warn(fmt::format(
            "the index cannot give the packages of {} as they were on {}, so it gets the newest",
            job().environment, date));
      }
    std::vector<PythonPackage> packages = resolve_beside_conda(uv, list, kept);
    if (kept.empty() || kept.size() == old.pins.size()) return packages;

    // uv holds NAME back rather than change a preferred pin, so --update NAME must force the
    // newest.
    const std::size_t before = list.constraints.size();
    for (const auto& newest : resolve_beside_conda(uv, list, {})) {
      const auto held = std::ranges::find(packages, newest.name, &PythonPackage::name);
      if (job().moves({ArtifactKind::Pip, newest.name}) && held != packages.end() &&
          Version::at_start_of(held->version) < Version::at_start_of(newest.version)) {
        list.constraints.push_back({newest.name + "==" + newest.version});
      }
    }
    return list.constraints.size() == before ? packages : resolve_beside_conda(uv, list, kept);
  }

  // Leaves out each of conda's packages that the index does not have in conda's version.
  std::vector<PythonPackage> resolve_beside_conda(const Uv& uv, PipList& list,
                                                  const std::vector<Pin>& preferred) const try {
    return uv.resolve(list, preferred);
  } catch (Error& error) {
    Strings involved;
    for (const auto& spec : from_conda_) {
      const std::string name = name_in(spec);
      if (has(list.excluded, name)) continue;
      if (contains(error.cause, "no version of " + spec) ||
          contains(error.cause, " " + name + " was not found") ||
          contains(error.cause, spec + " has no wheels") ||
          contains(error.cause, "Failed to build `" + spec)) {
        job().progress.warn(fmt::format(
            "{} comes from conda alone, so nothing checks that it suits the pip list", spec));
        list.excluded.push_back(name);
        return resolve_beside_conda(uv, list, preferred);
      }
      if (contains(error.cause, spec)) involved.push_back(spec);
    }
    if (error.code == Code::Unsolvable && !involved.empty()) {
      error.cause += "\nconda installs " + join(involved, ", ") + " in the same runtime";
      error.remedy = "pin a version in the conda list that suits both, or use one list for both";
    }
    throw;
  }

  // The list's own indexes may be private ones that hold nothing else, so the machine's are next.
  std::vector<PythonPackage> resolve_tools(const Uv& uv, const Strings& names,
                                           const std::vector<Pin>& preferred) const {
    PipList list{.indexes = list_.indexes};
    for (const auto& name : names) list.requirements.push_back({name, name});
    list.uv_options = {"--only-binary=:all:"};
    try {
      return uv.resolve(list, preferred);
    } catch (const Error& error) {
      if (error.code != Code::Unsolvable || !list.indexes.replaces_default()) throw;
      list.indexes = {};
      return uv.resolve(list, preferred);
    }
  }

  // Resolved apart, so that they neither bind the user's list nor enter the runtime.
  void add_unasked(const Uv& uv, const std::vector<Pin>& kept,
                   std::vector<PythonPackage>& packages) const {
    const auto find = [&](const std::string& name) {
      return std::ranges::find(packages, name, &PythonPackage::name);
    };
    std::vector<Pin> preferred = kept;
    std::set<std::string> names;
    for (const auto& package : packages) names.insert(package.name);
    std::erase_if(preferred, [&](const Pin& pin) { return names.contains(pin.name); });
    for (const auto& package : packages)
      preferred.push_back({ArtifactKind::Pip, package.name, package.version});
    try {
      for (auto& tool : resolve_tools(uv, {"pip", "setuptools", "wheel"}, preferred)) {
        const auto same = find(tool.name);
        if (same == packages.end() || same->version != tool.version) {
          packages.push_back(std::move(tool));
        }
      }
    } catch (const Error& error) {
      const bool only_asked_in_passing =
          error.code == Code::DownloadFailed && list_.indexes.replaces_default();
      if (error.code != Code::Unsolvable && !only_asked_in_passing) throw;
      job().progress.warn("no index gives pip, setuptools and wheel, so the bundle goes without");
    }
  }

  // The uv that a blade installs the runtime's wheels with.
  Pin installer(const Uv& uv, const Section& old, const std::vector<Pin>& kept) {
    const Pin* before = old.find(ArtifactKind::Tool, "uv");
    if (before != nullptr && !job().moves(*before) &&
        wheel_rank(wheel_file_name(*before), target_)) {
      return *before;
    }
    return with_context("finding uv for install.runtime", [&] {
      const std::vector<Pin> wheels = pins_for(uv, resolve_tools(uv, {"uv"}, kept), {});
      return supply().extract_tool(*std::ranges::find(wheels, "uv", &Pin::name), "/scripts/uv");
    });
  }

  const PipRequirement* entry_for(const std::string& name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : found->second;
  }

  // A requirements file may allow only some of a version's files.
  bool is_allowed(const std::string& name, const std::optional<Digest>& digest) const {
    const PipRequirement* entry = entry_for(name);
    return entry == nullptr || entry->hashes.empty() || !digest || entry->hashes.contains(*digest);
  }

  // Whether the list itself gives this file's hash, which then outranks the lock.
  bool is_demanded(const PythonPackage& package, const PythonFile& file) const {
    const PipRequirement* entry = entry_for(package.name);
    return entry != nullptr && file.digest &&
           (entry->hashes.contains(*file.digest) || contains(entry->text, file.digest->hex()));
  }

  // The best wheel, or else the sdist. The pinned wheel stays even when a better one has appeared.
  PythonFile choose_file(const PythonPackage& package, const Pin* before) const {
    const auto rank = [&](const PythonFile& file) {
      const auto fit = wheel_rank(file.name, target_);
      return std::tuple{fit.has_value(), is_allowed(package.name, file.digest),
                        before != nullptr && wheel_file_name(*before) == file.name, fit};
    };
    const auto best = std::ranges::max_element(package.wheels, {}, rank);
    if (best != package.wheels.end() && wheel_rank(best->name, target_)) return *best;
    if (package.sdist) return *package.sdist;
    throw refusal(package, Code::Unsolvable, "and no sdist either");
  }

  std::vector<Pin> pins_for(const Uv& uv, const std::vector<PythonPackage>& packages,
                            const std::vector<Pin>& kept) {
    std::vector<Pin> pins;
    pins.reserve(packages.size());
    std::vector<Download> downloads;
    std::vector<std::size_t> awaited;
    std::map<std::pair<std::string_view, std::string_view>, const Pin*> kept_wheels;
    for (const auto& pin : kept) {
      if (pin.kind == ArtifactKind::Pip) kept_wheels.try_emplace({pin.name, pin.version}, &pin);
    }
    for (const auto& package : packages) {
      const Pin* before = kept_wheels[{package.name, package.version}];
      const PythonFile file = choose_file(package, before);
      Pin& pin = pins.emplace_back(Pin{ArtifactKind::Pip, package.name, package.version});
      job().paths.locate(pin, file.location);
      if (contains(file.location, "?")) supply().access.learn_from(file.location);
      if (wheel_file_name(pin) != file.name) pin.notes.texts["file"] = file.name;
      if (pin.url.empty()) {
        pin.blob = job().depot.add_local(job().paths.base_dir() / pin.path);
      } else if (before != nullptr && before->url == pin.url && !is_demanded(package, file)) {
        pin.blob = before->blob;
      } else if (file.digest && file.size_bytes) {
        pin.blob = {*file.digest, *file.size_bytes};
      } else {
        downloads.push_back({pin.url, file.digest});
        awaited.push_back(pins.size() - 1);
      }
    }
    const std::vector<Fetched> fetched =
        job().options.dry_run ? supply().measure(downloads) : supply().fetch(downloads);
    for (std::size_t at = 0; at < fetched.size(); ++at)
      pins[awaited[at]].blob = fetched[at].value();
    for (std::size_t at = 0; at < pins.size(); ++at) finish_pin(uv, packages[at], kept, pins[at]);
    return pins;
  }

  void finish_pin(const Uv& uv, const PythonPackage& package, const std::vector<Pin>& kept,
                  Pin& pin) {
    if (!is_allowed(pin.name, pin.blob.digest)) {
      throw Error{Code::HashMismatch,
                  entry_for(pin.name)->origin.says(
                      fmt::format("{} has SHA-256 {}, which is not among the hashes given here",
                                  wheel_file_name(pin), pin.blob.digest.hex())),
                  "if you trust that file, add its hash; the list may be for another platform"};
    }
    if (!wheel_file_name(pin).ends_with(".whl")) pin = wheel_from(uv, package, pin, kept);
    if (package.yanked) {
      pin.notes.texts["yanked"] = package.yanked->empty() ? "no reason given" : *package.yanked;
      job().progress.warn(fmt::format("{0} {1} is yanked; a blade gets it only as {0}=={1}",
                                      pin.name, pin.version));
    }
  }

  Pin wheel_from(const Uv& uv, const PythonPackage& package, const Pin& sdist,
                 const std::vector<Pin>& kept) {
    // Builds are not reproducible, so a built wheel that still fits is never built again.
    for (const auto& pin : kept) {
      const std::string built_on = pin.notes.text("built_on");
      if (pin.notes.text("sdist_sha256") == sdist.blob.digest.hex() &&
          wheel_rank(wheel_file_name(pin), target_) &&
          (built_on.empty() || built_on == target_.os)) {
        return pin;
      }
    }
    step(fmt::format("building {} {}", package.name, package.version));
    const TempDir folder{job().scratch};
    const fs::path source = folder / fs::path{wheel_file_name(sdist)}.filename();
    supply().copy_to(sdist, source);
    fs::path wheel;
    try {
      wheel = uv.build(source, list_);
    } catch (const Error& error) {
      if (error.code != Code::SdistRefused) throw;
      throw refusal(package, error.code, "and its sdist does not build here:\n" + error.cause);
    }
    const std::string file = wheel.filename();
    if (!wheel_rank(file, target_) || (!is_pure_wheel(file) && this_os() != target_.os)) {
      throw refusal(package, Code::SdistRefused,
                    fmt::format("and its sdist builds into {} here, on {}", file, this_os()));
    }
    Pin pin{ArtifactKind::Pip, package.name, package.version};
    pin.blob = job().depot.add_file(wheel);
    pin.notes.texts = {{"file", file},
                       {"sdist_sha256", sdist.blob.digest.hex()},
                       {"built_on", is_pure_wheel(file) ? "" : this_os()}};
    return pin;
  }

  Error refusal(const PythonPackage& package, Code code, const std::string& detail) const {
    const PipRequirement* entry = entry_for(package.name);
    return {code,
            (entry != nullptr ? entry->origin : Origin{})
                .says(fmt::format("{} {} has no wheel for {} {} with Python {}, {}", package.name,
                                  package.version, target_.os, target_.arch,
                                  major_minor(target_.python), detail)),
            fmt::format("add '--only-binary {}' to take a version that has one, take it from "
                        "conda, or build the wheel on a machine like a blade and list that",
                        package.name)};
  }

  PipList list_;
  PipOrigins origins_{job(), list_};
  std::map<std::string_view, const PipRequirement*> entries_;  // The first for each name.
  PipIndexes machine_;
  Target target_;       // With the Python to resolve for.
  Strings from_conda_;  // "NAME==VERSION" of what conda puts into the runtime.
};

}  // namespace

std::unique_ptr<Source> make_pip_source(const Job& job) { return std::make_unique<PipSource>(job); }

}  // namespace airgap
