#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bundler/access.hpp"
#include "core/address.hpp"
#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

constexpr std::string_view kTaskCurlValued =
    "-o --output --output-dir -H --header -X --request -d --data --data-raw --data-binary "
    "--data-urlencode --json -F --form -u --user -A --user-agent -e --referer -b --cookie -c "
    "--cookie-jar -m --max-time --connect-timeout --retry --retry-delay --retry-max-time -w "
    "--write-out -x --proxy --noproxy -T --upload-file -C --continue-at -r --range -K --config -D "
    "--dump-header -E --cert --key --cacert --capath --proto --proto-redir --url --limit-rate "
    "--max-redirs --resolve --unix-socket --oauth2-bearer -y -Y -z --speed-limit --speed-time";
constexpr std::string_view kTaskWgetValued =
    "-O --output-document -o --output-file -a -P --directory-prefix -t --tries -T --timeout -w "
    "--wait --waitretry -U --user-agent --header --user --password --http-user --http-password "
    "--post-data --post-file --method -i --input-file -e -l -A -R --progress --limit-rate "
    "--load-cookies --save-cookies --read-timeout --connect-timeout --cut-dirs --ca-certificate";
constexpr std::string_view kTaskOtherDownloadValued = "-n -o -d -x -s -j -k -H -i --dir --out";

struct TaskInstaller {
  std::string_view sign, instead;
};
constexpr TaskInstaller kTaskInstallers[] = {
    {"ollama.", "conda install -y -c conda-forge ollama"},
    {"astral.sh/uv", "drop the line: the pod's image has uv"},
    {"get-pip", "drop the line: the pod's image has pip"},
    {"conda", "drop the line: the pod's image has conda"},
    {"miniforge", "drop the line: the pod's image has conda"},
    {"mamba", "drop the line, and use conda, which the pod's image has"},
    {"rustup", "conda install -y -c conda-forge rust"},
    {"nodesource", "conda install -y -c conda-forge nodejs"},
    {"nvm-sh", "conda install -y -c conda-forge nodejs"},
    {"poetry", "pip install poetry"},
    {"hf.co/cli", "pip install huggingface_hub"},
};

void report_installer(TaskScan& scan, const TaskCall& call, const std::string& url) {
  const auto* known = std::ranges::find_if(
      kTaskInstallers, [&](const TaskInstaller& one) { return contains(lower(url), one.sign); });
  scan.report.unknown(
      call, "it runs a script from the internet, which may fetch anything",
      known != std::end(kTaskInstallers) ? std::string{known->instead}
      : scan.reaches(url)
          ? fmt::format("list the script and all that it fetches in airgap.yaml, {}",
                        kThenIgnoreTheLine)
          : "install the program with conda, pip or apt-get; or keep the script "
            "in the workdir and run it from there, where it can be read");
}

// The word as the user wrote it where that can be kept, so that its variables stay.
std::string task_mirror_word(const TaskScan& scan, const TaskCall& call, const TaskOption& option,
                             const std::string& served) {
  constexpr std::string_view kFiles = "$SKY_AIRGAP_MIRROR/files/";
  const std::string word = call.written(option.last);
  const std::string bare{trim(word, "\"")};
  const std::size_t open = word.starts_with('"') ? 1 : 0;
  if (option.value == "https://" + served) {
    if (bare.starts_with("https://")) return std::string{word}.replace(open, 8, kFiles);
    if (scan.repeats && bare.starts_with('$')) {
      const bool braced = bare.starts_with("${");
      const std::size_t first = open + (braced ? 2 : 1);
      std::size_t end = first;
      while (is_word(word.substr(end, 1), "_")) ++end;
      if (end > first && (!braced || word.substr(end, 1) == "}")) {
        return fmt::format("{}{}${{{}#https://}}{}", word.substr(0, open), kFiles,
                           word.substr(first, end - first), word.substr(end + (braced ? 1 : 0)));
      }
    }
  }
  return shell_quoted(shell_gap("$SKY_AIRGAP_MIRROR") + "/files/" + served);
}

void scan_download_url(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                       const TaskOption& option) {
  const auto behind = url_behind_mirror(option.value);
  std::string text = with_login_variables(behind.value_or(option.value));
  if (text.empty() || text.starts_with("file:") || is_mirror_url(text) || is_cluster_address(text))
    return;
  if (scan.feeds_shell) {
    report_installer(scan, call, text);
    return;
  }
  if (!scan.report.require_known(call, text, "the URL")) return;
  // A list of files has no variables, so such a login must come from the head's netrc.
  if (contains(text, "${")) text = public_url(text);
  if (!contains(text, "://")) text.insert(0, "http://");
  const auto url = Url::parse(public_url(text));
  const bool is_curl = call.program() == "curl";
  if (options.find(is_curl ? "-d --data --data-raw --data-binary --data-urlencode --json -F --form "
                             "-T --upload-file -I --head"
                           : "--post-data --post-file --spider") != nullptr ||
      is_listed(upper(options.value("-X --request --method")), "POST PUT PATCH DELETE")) {
    scan.report.refuse(
        call, "it calls a service on the internet, which no mirror can stand in for",
        fmt::format("drop the line; or make sure that pods reach it, {}", kThenIgnoreTheLine));
    return;
  }
  if (!url || !is_web_url(text) || (file_name_in(url->path).empty() && !scan.reaches(text)) ||
      text.find_first_of("{*\n") != std::string::npos ||
      (!is_curl && options.find("-r --recursive -m --mirror") != nullptr)) {
    scan.report.unknown(call, "it does not name one file by an http or https URL",
                        "download each file by its own https URL, or put the files in the workdir");
    return;
  }
  scan.report.add(scan.report.needs.files, text, call.origin_of(option.last));
  if (behind) return;
  if (scan.reaches(text)) {
    if (options.find("-J --remote-header-name --content-disposition --trust-server-names") !=
        nullptr)
      scan.report.advise(call, "the mirror does not know what name the server would give the file",
                         is_curl ? "name the file with -o" : "name the file with -O");
    if (!is_curl && contains(options.value("-e"), "proxy"))
      check_client_options(scan, call, options, "-e");
    if (options.value("--noproxy") == "*") check_client_options(scan, call, options, "--noproxy");
    return check_client_options(scan, call, options,
                                is_curl ? "-x --proxy --cacert" : "--no-proxy --all-proxy");
  }

  // The mirror's path cannot say "http", or hold a login.
  const bool signed_query = without_task_credentials(url->path) != url->path;
  const bool loses = url->scheme != "https" || signed_query || public_url(text) != text;
  const std::string path = signed_query ? url->path.substr(0, url->path.find('?')) : url->path;
  scan.budget.spend(call.arguments.size() * 16);
  TaskEdits edits;
  replace_task_option(option, task_mirror_word(scan, call, option, url->authority() + path), edits);
  // A word with braces stands for several URLs, and its one replacement covers them all.
  for (const auto& other : options.operands) {
    if (other.first != option.first && call.written(other.first).starts_with("https://") &&
        call.arguments[other.first].begin == call.arguments[option.last].begin) {
      drop_task_option(other, edits);
    }
  }
  for (const auto& other : options.named) {
    // These would refuse the mirror's plain HTTP, or ask for a password.
    if (other.is("--proto --proto-redir --https-only --user --password") ||
        (other.is("-u") && call.argument(other.first).starts_with("-u"))) {
      drop_task_option(other, edits);
    }
  }
  scan.report.rewrite(
      call, "a pod cannot reach the URL; the mirror has the file", edits,
      loses
          ? fmt::format("sky-airgap: ignore, and in airgap.yaml add to bundle.files: \"{}\"", text)
          : "");
}

}  // namespace

void scan_download(TaskScan& scan, const TaskCall& call) {
  const std::string program = call.program();
  const TaskOptions options = call.options(program == "curl"   ? kTaskCurlValued
                                           : program == "wget" ? kTaskWgetValued
                                                               : kTaskOtherDownloadValued);
  if (options.find("--unix-socket") != nullptr) return;
  if (options.find(program == "curl" ? "-K --config" : "-i --input-file") != nullptr) {
    scan.report.unknown(call, "it takes its URLs from a file", "write each URL on this line");
  }
  if (const TaskOption* url = options.find("--url")) scan_download_url(scan, call, options, *url);
  for (const auto& operand : options.operands) {
    // A bare word is a service's name, or the value of an option that is not known here.
    const std::string host = operand.value.substr(0, operand.value.find('/'));
    if (contains(operand.value, "://") || contains(host, ".") ||
        has_shell_gap(host.substr(0, host.find(':')))) {
      scan_download_url(scan, call, options, operand);
    }
  }
}

}  // namespace airgap
