#include "skypilot/record/fetches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "bundler/git/entry.hpp"
#include "bundler/models/entry.hpp"
#include "core/json.hpp"
#include "core/version.hpp"
#include "skypilot/task/report.hpp"
#include "wheelhouse/mirror/git_path.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

constexpr std::string_view kGitGreeting = "/info/refs?service=git-upload-pack";

bool has_succeeded(const Exchange& fetch) {
  return fetch.fault == Exchange::Fault::None && (fetch.status / 100 == 2 || fetch.status == 304);
}

// By its User-Agent. `names` are in lower case.
bool is_client(const Exchange& fetch, std::string_view names) {
  const Strings words = words_of(lower(fetch.agent.substr(0, fetch.agent.find('/'))));
  return !words.empty() && is_listed(words.back(), names);
}
constexpr std::string_view kPipClients = "pip uv";
constexpr std::string_view kCondaClients = "conda mamba libmamba micromamba";
constexpr std::string_view kAptClients = "apt-http";

// Clients differ in how they spell one URL.
std::string spelling_free(const std::string& url) {
  const auto parsed = Url::parse(url);
  return percent_decode(parsed ? parsed->origin() + parsed->path : url);
}

std::string without_ending(std::string text, std::string_view ending) {
  return text.ends_with(ending) ? text.erase(text.size() - ending.size()) : std::string{};
}

std::string url_folder_of(const std::string& url) { return url.substr(0, url.rfind('/')); }

// "NAME==VERSION" for a wheel or an sdist, and else nothing.
std::string distribution_at(const std::string& url) {
  const std::string file = file_name_in(url);
  if (const Strings parts = split(file, '-'); file.ends_with(".whl") && parts.size() >= 5)
    return normalize_python_name(parts[0]) + "==" + parts[1];
  const std::string stem = without_ending(file, ".tar.gz") + without_ending(file, ".zip");
  const std::size_t mark = stem.rfind('-');
  return mark == std::string::npos
             ? ""
             : normalize_python_name(stem.substr(0, mark)) + "==" + stem.substr(mark + 1);
}

// pip also fetches requirements files and archives by their URLs.
bool is_of_python_index(const std::string& url) {
  const std::string file = file_name_in(url);
  return file.empty() || file.ends_with(".html") || file.ends_with(".metadata") ||
         !distribution_at(url).empty();
}

// pip and uv tell it in their User-Agent, and else a wheel's tag may.
std::string python_behind(const Exchange& fetch) {
  const std::string details =
      fetch.agent.substr(std::min(fetch.agent.find('{'), fetch.agent.size()));
  if (const std::string version = field_at(Json::parse(details, nullptr, false), "/python");
      !version.empty())
    return major_minor(version);
  const Strings parts = split(file_name_in(fetch.url), '-');
  return parts.size() >= 5 && parts[parts.size() - 2].starts_with("cp3")
             ? "3." + parts[parts.size() - 2].substr(3)
             : "";
}

// "model-00002-of-00004.safetensors" stands for all four.
std::string hub_pattern_for(const std::string& path) {
  std::string pattern = replace_all(path, "[", "[[]");
  const std::size_t end = pattern.rfind("-of-");
  const std::size_t start =
      end == std::string::npos || end == 0 ? std::string::npos : pattern.rfind('-', end - 1);
  if (start != std::string::npos && parse_number(pattern.substr(start + 1, end - start - 1)))
    pattern.replace(start + 1, end - start - 1, "*");
  return pattern;
}

// `bundle` fills in ${NAME}, so a script could otherwise have the head's variables sent to it.
Wanted literal_entry(const std::string& text) { return {replace_all(text, "${", "$%7B")}; }

// Sorts the fetches of one line by kind.
class LineEntries {
 public:
  LineEntries(const RunnableTask& task, int line, const std::string& hub)
      : task_(task), line_(line), hub_(hub) {}

  void add(const Exchange& fetch) {
    if (is_client(fetch, kPipClients) && is_of_python_index(fetch.url)) {
      add_python(fetch);
    } else if (is_client(fetch, kCondaClients)) {
      add_conda(fetch);
    } else if (is_client(fetch, kAptClients)) {
      if (const std::string file = file_name_in(fetch.url);
          file.ends_with(".deb") && has_succeeded(fetch))
        lists_["apt"].insert(file.substr(0, file.find('_')));
    } else if (is_client(fetch, "git git-lfs")) {
      const std::string url = public_url(without_ending(fetch.url, kGitGreeting));
      if (!url.empty() && has_succeeded(fetch) && !scan_has_clone_of(url))
        lists_["git"].insert(url);
    } else if (!add_hub(fetch) && !add_ollama(fetch)) {
      add_file(fetch);
    }
  }

  std::vector<RecordedLine> finish(TaskEnding ending, Progress& progress) {
    for (const auto& [url, why] : left_out_) {
      if (lists_["files"].contains(url) && lists_["not_bundled"].erase(url) > 0) continue;
      progress.warn(Origin{task_.file, line_}.says(fmt::format("{} is not bundled: {}", url, why)));
    }
    for (HubEntry& entry : hub_entries_) {
      // A task that was cut short may need more of the repository than it has fetched.
      if (ending == TaskEnding::Failed || ending == TaskEnding::TimeLimit) entry.include.clear();
      const char* list = entry.is_dataset() ? "datasets" : "models";
      if (entry.is_dataset()) entry.repository.erase(0, kHubDatasets.size());
      if (!entry.include.empty() || !scan_has_repository(entry.name()))
        lists_[list].insert(entry.text());
    }
    for (const auto& list : lists_that_the_scan_fills()) {
      lists_.erase(list);
      if (list == "pip") distributions_.clear();
    }
    std::vector<RecordedLine> lines{{task_.text_of_line(line_)}};
    for (const auto& [python, urls] : distributions_) {
      RecordedLine& line = lines.back().lists.empty()
                               ? lines.back()
                               : lines.emplace_back(RecordedLine{lines[0].text});
      line.python = python;
      for (const auto& entry : pip_entries_for(urls))
        line.lists["pip"].push_back(literal_entry(entry));
    }
    for (const auto& [name, entries] : lists_) {
      for (const auto& entry : entries) lines[0].lists[name].push_back(literal_entry(entry));
    }
    std::erase_if(lines, [](const RecordedLine& line) { return line.lists.empty(); });
    return lines;
  }

 private:
  void add_python(const Exchange& fetch) {
    if (!has_succeeded(fetch) || fetch.method != "GET" ||
        file_name_in(fetch.url).ends_with(".metadata"))
      return;
    if (distribution_at(fetch.url).empty()) {
      pages_.insert(public_url(fetch.url));
    } else {
      distributions_[python_behind(fetch)].insert(public_url(fetch.url));
    }
  }

  std::set<std::string> pip_entries_for(const std::set<std::string>& urls) const {
    std::set<std::string> entries;
    for (const auto& url : urls) {
      const std::string spec = distribution_at(url);
      bool has_page = false;
      for (const auto& page : pages_) {
        const std::string project_page = "/" + spec.substr(0, spec.find('=')) + "/";
        if (page.ends_with(project_page)) {
          has_page = true;
          if (is_web_url(page))
            entries.insert("--extra-index-url " + without_ending(page, project_page));
        } else if (is_web_url(page) && (!page.ends_with('/') || page == url_folder_of(url) + "/")) {
          has_page = true;
          entries.insert("--find-links " + page);
        }
      }
      entries.insert(has_page ? spec : url);
    }
    return entries;
  }

  void add_conda(const Exchange& fetch) {
    const std::string file = file_name_in(fetch.url);
    Strings parts = split(without_ending(file, ".conda") + without_ending(file, ".tar.bz2"), '-');
    if (parts.size() < 3 || !has_succeeded(fetch)) return;
    const std::string exact = "=" + parts[parts.size() - 2] + "=" + parts.back();
    parts.resize(parts.size() - 2);
    const std::string channel = url_folder_of(url_folder_of(public_url(fetch.url)));
    lists_["conda"].insert(
        {"--channel " +
             (is_web_url(channel) ? channel : channel.substr(std::string_view{"/conda/"}.size())),
         join(parts, "-") + exact});
  }

  bool add_hub(const Exchange& fetch) {
    // Any other client needs the file at its URL.
    if (!contains(fetch.agent, "hf_hub/") && !contains(fetch.agent, "huggingface")) return false;
    if (contains(fetch.url, kDatasetViewer)) return true;
    for (const std::string& hub : {hub_, std::string{kDefaultHub}}) {
      if (!fetch.url.starts_with(hub + "/")) continue;
      const std::string path =
          fetch.url.substr(hub.size() + 1, fetch.url.find('?') - hub.size() - 1);
      const auto asked = HubPath::parse(std::string{kHubPath} + path);
      if (!asked) return true;
      if (fetch.status == 401 || fetch.status == 403)
        left_out_[hub + "/" + asked->repository] =
            "the hub wants a token; '--secret HF_TOKEN' gives yours";
      if (!has_succeeded(fetch)) return true;
      HubEntry& entry = hub_entry_for(*asked);
      if (asked->action == "resolve") {
        const std::size_t revision = path.find("/resolve/") + std::string_view{"/resolve/"}.size();
        add_once(entry.include,
                 hub_pattern_for(percent_decode(path.substr(path.find('/', revision) + 1))));
      }
      return true;
    }
    return false;
  }

  // Clients ask for a branch first, and then by its commit.
  HubEntry& hub_entry_for(const HubPath& asked) {
    constexpr std::size_t kCommitDigits = 40;
    const auto known =
        std::find_if(hub_entries_.rbegin(), hub_entries_.rend(), [&](const HubEntry& entry) {
          return entry.repository == asked.repository &&
                 (entry.revision == asked.revision || asked.revision.size() == kCommitDigits);
        });
    return known != hub_entries_.rend()
               ? *known
               : hub_entries_.emplace_back(HubEntry{asked.repository, asked.revision});
  }

  bool add_ollama(const Exchange& fetch) {
    const Url url = Url::parse(fetch.url).value_or(Url{});
    const auto asked = RegistryPath::parse(url.path.substr(0, url.path.find('?')));
    if (!asked || (!is_client(fetch, "ollama") && url.host != kOllamaHost)) return false;
    const Strings name = split(asked->name, '/');
    if (asked->kind == "manifests" && name.size() == 2 && has_succeeded(fetch))
      lists_["models"].insert(OllamaEntry{
          .host = url.authority(), .space = name[0], .model = name[1], .tag = asked->reference}
                                  .name());
    return true;
  }

  void add_file(const Exchange& fetch) {
    const std::string url = public_url(fetch.url);
    if (!is_web_url(url)) return;
    const auto do_without = [&](const std::string& why) {
      left_out_[url] = why;
      // A query often has the time, or a random number.
      lists_["not_bundled"].insert(url.substr(0, url.find('?')));
    };
    if (fetch.method != "GET" && fetch.method != "HEAD") {
      do_without("no mirror can answer a " + fetch.method);
    } else if (fetch.fault != Exchange::Fault::None) {
      do_without(fetch.reason);
    } else if (fetch.status / 100 == 4) {
      do_without(fmt::format("the server answered {}", fetch.status));
    } else if (!has_succeeded(fetch)) {
      left_out_[url] = "the server failed, or did not answer in time";
    } else if (!can_stand_in_for(url)) {
      left_out_[url] = "the mirror never stands in for an address";
    } else if (Url::parse(url).value_or(Url{}).path != Url::parse(fetch.url).value_or(Url{}).path &&
               !scan_has_file(url)) {
      left_out_[url] = "a part of it may be a secret; list the whole URL under bundle.files";
    } else {
      lists_["files"].insert(url);
    }
  }

  bool scan_has_file(const std::string& url) const {
    return std::ranges::any_of(task_.needs.files,
                               [&](const Wanted& entry) { return public_url(entry.text) == url; });
  }

  // Only this line's count: another may ask for one revision alone.
  bool scan_has_clone_of(const std::string& url) const {
    const std::string name = git_repository_name(Url::parse(url).value_or(Url{}));
    return std::ranges::any_of(task_.needs.git, [&](const Wanted& entry) {
      return is_on_this_line(entry) && GitEntry::parse(entry).name() == name;
    });
  }

  bool is_on_this_line(const Wanted& entry) const {
    return entry.origin.file == task_.file && task_.start_of_line(entry.origin.line) == line_;
  }

  bool scan_has_repository(const std::string& name) const {
    const auto is_it = [&](const Wanted& entry) {
      return entry.text.substr(0, entry.text.find_first_of("@ ")) == name;
    };
    return std::ranges::any_of(task_.needs.models, is_it) ||
           std::ranges::any_of(task_.needs.datasets, is_it);
  }

  // `bundle` resolves those itself, and can move them later.
  Strings lists_that_the_scan_fills() const {
    const TaskNeeds& needs = task_.needs;
    Strings names;
    for (const TaskLine& line : needs.unknown) {
      if (task_.start_of_line(line.caller.line) != line_) continue;
      if (!line.awaits_repository) return {};
      if (contains(line.caller.text, "install")) names = {"pip"};
    }
    const auto look_in = [&](const char* name, const WantedList& list) {
      for (const Wanted& entry : list) {
        if (is_on_this_line(entry)) add_once(names, name);
      }
    };
    look_in("apt", needs.apt);
    for (const auto& environment : needs.environments) {
      look_in("conda", environment.conda);
      for (const auto& command : environment.pip) look_in("pip", command);
    }
    return names;
  }

  const RunnableTask& task_;
  int line_;
  const std::string& hub_;
  std::map<std::string, std::set<std::string>> lists_;
  std::map<std::string, std::set<std::string>> distributions_;  // Their URLs, by Python.
  std::set<std::string> pages_;
  std::vector<HubEntry> hub_entries_;
  std::map<std::string, std::string> left_out_;  // With the reason.
};

std::optional<Error> refusal_of(const Exchange& fetch) {
  const std::string url = public_url(
      fetch.url.ends_with(kGitGreeting) ? without_ending(fetch.url, kGitGreeting) : fetch.url);
  const auto failed = [&](const std::string& why, std::string remedy) {
    return Error{Code::DownloadFailed, fmt::format("cannot fetch {}: {}", url, why),
                 std::move(remedy)};
  };
  if (fetch.fault == Exchange::Fault::PrivateAddress)
    return failed(fetch.reason, "if the task may reach that host, name it with --allow");
  if (fetch.fault == Exchange::Fault::WrongCertificate)
    return failed(fetch.reason,
                  "if you trust its authority, add that to the file that SSL_CERT_FILE names");
  // Other programs also check for updates and send reports, and work without that.
  const bool only_fetches = is_client(fetch, "curl wget git git-lfs") ||
                            is_client(fetch, kPipClients) || is_client(fetch, kCondaClients) ||
                            is_client(fetch, kAptClients);
  if (fetch.fault == Exchange::Fault::Unreachable && only_fetches)
    return failed(fetch.reason,
                  "check the URL and this machine's network; if the task can do without it, end "
                  "the line with '# sky-airgap: ignore'");
  if (only_fetches && (fetch.status == 429 || fetch.status >= 500))
    return failed(fmt::format("the server answered {}", fetch.status), "try again later");
  if (fetch.url.ends_with(kGitGreeting) &&
      (fetch.status == 401 || fetch.status == 403 || fetch.status == 404))
    return failed("the repository wants a login, or is gone",
                  "check its URL, or give the task its token with --secret");
  return {};
}

}  // namespace

std::vector<Exchange> fetches_among(const std::vector<Exchange>& exchanges) {
  std::vector<Exchange> fetches;
  std::map<std::pair<int, std::string>, std::size_t> led_to;
  for (const Exchange& exchange : exchanges) {
    const auto chain = led_to.find({exchange.line, spelling_free(exchange.url)});
    const std::size_t at = chain != led_to.end() ? chain->second : fetches.size();
    if (at == fetches.size()) fetches.push_back(exchange);
    fetches[at].status = exchange.status;
    fetches[at].fault = exchange.fault;
    fetches[at].reason = exchange.reason;
    if (!exchange.redirect.empty()) led_to[{exchange.line, spelling_free(exchange.redirect)}] = at;
  }
  // A client that stops at a redirect has learnt that the URL is there.
  for (Exchange& fetch : fetches) fetch.status = fetch.status / 100 == 3 ? 200 : fetch.status;
  return fetches;
}

void require_fetched(const std::vector<Exchange>& fetches, const RunnableTask& task) {
  std::set<std::string> fetched;
  for (const Exchange& fetch : fetches) {
    if (has_succeeded(fetch)) fetched.insert(fetch.url);
  }
  for (const Exchange& fetch : fetches) {
    auto error = refusal_of(fetch);
    if (!error || fetched.contains(fetch.url) ||
        has_ignore_comment(task.text_of_line(task.end_of_line(fetch.line))))
      continue;
    throw Error{error->code, Origin{task.file, fetch.line}.says(error->cause), error->remedy};
  }
}

std::vector<RecordedLine> entries_for(const std::vector<Exchange>& fetches,
                                      const RunnableTask& task, const std::string& hub,
                                      TaskEnding ending, Progress& progress) {
  std::map<int, LineEntries> by_line;
  for (const Exchange& fetch : fetches)
    by_line.try_emplace(fetch.line, task, fetch.line, hub).first->second.add(fetch);
  std::vector<RecordedLine> lines;
  for (auto& [number, entries] : by_line)
    std::ranges::move(entries.finish(ending, progress), std::back_inserter(lines));
  return lines;
}

}  // namespace airgap
