#include "bundler/pip/origins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/pip/index.hpp"
#include "bundler/query.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

// Notes of a pin, and lists of the same names in its section.
constexpr const char* kIndexNote = "index_url";
constexpr const char* kLinksNote = "find_links";
constexpr const char* kDirectNote = "direct_url";
constexpr const char* kPrivateNote = "private";
// Of a section that names a main index in place of the default one.
constexpr const char* kOwnIndexNote = "own_main_index";

std::string bare_pip_url(const std::string& url) {
  return public_url(with_variables(url.substr(0, url.find('#'))));
}

// Empty when there is no such page. An index that is kept in a bucket answers 403 then.
std::string page_at(const Job& job, const Access& access, const std::string& url) {
  const QueryReply reply = query_upstream(job, access, {.url = url});
  if (!reply.fetched.absent && reply.fetched.status != 403) reply.fetched.value();
  return percent_decode(reply.text);
}

bool is_listed_in(const std::string& page, const Pin& pin) {
  if (pin.notes.text("sdist_sha256").empty()) return contains(page, wheel_file_name(pin));
  return contains(normalize_python_name(page), normalize_python_name(pin.name + "-" + pin.version));
}

}  // namespace

PipOrigins::PipOrigins(const Job& job, const PipList& list) : job_(job) {
  if (!job.request.mirror_https) return;
  for (const auto& requirement : list.requirements) {
    for (const auto& word : words_of(requirement.text)) {
      const std::string url{trim(word.substr(0, word.find('[')), ";")};
      if (file_name_in(url).ends_with(".whl")) add(Role::Wheel, url);
    }
  }
  for (const auto& url : list.indexes.find_links) add(Role::Links, url);
  if (list.indexes.none) return;
  for (const auto& url : list.indexes.extra) add(Role::ExtraIndex, std::string{trim(url, "/")});
  add(Role::MainIndex, std::string{trim(list.indexes.primary, "/")});
}

void PipOrigins::add(Role role, const std::string& url) {
  if (!can_stand_in_for(url)) return;
  const std::string bare = bare_pip_url(url);
  const auto& shared = job_.request.shared_pip_urls;
  const auto is_same = [&](const std::string& other) {
    return trim(bare_pip_url(other), "/") == trim(bare, "/");
  };
  named_.push_back({role, bare, shared && std::ranges::none_of(*shared, is_same)});
}

Strings PipOrigins::given() const {
  Strings lines;
  for (const Named& one : named_)
    lines.push_back((one.is_private ? "mirror_https, private: " : "mirror_https: ") + one.url);
  return lines;
}

void PipOrigins::note(const Access& access, const std::vector<PythonPackage>& packages,
                      Section& section) {
  // A source tree may name files by URL too.
  for (const auto& package : packages) {
    if (!package.is_direct || !job_.request.mirror_https) continue;
    for (const auto& wheel : package.wheels) add(Role::Wheel, wheel.location);
    if (package.sdist && job_.request.shared_pip_urls && is_web_url(package.sdist->location)) {
      job_.progress.warn(fmt::format("a pod cannot fetch the sdist {} unless bundle.files lists it",
                                     public_url(package.sdist->location)));
    }
  }
  std::multimap<Role, Named> by_role;
  for (const Named& one : named_) by_role.emplace(one.role, one);

  std::vector<Pin*> left;
  for (Pin& pin : section.pins) {
    for (const char* key : {kIndexNote, kLinksNote, kDirectNote, kPrivateNote})
      pin.notes.texts.erase(key);
    left.push_back(&pin);
  }
  for (const auto& entry : by_role) {
    const Named& one = entry.second;
    const char* key = one.role == Role::Wheel   ? kDirectNote
                      : one.role == Role::Links ? kLinksNote
                                                : kIndexNote;
    if (one.role != Role::Wheel) section.notes.lists[key].push_back(one.url);
    if (one.role == Role::MainIndex) section.notes.texts[kOwnIndexNote] = "yes";
    const std::string links = one.role == Role::Links ? page_at(job_, access, one.url) : "";
    const auto came_from_it = [&](const Pin& pin) {
      if (one.role == Role::Wheel) return percent_decode(pin.url) == percent_decode(one.url);
      if (one.role == Role::Links) return is_listed_in(links, pin);
      return one.role == Role::MainIndex ||
             is_listed_in(page_at(job_, access, one.url + "/" + pin.name + "/"), pin);
    };
    std::erase_if(left, [&](Pin* pin) {
      if (!came_from_it(*pin)) return false;
      pin->notes.texts[key] = one.url;
      if (one.is_private) pin->notes.texts[kPrivateNote] = "yes";
      return true;
    });
  }
}

bool is_private_wheel(const Pin& pin) { return pin.notes.text(kPrivateNote) == "yes"; }

WheelsByOrigin::WheelsByOrigin(const std::vector<const Section*>& sections) {
  std::set<std::string> in_default;
  for (const Section* section : sections) {
    for (const auto& url : section->notes.list(kIndexNote)) indexes[url];
    for (const auto& url : section->notes.list(kLinksNote)) pages[url];
    for (const Pin& pin : section->pins) {
      if (pin.kind != ArtifactKind::Pip) continue;
      if (const auto url = pin.notes.text(kIndexNote); !url.empty())
        indexes[url][pin.name].push_back(&pin);
      if (const auto url = pin.notes.text(kLinksNote); !url.empty()) pages[url].push_back(&pin);
      if (!pin.notes.text(kDirectNote).empty()) direct.push_back(&pin);
      if (!is_private_wheel(pin)) {
        in_default.insert(pin.name);
      } else if (section->notes.text(kOwnIndexNote).empty()) {
        absent_from_default.insert(pin.name);
      }
    }
  }
  for (const auto& name : in_default) absent_from_default.erase(name);
}

}  // namespace airgap
