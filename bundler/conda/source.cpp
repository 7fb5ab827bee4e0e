#include "bundler/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "bundler/conda/channel.hpp"
#include "bundler/conda/micromamba.hpp"
#include "bundler/target.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

const CondaPackage* find_package(const CondaSolution& solution, std::string_view name) {
  const auto found = std::ranges::find_if(
      solution, [&](const CondaPackage& package) { return package.pin.name == name; });
  return found == solution.end() ? nullptr : &*found;
}

bool depends_on(const Pin& pin, std::string_view name) {
  return std::ranges::any_of(pin.notes.list("depends"),
                             [&](const std::string& spec) { return conda_name_in(spec) == name; });
}

// The channels that the list names by their URL, as in "channel URL" or "URL::NAME".
Strings channel_urls_in(const Question& question) {
  Strings urls;
  for (const auto& line : question.asked) {
    const std::string url =
        line.starts_with("channel ") ? line.substr(8) : line.substr(0, line.rfind("::"));
    if (can_stand_in_for(url)) add_once(urls, std::string{trim(url, "/")});
  }
  return urls;
}

// micromamba cannot prefer a version, so this solves repeatedly to find the old pins that can stay.
class PinKeeper {
 public:
  PinKeeper(Micromamba& solver, const CondaList& list) : solver_(solver), list_(list) {}

  CondaSolution solve(const Job& job, const Section& old) {
    std::vector<const Pin*> staying;
    Strings moving;
    for (const auto& pin : old.pins) {
      if (!has({"noarch", conda_subdir(job.target)}, pin.notes.text("subdir"))) continue;
      if (job.moves(pin)) {
        moving.push_back(pin.name);
      } else {
        staying.push_back(&pin);
      }
    }
    Strings all;
    for (const Pin* pin : staying) all.push_back(exact_spec(*pin));
    if (moving.empty() && !all.empty() && try_to_keep(all)) return solution_;

    solution_ = solver_.solve(list_, {});
    if (staying.empty()) return solution_;
    for (const auto& name : moving) {
      if (const auto* newest = find_package(solution_, name)) {
        kept_.push_back(name + "==" + newest->pin.version);
      }
    }
    const bool same_python = settle_python(job, old.find(ArtifactKind::Conda, "python"));
    Strings doubtful;
    for (const Pin* pin : staying) {
      const auto* chosen = find_package(solution_, pin->name);
      if (chosen != nullptr && exact_spec(chosen->pin) == exact_spec(*pin)) {
        add_once(kept_, exact_spec(*pin));
      } else if (pin->name != "python") {
        // Builds for the old Python cannot stay, and asking about each would take minutes.
        doubtful.push_back(same_python || !depends_on(*pin, "python_abi")
                               ? exact_spec(*pin)
                               : pin->name + "==" + pin->version);
      }
    }
    keep_what_fits(doubtful);
    return solution_;
  }

 private:
  using Pins = std::span<const std::string>;

  // Python goes first, as most packages depend on it. Returns whether its minor version stays.
  bool settle_python(const Job& job, const Pin* before) {
    if (before == nullptr) return true;
    if (!job.moves(*before)) try_to_keep(Strings{exact_spec(*before)});
    const auto* now = find_package(solution_, "python");
    return now == nullptr || major_minor(now->pin.version) == major_minor(before->version);
  }

  bool try_to_keep(Pins pins) {
    Strings specs = kept_;
    for (const auto& pin : pins) add_once(specs, pin);
    try {
      solution_ = solver_.solve(list_, specs);
    } catch (const Error& error) {
      if (error.code != Code::Unsolvable && error.code != Code::ToolFailed) throw;
      return false;
    }
    kept_ = std::move(specs);
    return true;
  }

  void keep_what_fits(Pins pins) {
    if (pins.empty() || try_to_keep(pins) || pins.size() == 1) return;
    keep_what_fits(pins.first(pins.size() / 2));
    keep_what_fits(pins.subspan(pins.size() / 2));
  }

  Micromamba& solver_;
  const CondaList& list_;
  Strings kept_;
  CondaSolution solution_;
};

class CondaSource : public Source {
 public:
  explicit CondaSource(const Job& job)
      : Source("conda", job), list_(read_conda_list(job.request.conda, job.paths)) {
    if (!is_wanted()) return;
    learn_conda_access(supply().access);
    for (const auto& channel : list_.channels) supply().access.learn_from(channel);
    for (const auto& spec : list_.specs) {
      supply().access.learn_from(spec.text.substr(0, spec.text.rfind("::")));
    }
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (!is_wanted()) return {};
    const Target& target = job().target;
    Question question{list_.asked, {"arch " + target.arch, "glibc " + target.glibc}};
    if (!target.python.empty()) question.given.push_back("python " + target.python);
    if (job().request.runtime) question.given.emplace_back("install.runtime");
    return question;
  }

  void resolve(const Section& old, Section& section) override {
    step("resolving");
    Micromamba solver{job(), supply().access};
    const CondaSolution solution = solve_with_python(solver, old);
    section.pins = pins_for(solution, old);
    name_channels(solver, solution, list_, section);
    if (!job().request.runtime) return;
    section.notes.lists["python_distributions"] = python_distributions(section.pins);
    section.pins.push_back(installer(solver, old));
  }

  void publish(const Section& section, Manifest& manifest) override {
    const Pin* tool = section.find(ArtifactKind::Tool, "micromamba");
    const bool is_runtime = tool != nullptr && job().is_for_blades();
    PythonRuntime runtime;
    for (const auto& pin : section.pins) {
      if (pin.kind != ArtifactKind::Conda) continue;
      manifest.routes.push_back({fmt::format("/conda/{}/{}/{}", pin.notes.text("channel"),
                                             pin.notes.text("subdir"), conda_file_name(pin)),
                                 kBinaryType, pin.blob});
      runtime.conda.push_back(exact_spec(pin));
    }
    if (!is_runtime) return;
    runtime.micromamba = tool->blob;
    manifest.runtime = runtime;
  }

  void publish_index(const std::vector<const Section*>& sections, Manifest& manifest) override {
    std::vector<Pin> pins;
    std::vector<CondaChannel>& channels = manifest.conda_channels;
    for (const Section* section : sections) {
      pins.insert(pins.end(), section->pins.begin(), section->pins.end());
      for (const auto& line : section->notes.list("channels")) {
        const std::size_t mark = line.find(" = ");
        const std::string name = line.substr(0, mark);
        if (std::ranges::find(channels, name, &CondaChannel::name) != channels.end()) continue;
        channels.push_back({name, mark == std::string::npos ? "" : line.substr(mark + 3)});
      }
    }
    for (const auto& channel : channels) publish_channel(channel.name, pins, manifest);
    if (!manifest.origins) return;
    for (const Section* section : sections) stand_in_for_channels(*section, manifest);
  }

  void recall_pages(const Answers& old, const Manifest& /*manifest*/,
                    std::set<Blob>& pages) override {
    std::vector<const Section*> sections;
    std::vector<Pin> pins;
    for (const auto& [environment, answer] : old) {
      const auto found = answer.sections.find(name());
      if (found == answer.sections.end()) continue;
      sections.push_back(&found->second);
      pins.insert(pins.end(), found->second.pins.begin(), found->second.pins.end());
    }
    if (!old.contains(kBladesEnvironment) || !has_one_record_each(pins)) return;
    Manifest former{.target = old.at(kBladesEnvironment).target};
    publish_index(sections, former);
    pages.merge(former.blobs());
  }

 private:
  void publish_channel(const std::string& name, const std::vector<Pin>& pins,
                       Manifest& manifest) const {
    for (const auto& subdir : {std::string{"noarch"}, conda_subdir(manifest.target)}) {
      manifest.routes.push_back({fmt::format("/conda/{}/{}/repodata.json", name, subdir),
                                 "application/json",
                                 job().depot.add_page(repodata_for(pins, name, subdir))});
    }
  }

  void stand_in_for_channels(const Section& section, Manifest& manifest) const {
    const Strings used = section.notes.list("channels");
    for (const auto& url : channel_urls_in(section.question)) {
      const auto line = std::ranges::find_if(
          used, [&](const std::string& one) { return one.ends_with(" = " + url); });
      // conda gives up on a channel that does not answer, even if it needs nothing from there.
      // Of several paths for one URL the mirror takes the last, so this name sorts first.
      const std::string name = line == used.end() ? "-empty" : line->substr(0, line->find(" = "));
      if (line == used.end()) publish_channel(name, {}, manifest);
      stand_in_below(url, "/conda/" + name + "/", manifest);
    }
  }

  bool is_wanted() const { return !list_.specs.empty() || job().request.runtime; }

  CondaSolution solve_with_python(Micromamba& solver, const Section& old) const {
    CondaSolution solution;
    if (!list_.specs.empty()) solution = PinKeeper{solver, list_}.solve(job(), old);
    const CondaPackage* python = find_package(solution, "python");
    std::string wanted = job().target.python;
    if (python != nullptr) {
      if (wanted.empty() || (python->pin.version + ".").starts_with(wanted + ".")) return solution;
    } else if (!job().request.runtime) {
      return solution;
    } else if (wanted.empty()) {
      wanted = job().default_python();
    }
    CondaList list = list_;
    list.specs.push_back({"python=" + wanted, job().request.target_origin});
    try {
      return PinKeeper{solver, list}.solve(job(), old);
    } catch (const Error& error) {
      if (python == nullptr || error.code != Code::Unsolvable) throw;
      const auto spec = std::ranges::find_if(list.specs, [](const Wanted& candidate) {
        return conda_name_in(candidate.text) == "python";
      });
      throw Error{Code::Config,
                  spec->origin.says(fmt::format(
                      "target.python is {}, but the conda list cannot have that; it takes {}",
                      wanted, python->pin.version)),
                  "make the two agree, or leave target.python out"};
    }
  }

  std::vector<Pin> pins_for(const CondaSolution& solution, const Section& old) {
    std::vector<Pin> pins;
    for (const auto& package : solution) {
      const Pin& pin = package.pin;
      const Pin* before = old.find(ArtifactKind::Conda, pin.name);
      const bool stays =
          before != nullptr && !pin.url.empty() && before->url == pin.url && !job().moves(pin);
      pins.push_back(stays ? *before : pin_of(package, job(), supply()));
    }
    return pins;
  }

  static void name_channels(const Micromamba& solver, const CondaSolution& solution,
                            const CondaList& list, Section& section) {
    const auto is_used = [&](const std::string& url) {
      return std::ranges::find(solution, url, &CondaPackage::channel_url) != solution.end();
    };
    Strings urls = solver.channel_urls(list);
    std::erase_if(urls, std::not_fn(is_used));
    Strings others;
    for (const auto& package : solution) others.push_back(package.channel_url);
    for (const auto& url : as_set(others)) add_once(urls, url);

    Strings names;
    for (const auto& url : urls) {
      std::string name = solver.channel_name(url);
      if (has(names, name)) name += fmt::format("-{}", names.size() + 1);
      names.push_back(name);
      section.notes.lists["channels"].push_back(is_web_url(url) ? name + " = " + url : name);
      for (std::size_t at = 0; at < solution.size(); ++at) {
        if (solution[at].channel_url == url) section.pins[at].notes.texts["channel"] = name;
      }
    }
  }

  Strings python_distributions(const std::vector<Pin>& pins) {
    std::vector<Pin> for_python;
    std::ranges::copy_if(pins, std::back_inserter(for_python),
                         [](const Pin& pin) { return depends_on(pin, "python"); });
    supply().require(for_python);
    Strings all;
    for (const auto& pin : for_python) {
      const Strings found = distributions_in(supply().open(pin), pin.label());
      all.insert(all.end(), found.begin(), found.end());
    }
    return as_set(all);
  }

  // The micromamba that a blade builds the runtime with.
  Pin installer(Micromamba& solver, const Section& old) {
    const Pin* kept = old.find(ArtifactKind::Tool, "micromamba");
    if (kept != nullptr && !job().moves(*kept) &&
        has(old.question.given, "arch " + job().target.arch)) {
      return *kept;
    }
    CondaList list = list_;
    list.specs = {{"micromamba>=2"}};
    const CondaSolution solution = with_context("finding micromamba for install.runtime", [&] {
      try {
        return solver.solve(list, {});
      } catch (const Error& error) {
        if (error.code != Code::Unsolvable || !list.no_defaults) throw;
        list.no_defaults = false;
        return solver.solve(list, {});
      }
    });
    if (solution.size() != 1) {
      throw Error{Code::Unsupported,
                  "the channels' micromamba needs other packages, so it cannot run on a bare blade",
                  "put conda-forge first among the channels"};
    }
    return supply().extract_tool(pins_for(solution, {})[0], "bin/micromamba");
  }

  CondaList list_;
};

}  // namespace

std::unique_ptr<Source> make_conda_source(const Job& job) {
  return std::make_unique<CondaSource>(job);
}

}  // namespace airgap
