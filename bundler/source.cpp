#include "bundler/source.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "bundler/target.hpp"
#include "wheelhouse/mirror/git_path.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

std::size_t find_word(std::string_view text, std::string_view word) {
  const auto joins = [&](std::size_t at) {
    return at < text.size() && is_word(text.substr(at, 1), "-_");
  };
  std::size_t at = text.find(word);
  while (at != std::string_view::npos && (joins(at - 1) || joins(at + word.size()))) {
    at = text.find(word, at + 1);
  }
  return at;
}

}  // namespace

std::string Job::default_python() const {
  return locked_python.empty() ? this_python(request.target_origin) : locked_python;
}

fs::path Job::tool(std::string_view name) const {
  fs::path path = fs::absolute(options.tools_dir / name);
  if (::access(path.c_str(), X_OK) != 0) {
    throw Error{Code::ToolMissing, fmt::format("there is no program '{}'", path.string()),
                "keep libexec/ beside sky-airgap's bin/; scripts/build fills it"};
  }
  return path;
}

const std::vector<Pin>& Job::locked_pins(const std::string& source) const {
  static const std::vector<Pin> none;
  return locked.contains(source) ? locked.at(source).pins : none;
}

bool Job::moves(const Pin& pin) const {
  return options.update &&
         (options.update->empty() || std::ranges::any_of(*options.update, [&](const auto& name) {
            return is_named(pin, name);
          }));
}

bool is_named(const Pin& pin, std::string_view name) {
  if (pin.kind == ArtifactKind::File && (name == pin.url || name == fs::path{pin.name}.filename()))
    return true;
  if (const auto image = ImageName::parse(name); image && pin.kind == ArtifactKind::Image) {
    return image->place() == pin.name && (image->tag.empty() || image->tag == pin.version);
  }
  if (const auto url = Url::parse(name); url && !pin.notes.text("from").empty())
    return pin.name == git_repository_name(*url);
  if (pin.kind == ArtifactKind::Dataset && replace_all(pin.name, "hf:datasets/", "hf:") == name)
    return true;
  return pin.name == (pin.kind == ArtifactKind::Pip ? normalize_python_name(name) : name);
}

Source::Source(std::string name, const Job& job)
    : name_(std::move(name)),
      label_(job.is_for_blades() ? name_ : job.environment + " " + name_),
      job_(job),
      supply_(label_, job.depot, job.options, job.paths, job.progress) {}

Strings as_set(Strings items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  return items;
}

std::string blame(const WantedList& names, std::string_view summary, std::string_view reason) {
  const auto first = std::ranges::min_element(names, {}, [&](const Wanted& name) {
    return name.text.empty() ? std::string_view::npos : find_word(reason, name.text);
  });
  const std::string message = fmt::format("{}:\n{}", summary, without_secrets(trim(reason)));
  return first == names.end() ? message : first->origin.says(message);
}

}  // namespace airgap
