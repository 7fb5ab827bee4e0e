#include "bundler/conda/micromamba.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "core/json.hpp"

namespace airgap {
namespace {

// A blade's kernel is not known, so this stands in: that of Ubuntu 18.04.
constexpr const char* kKernel = "4.15";

std::vector<fs::path> condarc_files() {
  const fs::path home = home_directory();
  const fs::path config = environment_value("XDG_CONFIG_HOME").value_or(home / ".config");
  std::vector<fs::path> folders{"/etc/conda", "/var/lib/conda"};
  for (const char* name : {"MAMBA_ROOT_PREFIX", "CONDA_PREFIX"}) {
    if (const auto folder = environment_value(name)) folders.emplace_back(*folder);
  }
  folders.insert(folders.end(),
                 {config / "conda", home / ".conda", config / "mamba", home / ".mamba", home});
  std::vector<fs::path> files;
  for (const auto& folder : folders) {
    for (const char* name : {".condarc", "condarc", ".mambarc", "mambarc"}) {
      files.push_back(folder / name);
    }
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator{folder / "condarc.d", absent}) {
      files.push_back(entry.path());
    }
  }
  for (const char* name : {"CONDARC", "MAMBARC"}) {
    if (const auto file = environment_value(name)) files.emplace_back(*file);
  }
  std::erase_if(files, [](const fs::path& file) {
    return ::access(file.c_str(), R_OK) != 0 || !fs::is_regular_file(file);
  });
  return files;
}

void apply_ssl_verify(const std::string& value, Access& access) {
  if (has({"false", "no", "off", "0", "<false>"}, lower(value))) access.unverified_hosts = {"*"};
  if (fs::is_regular_file(value)) access.ca_file = value;
}

void apply_condarc(const fs::path& file, Access& access) try {
  const std::string text = with_variables(decode_text(read_file(file)));
  access.learn_from(text);
  const YAML::Node root = YAML::Load(text);
  if (!root.IsMap()) return;
  if (root["ssl_verify"]) apply_ssl_verify(root["ssl_verify"].Scalar(), access);
  if (root["client_ssl_cert"]) access.client_certificate = root["client_ssl_cert"].Scalar();
  if (root["client_ssl_cert_key"]) access.client_key = root["client_ssl_cert_key"].Scalar();
  for (const auto& proxy : root["proxy_servers"]) {
    access.proxies[proxy.first.Scalar()] = proxy.second.Scalar();
  }
} catch (const YAML::Exception& error) {
  throw Error{Code::Config, Origin{file, error.mark.line + 1}.says(error.msg),
              "correct that conda configuration file"};
}

// micromamba shows a configured token as "/t/*****".
std::string unmasked(const std::string& url) {
  return std::string{trim(public_url(replace_all(url, "/t/*****", "")), "/")};
}

CondaPackage package_from(const Json& record, const Paths& paths) {
  const std::string url = unmasked(record.at("url"));
  const std::size_t file_at = url.rfind('/');
  const std::size_t subdir_at = url.rfind('/', file_at - 1);
  CondaPackage package{.pin = {.kind = ArtifactKind::Conda,
                               .name = record.at("name"),
                               .version = record.at("version")},
                       .digest = Digest::parse(record.value("sha256", "")),
                       .channel_url = url.substr(0, subdir_at)};
  if (const auto size = record.value<std::uint64_t>("size", 0); size > 0) package.size_bytes = size;
  paths.locate(package.pin, url);

  Notes& notes = package.pin.notes;
  notes.texts["subdir"] = url.substr(subdir_at + 1, file_at - subdir_at - 1);
  for (const char* key : {"build", "build_number", "license", "md5", "noarch",
                          "python_site_packages_path", "timestamp", "track_features"}) {
    const Json value = record.value(key, Json{});
    if (value.is_string() || value.is_number()) {
      notes.texts[key] = value.is_string() ? value.get<std::string>() : dump(value);
    }
  }
  for (const char* key : {"depends", "constrains"}) notes.lists[key] = record.value(key, Strings{});
  // The solver added this one. The lock keeps the channel's own record.
  Strings& depends = notes.lists["depends"];
  if (package.pin.name == "python" && !depends.empty() && depends.back() == "pip") {
    depends.pop_back();
  }
  return package;
}

Error failure(const Json& reply, const Outcome& outcome, const CondaList& list) {
  Strings messages;
  for (const auto& entry : reply.value("log_history", Json::array())) {
    const std::string message = entry.value("message", "");
    const bool repeats = !messages.empty() && messages.back().starts_with(message);
    if (!repeats && !message.starts_with("Retrying")) add_once(messages, message);
  }
  const std::string reason = messages.empty() ? outcome.complaint() : join(messages, "\n");
  WantedList names;
  for (const auto& spec : list.specs) names.push_back({conda_name_in(spec.text), spec.origin});
  if (reply.contains("solver_problems")) {
    return {Code::Unsolvable, blame(names, "the conda list has no solution for the target", reason),
            "check the names, loosen the versions, or add the channel that has them"};
  }
  if (contains(reason, "not loaded") || contains(reason, "Download error") ||
      contains(reason, "Transfer finalized")) {
    return {Code::DownloadFailed, blame({}, "micromamba cannot read a channel", reason),
            "check the channel's name and login, and this machine's network and proxy"};
  }
  if (contains(reason, "Error parsing")) {
    // It quotes the version that it cannot read, but not the name.
    const Strings parts = split(reason, '"');
    const auto spec = std::ranges::find_if(list.specs, [&](const Wanted& candidate) {
      return parts.size() > 2 && contains(candidate.text, parts[1]);
    });
    if (spec != list.specs.end()) names = {*spec};
    return {Code::Config, blame(names, "the conda list has a spec that is not valid", reason),
            "write it as conda takes it, such as NAME>=1.2 or NAME=VERSION=BUILD"};
  }
  return {Code::ToolFailed, blame(names, "micromamba failed", reason),
          "correct the conda list, or this machine's condarc"};
}

}  // namespace

Pin pin_of(const CondaPackage& package, const Job& job, Supply& supply) {
  Pin pin = package.pin;
  if (package.digest && package.size_bytes) {
    pin.blob = {*package.digest, *package.size_bytes};
  } else if (pin.url.empty()) {
    pin.blob = job.depot.add_local(job.paths.base_dir() / pin.path);
  } else {
    pin.blob = supply.fetch({{pin.url, package.digest}})[0].value();
  }
  return pin;
}

std::string exact_spec(const Pin& pin) {
  return fmt::format("{}={}={}", pin.name, pin.version, pin.notes.text("build"));
}

std::string conda_subdir(const Target& target) {
  return target.arch == "x86_64" ? "linux-64" : "linux-" + target.arch;
}

void learn_conda_access(Access& access) {
  for (const auto& file : condarc_files()) apply_condarc(file, access);
  for (const std::string prefix : {"CONDA_", "MAMBA_"}) {
    for (const char* name : {"CHANNELS", "CHANNEL_ALIAS"}) {
      access.learn_from(environment_value((prefix + name).c_str()).value_or(""));
    }
    apply_ssl_verify(environment_value((prefix + "SSL_VERIFY").c_str()).value_or(""), access);
  }
}

Micromamba::Micromamba(const Job& job, const Access& access)
    : job_(job), ca_file_(access.unverified_hosts.empty() ? access.ca_file : "") {
  const Json settings = Json::parse(
      run_checked(command({"config", "list", "channels", "channel_alias", "--all", "--json"}),
                  Code::ToolFailed, "correct this machine's condarc"));
  alias_ = unmasked(settings.value("channel_alias", ""));
  configured_ = settings.value("channels", Strings{});
}

Command Micromamba::command(Strings arguments) const {
  arguments.insert(arguments.begin(), job_.tool("micromamba"));
  const fs::path cache = fs::absolute(job_.options.cache_dir) / "conda";
  return {.argv = std::move(arguments),
          .environment = {{"CONDA_PKGS_DIRS", cache},
                          {"XDG_CACHE_HOME", cache},
                          {"TMPDIR", job_.scratch},
                          {"MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY", "true"},
                          // The head's own glibc, kernel, CPU level and GPU must not count.
                          {"CONDA_OVERRIDE_GLIBC", job_.target.glibc},
                          {"CONDA_OVERRIDE_LINUX", kKernel},
                          {"CONDA_OVERRIDE_ARCHSPEC", job_.target.arch},
                          {"CONDA_OVERRIDE_CUDA",
                           environment_value("CONDA_OVERRIDE_CUDA").value_or("")}},
          .directory = job_.scratch};
}

CondaSolution Micromamba::solve(const CondaList& list, const Strings& pins) {
  // A file, as a channel's URL may hold a password and the arguments are there for all to see.
  Json environment{{"dependencies", Json::array()}};
  for (const auto& spec : list.specs) environment["dependencies"].push_back(spec.text);
  Strings channels = list.channels;
  // micromamba drops its built-in channel once any other is named; configured ones it adds itself.
  if (!list.no_defaults && configured_ == Strings{"conda-forge"}) add_once(channels, "conda-forge");
  if (!channels.empty()) environment["channels"] = channels;
  const fs::path file = job_.scratch / "conda-request.yml";
  write_file(file, dump(environment));

  Command create = command({"create", "--dry-run", "--json", "--prefix", job_.scratch / "conda",
                            "--platform", conda_subdir(job_.target), "--file", file});
  if (list.no_defaults && !channels.empty()) create.argv.emplace_back("--override-channels");
  if (!ca_file_.empty()) create.argv.insert(create.argv.end(), {"--ssl-verify", ca_file_});
  if (!std::exchange(fresh_, true)) create.argv.insert(create.argv.end(), {"--repodata-ttl", "0"});
  if (!pins.empty()) create.environment["MAMBA_PINNED_PACKAGES"] = join(pins, ",");

  const Outcome outcome = run(create);
  Json reply = Json::parse(outcome.out, nullptr, false);
  if (!reply.is_object()) reply = Json::object();
  if (!outcome.ok() || !reply.value("success", false)) throw failure(reply, outcome, list);
  CondaSolution solution;
  for (const auto& record : reply["actions"]["LINK"]) {
    solution.push_back(package_from(record, job_.paths));
  }
  return solution;
}

Strings Micromamba::channel_urls(const CondaList& list) const {
  Strings urls;
  for (const Strings* channels : {&list.channels, &configured_}) {
    for (const auto& channel : *channels) {
      add_once(urls, contains(channel, "://") ? unmasked(channel) : alias_ + "/" + channel);
    }
  }
  return urls;
}

std::string Micromamba::channel_name(const std::string& url) const {
  if (url.starts_with(alias_ + "/")) return percent_decode(url.substr(alias_.size() + 1));
  const std::size_t label = url.rfind("/label/");
  return percent_decode(url.substr(url.rfind('/', label - 1) + 1));
}

}  // namespace airgap
