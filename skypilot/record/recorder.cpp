#include "skypilot/record/recorder.hpp"

#include <curl/curl.h>

#include <algorithm>

#include "bundler/apt/machine.hpp"
#include "bundler/conda/micromamba.hpp"
#include "bundler/models/ollama.hpp"
#include "bundler/pip/machine.hpp"
#include "skypilot/record/pass_on.hpp"

namespace airgap {
namespace {

std::string as_url_prefix(const std::string& text) {
  const Url url = Url::parse(public_url(text)).value_or(Url{});
  return url.origin() + url.path + (url.path.ends_with('/') ? "" : "/");
}

std::string url_prefix_above(const std::string& prefix) {
  const std::string above = prefix.substr(0, prefix.rfind('/', prefix.size() - 2) + 1);
  return above.ends_with("://") ? prefix : above;
}

// A whole URL, or a path of the mirror's. An edited task names a file or a repository by such a
// path.
std::string url_asked_in(const HttpRequest& request) {
  if (!request.origin.empty()) return request.origin + request.target;
  for (const std::string_view route : {"/files/", "/git/"}) {
    if (request.target.starts_with(route)) return "https://" + request.target.substr(route.size());
  }
  return request.target;
}

}  // namespace

Recorder::Recorder(const Manifest& manifest, Strings allowed_hosts, const WantedList& apt_sources)
    : allowed_hosts_(std::move(allowed_hosts)),
      hub_(trim(as_url_prefix(environment_value("HF_ENDPOINT").value_or(kDefaultHub)), "/")) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  const PipIndexes indexes = read_pip_configuration(pip_);
  learn_logins(indexes, pip_);
  learn_conda_access(conda_);
  const MachineApt machine_apt;
  machine_apt.learn_access(apt_);
  for (const AptEntry& entry : machine_apt.sources()) apt_.learn_from(entry.uri);
  for (const Wanted& source : apt_sources) apt_.learn_from(with_variables(source.text));
  for (const Fallback& fallback : manifest.fallbacks) {
    if (!is_web_url(fallback.upstream)) continue;
    if (fallback.kind == "apt") {
      upstreams_.push_back({"http:/" + fallback.prefix.substr(std::string_view{"/apt"}.size()),
                            fallback.upstream, &apt_, true});
    } else if (fallback.prefix == kPythonIndexPath) {
      index_ = as_url_prefix(is_web_url(indexes.primary) ? indexes.primary : fallback.upstream);
      upstreams_.push_back({index_, index_, &pip_, true});
      // An index keeps its files beside its pages, where its host may have much else.
      upstreams_.push_back({url_prefix_above(index_),
                            url_prefix_above(index_),
                            &pip_,
                            true,
                            {".whl", ".metadata", ".tar.gz", ".tar.bz2", ".zip"}});
    }
  }
  for (const CondaChannel& channel : manifest.conda_channels) {
    if (!is_web_url(channel.upstream)) continue;
    const std::string prefix = as_url_prefix(channel.upstream);
    upstreams_.push_back({"/conda/" + channel.name + "/", prefix, &conda_, true});
    upstreams_.push_back({"/conda/",
                          url_prefix_above(prefix),
                          &conda_,
                          false,
                          {".conda", ".bz2", ".zst", "repodata.json"}});
  }
  upstreams_.push_back({hub_ + "/", hub_ + "/", &plain_, false});
  upstreams_.push_back({as_url_prefix(std::string{"https://"} + kOllamaHost),
                        as_url_prefix(ollama_registry_of({})), &plain_, false});
}

auto Recorder::upstream_for(const std::string& url) const -> const Upstream* {
  // ".." would take a login, or the way into a private network, beyond the upstream's own folder.
  if (has(split(replace_all(percent_decode(url.substr(0, url.find('?'))), "\\", "/"), '/'), ".."))
    return nullptr;
  const Upstream* longest = nullptr;
  for (const Upstream& upstream : upstreams_) {
    const bool takes_file = upstream.endings.empty() ||
                            std::ranges::any_of(upstream.endings, [&](const std::string& ending) {
                              return file_name_in(url).ends_with(ending);
                            });
    if (url.starts_with(upstream.asked) && takes_file &&
        (longest == nullptr || upstream.asked.size() > longest->asked.size()))
      longest = &upstream;
  }
  return longest;
}

HttpReply Recorder::answer(const HttpRequest& request, int line) {
  Exchange exchange{line, request.method, url_asked_in(request), request.header("user-agent")};
  std::unique_lock lock{mutex_};
  const std::size_t number = exchanges_.size();
  exchanges_.push_back(exchange);
  lock.unlock();

  if (exchange.url.starts_with(kPythonIndexPath) && !index_.empty()) {
    // A page's links may be relative to its real address.
    exchange.status = 302;
    exchange.redirect = index_ + exchange.url.substr(kPythonIndexPath.size());
    note(number, exchange);
    return {.status = 302, .headers = {{"Location", exchange.redirect}}};
  }
  const Upstream* upstream = upstream_for(exchange.url);
  const std::string real = upstream != nullptr
                               ? upstream->real + exchange.url.substr(upstream->asked.size())
                               : exchange.url;
  const auto url = Url::parse(real);
  if (!url || !is_web_url(real)) return {.status = 404, .text = "the recorder has no such route\n"};

  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  Errand errand{
      .url = *url,
      .access = upstream != nullptr ? upstream->access : &plain_,
      .with_login = upstream != nullptr && upstream->with_login && only_reads,
      .may_be_private = has(allowed_hosts_, url->host) ||
                        (upstream != nullptr && (only_reads || real.starts_with(hub_ + "/"))),
      .headers = request.headers};
  if (!only_reads) errand.body = request.read_body();
  if (!only_reads && !errand.body)
    return {.status = 413, .text = "the recorder takes at most 1 MiB\n"};
  return {.stream = [this, number, errand, exchange](const HttpReply::Send& send) mutable {
    pass_on(errand, exchange, [&] { note(number, exchange); }, send, stop_.get_token());
  }};
}

void Recorder::note(std::size_t number, const Exchange& exchange) {
  const std::scoped_lock lock{mutex_};
  exchanges_[number] = exchange;
}

std::vector<Exchange> Recorder::exchanges() const {
  const std::scoped_lock lock{mutex_};
  return exchanges_;
}

}  // namespace airgap
