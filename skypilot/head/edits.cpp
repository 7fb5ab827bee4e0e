#include "skypilot/head/edits.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "bundler/paths.hpp"
#include "core/error.hpp"
#include "skypilot/catalog.hpp"

namespace airgap {
namespace {

constexpr const char* kCheckFile = "backends/backend_utils.py";
// The list is edited so that no public address has to be imitated on the LAN.
constexpr std::string_view kCheckList = "\n_TEST_IP_LIST = ";
constexpr std::string_view kCheckMark = "  # sky-airgap, in place of: ";
constexpr const char* kBalancerFile = "serve/load_balancer.py";
// A controller with many replicas can take longer than these 5 s to answer the load balancer.
constexpr std::string_view kBalancerTimeout = "aiohttp.ClientTimeout(5),\n";
constexpr std::string_view kBalancerPatience =
    "aiohttp.ClientTimeout(None),  # sky-airgap, in place of: 5\n";
constexpr const char* kStartupFile = "sky-airgap.pth";
constexpr const char* kBuildToolsFolder = "sky-airgap-wheels";
// Python runs these lines at each start, so they reach the client and the API server alike. The
// server builds a wheel of its own code for pods; older releases use the pip3 that PATH has.
constexpr const char* kStartupLines =
    "import os; os.environ.setdefault('SKYPILOT_DISABLE_USAGE_COLLECTION', '1')\n"
    "import os, sys; 'IS_SKYPILOT_SERVER' in os.environ and os.environ.update(PIP_NO_INDEX='1', "
    "PIP_FIND_LINKS='{}', PATH=os.environ.get('PATH', '') + ':' + "
    "os.path.dirname(sys.executable))\n";
// Beside each catalog file that we changed. It is empty when there was none.
constexpr std::string_view kFormerEnding = ".before-sky-airgap";

// The list of addresses that SkyPilot asks to see whether the network is up.
class CheckList {
 public:
  explicit CheckList(const SkyInstallation& sky)
      : path(sky.package / kCheckFile), source_(read_file_if_present(path).value_or("")) {
    const std::size_t at = source_.find(kCheckList);
    if (at == std::string::npos) return;
    start_ = at + kCheckList.size();
    line_ = source_.substr(start_, source_.find('\n', start_) - start_);
  }

  bool is_found() const { return line_.starts_with('[') && contains(line_, "]"); }

  std::string original() const {
    const std::size_t mark = line_.find(kCheckMark);
    return mark == std::string::npos ? line_ : line_.substr(mark + kCheckMark.size());
  }

  std::vector<HeadEdit> edits_for(const std::string& line, std::string purpose) const {
    if (line == line_) return {};
    return {{"internet-check", path, std::string{source_}.replace(start_, line_.size(), line),
             std::move(purpose)}};
  }

  fs::path path;

 private:
  std::string source_, line_;
  std::size_t start_ = 0;
};

std::vector<HeadEdit> replace_in_balancer(const SkyInstallation& sky, std::string_view from,
                                          std::string_view to, std::string purpose) {
  const fs::path path = sky.package / kBalancerFile;
  std::string source = read_file_if_present(path).value_or("");
  const std::size_t at = source.find(from);
  // A release that catches the timeout retries by itself, and needs no edit.
  if (at == std::string::npos || contains(source, "asyncio.TimeoutError")) return {};
  return {{"load-balancer", path, source.replace(at, from.size(), to), std::move(purpose)}};
}

void replace_keeping_former(const fs::path& path, const std::optional<std::string>& content,
                            const std::string& purpose, std::vector<HeadEdit>& edits) {
  const auto now = read_file_if_present(path);
  if (now == content) return;
  const fs::path former = path.string() + std::string{kFormerEnding};
  if (!fs::exists(former)) edits.push_back({"catalog", former, now.value_or(""), ""});
  edits.push_back({"catalog", path, content, purpose});
}

}  // namespace

std::vector<HeadEdit> internet_check_edits(const SkyInstallation& sky, const Strings& mirrors) {
  const CheckList list{sky};
  if (!list.is_found()) {
    throw Error{
        Code::Unsupported,
        fmt::format("SkyPilot {}'s internet check is not the one-line _TEST_IP_LIST in '{}'",
                    sky.version, list.path.string()),
        "use another release of SkyPilot, or upgrade sky-airgap"};
  }
  // A pod asks its own blade first.
  Strings urls{fmt::format("__import__('os').environ.get('SKY_AIRGAP_MIRROR', '{}') + '/healthz'",
                           mirrors.at(0))};
  for (std::size_t at = 1; at < mirrors.size(); ++at)
    urls.push_back(fmt::format("'{}/healthz'", mirrors[at]));
  return list.edits_for(
      fmt::format("[{}]{}{}", join(urls, ", "), kCheckMark, list.original()),
      "SkyPilot's internet check asks the mirrors in place of public addresses, here "
      "and in new controllers. This edits one line of SkyPilot's code");
}

std::vector<HeadEdit> load_balancer_edits(const SkyInstallation& sky) {
  return replace_in_balancer(
      sky, kBalancerTimeout, kBalancerPatience,
      "SkyPilot's load balancer waits for a slow controller, and no longer gives up for good "
      "after 5 s. This edits one line of SkyPilot's code");
}

std::vector<HeadEdit> startup_edits(const SkyInstallation& sky,
                                    const std::map<std::string, std::string>& build_tools) {
  const fs::path folder = sky.site_packages / kBuildToolsFolder;
  std::vector<HeadEdit> edits;
  for (const auto& [name, bytes] : build_tools) {
    if (read_file_if_present(folder / name) != bytes)
      edits.push_back({"start-up", folder / name, bytes, ""});
  }
  const fs::path path = sky.site_packages / kStartupFile;
  const std::string lines = fmt::format(fmt::runtime(kStartupLines), url_of_path(folder));
  if (!edits.empty() || read_file_if_present(path) != lines) {
    edits.push_back(
        {"start-up", path, lines,
         "Usage reports are off, and the API server builds the pods' wheel with no index"});
  }
  return edits;
}

std::vector<HeadEdit> catalog_edits(const fs::path& catalogs,
                                    const std::map<std::string, std::string>& files) {
  std::vector<HeadEdit> edits;
  for (const auto& [name, ours] : files) {
    const fs::path path = catalogs / name;
    if (!name.ends_with(kImageCatalog)) {
      if (!fs::exists(path))
        replace_keeping_former(path, ours, "The catalog has a list of GPUs", edits);
      continue;
    }
    replace_keeping_former(path,
                           merged_image_catalog(ours, read_file_if_present(path).value_or("")),
                           "The catalog names the bundled pod image", edits);
    // With its hash on record, SkyPilot would refresh the file, and not give it to controllers.
    const fs::path hash =
        catalogs / *fs::path{name}.begin() / ".meta" / (std::string{kImageCatalog} + ".md5");
    replace_keeping_former(hash, {}, "", edits);
  }
  return edits;
}

std::vector<HeadEdit> undoing_edits(const std::optional<SkyInstallation>& sky,
                                    const fs::path& catalogs) {
  std::vector<HeadEdit> edits;
  if (sky) {
    const CheckList list{*sky};
    edits = list.edits_for(list.original(), "SkyPilot's internet check is its own again");
    std::ranges::move(replace_in_balancer(*sky, kBalancerPatience, kBalancerTimeout,
                                          "SkyPilot's load balancer is its own again"),
                      std::back_inserter(edits));
    if (const fs::path path = sky->site_packages / kStartupFile; fs::exists(path)) {
      edits.push_back({"start-up", path, {}, "Usage reports and pip's index are as they were"});
      edits.push_back({"start-up", sky->site_packages / kBuildToolsFolder, {}, ""});
    }
  }
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator{catalogs, absent}) {
    const std::string& former = entry.path().native();
    if (!former.ends_with(kFormerEnding)) continue;
    const std::string path = former.substr(0, former.size() - kFormerEnding.size());
    std::string content = read_file(former);
    if (path.ends_with(kImageCatalog))
      content = restored_image_catalog(content, read_file_if_present(path).value_or(""));
    edits.push_back({"catalog", path, content.empty() ? std::nullopt : std::optional{content},
                     "The catalog is as it was"});
    edits.push_back({"catalog", former, {}, ""});
  }
  return edits;
}

void apply_head_edits(const std::vector<HeadEdit>& edits) {
  for (const auto& edit : edits) {
    if (::access(nearest_existing(edit.path.parent_path()).c_str(), W_OK) == 0) continue;
    throw Error{Code::Io, fmt::format("this user cannot change '{}'", edit.path.string()),
                "make it writable, or give --install for a SkyPilot of this user's own"};
  }
  for (const auto& edit : edits) {
    if (!edit.content) {
      fs::remove_all(edit.path);
    } else if (fs::exists(edit.path)) {
      rewrite_file(edit.path, *edit.content);
    } else {
      fs::create_directories(edit.path.parent_path());
      write_atomically(edit.path, *edit.content);
    }
  }
}

}  // namespace airgap
