#include "tests/bundler/fixtures.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <random>

namespace airgap::test {

void write_archive(const fs::path& path, const Members& members) {
  fs::create_directories(path.parent_path());
  const std::unique_ptr<archive, decltype(&archive_write_free)> out{archive_write_new(),
                                                                    archive_write_free};
  if (path.extension() == ".whl" || path.extension() == ".conda") {
    archive_write_set_format_zip(out.get());
    if (path.extension() == ".conda") archive_write_zip_set_compression_store(out.get());
  } else {
    archive_write_set_format_gnutar(out.get());
    if (path.extension() == ".gz") archive_write_add_filter_gzip(out.get());
    if (path.extension() == ".bz2") archive_write_add_filter_bzip2(out.get());
    if (path.extension() == ".zst") archive_write_add_filter_zstd(out.get());
  }
  REQUIRE(archive_write_open_filename(out.get(), path.c_str()) == ARCHIVE_OK);
  for (const auto& [name, bytes] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry{archive_entry_new(),
                                                                              archive_entry_free};
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    archive_write_header(out.get(), entry.get());
    archive_write_data(out.get(), bytes.data(), bytes.size());
  }
}

std::string noise(std::size_t size_bytes, unsigned seed) {
  std::minstd_rand random{seed};
  std::string bytes(size_bytes, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8U);
  return bytes;
}

Upstream::Upstream()
    : server_({{"127.0.0.1", 0}}, [this](const HttpRequest& request) { return answer(request); }) {
  std::signal(SIGPIPE, SIG_IGN);
}

std::string Upstream::url(const std::string& path, const std::string& login) const {
  return fmt::format("http://{}{}{}{}", login, login.empty() ? "" : "@", server_.endpoint().text(),
                     path);
}

void Upstream::set_hook(Hook hook) {
  const std::scoped_lock lock{mutex_};
  hook_ = std::move(hook);
}

void Upstream::require_login(const std::string& login) {
  set_hook([=](const HttpRequest& request) -> std::optional<HttpReply> {
    if (request.header("authorization") == "Basic " + to_base64(login)) return {};
    return HttpReply{.status = 401, .headers = {{"WWW-Authenticate", "Basic realm=\"test\""}}};
  });
}

void Upstream::go_down() {
  set_hook([](const HttpRequest&) { return HttpReply{.status = 403}; });
}

std::vector<HttpRequest> Upstream::requests() const {
  const std::scoped_lock lock{mutex_};
  return requests_;
}

HttpReply Upstream::answer(const HttpRequest& request) {
  std::unique_lock lock{mutex_};
  requests_.push_back(request);
  const Hook hook = hook_;
  lock.unlock();
  if (auto reply = hook ? hook(request) : std::nullopt) return *reply;

  // As a proxy, it stands in for any host.
  const std::string target = Url::parse(request.target).value_or(Url{.path = request.target}).path;
  fs::path path = folder() / percent_decode(target.substr(1));
  if (fs::is_directory(path)) path /= "index.html";
  if (!fs::is_regular_file(path)) return {.status = 404};
  HttpReply reply{.text = read_file(path)};
  const std::string tag = '"' + Digest::of(reply.text).hex() + '"';
  reply.headers = {{"ETag", tag},
                   {"Content-Type", path.extension() == ".html" ? "text/html" : "application/x"}};
  const std::string range = request.header("range");
  if (range.empty() || !has({"", tag}, request.header("if-range"))) return reply;
  const std::size_t size = reply.text.size();
  const Strings ends = split(trim(range, "bytes="), '-');
  const std::size_t first = parse_number(ends.at(0)).value_or(0);
  const std::size_t last = parse_number(ends.at(1)).value_or(size - 1);
  if (first >= size) return {.status = 416};
  reply.status = 206;
  reply.headers.emplace_back("Content-Range", fmt::format("bytes {}-{}/{}", first, last, size));
  reply.text = reply.text.substr(first, last + 1 - first);
  return reply;
}

Project::Project(Machine machine) {
  request.base_dir = root_ / "my project";
  options = {.output = file("airgap.bundle"),
             .lock_file = file("airgap.lock"),
             .cache_dir = root_ / "my cache",
             .tools_dir = tools_dir()};
  fs::create_directories(request.base_dir);
  fs::create_directories(home());
  if (machine == Machine::Real) return;

  Strings names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.push_back(split(*entry, '=')[0]);
  for (const auto& name : names) {
    const bool counts = has({"PIP", "UV", "CONDA", "MAMBA", "XDG"}, split(name, '_')[0]) ||
                        has({"NETRC", "CONDARC", "MAMBARC", "VIRTUAL_ENV"}, name);
    if (counts || lower(name).ends_with("_proxy")) set(name, std::nullopt);
  }
  set("HOME", home());
  set("PIP_CONFIG_FILE", "/dev/null");
  set("UV_NO_SYSTEM_CONFIG", "1");
  set("PATH", "/usr/bin:/bin");
}

void Project::set(const std::string& variable, const std::optional<std::string>& value) {
  variables_.erase(variable);
  variables_.try_emplace(variable, variable, value);
}

BundleResult Project::bundle() { return make_bundle(request, options, warnings); }

BundleResult Project::bundle_locked() {
  BundleOptions locked = options;
  locked.locked = true;
  return make_bundle(request, locked, warnings);
}

BundleResult Project::update(const Strings& names) {
  BundleOptions updating = options;
  updating.update = names;
  return make_bundle(request, updating, warnings);
}

Error Project::failure() {
  return error_from([&] { bundle(); });
}

Error Project::failure_locked() {
  return error_from([&] { bundle_locked(); });
}

void Project::check_out_afresh() {
  fs::remove(options.output);
  fs::remove_all(options.cache_dir);
  const fs::path folder = request.base_dir.native() + " again";
  fs::rename(request.base_dir, folder);
  request.base_dir = folder;
  options.output = file("airgap.bundle");
  options.lock_file = file("airgap.lock");
}

WantedList entries(const Strings& texts) {
  WantedList list;
  for (const auto& text : texts) {
    list.push_back({text, {"airgap.yaml", static_cast<int>(list.size()) + 1}});
  }
  return list;
}

Strings versions(const BundleResult& result, std::string_view kind) {
  Strings found;
  for (const auto& artifact : result.manifest.artifacts) {
    if (name_of(artifact.kind) == kind)
      found.emplace_back(trim(artifact.name + " " + artifact.version));
  }
  std::ranges::sort(found);
  return found;
}

Served::Served(const fs::path& bundle)
    : bundle_(bundle),
      mirror_(bundle_.manifest(), bundle_, {}),
      server_({{"127.0.0.1", 0}},
              [this](const HttpRequest& request) { return mirror_.answer(request); }) {}

std::optional<std::string> Served::get(const std::string& path) const {
  const HttpReply reply = mirror_.answer({"GET", percent_encode_path(path)});
  if (!reply.blob) return {};
  std::string content;
  reply.blob->read([&](std::string_view bytes) { content += bytes; });
  return content;
}

std::string output_of(const Command& command) {
  const Outcome outcome = run(command);
  INFO(join(command.argv, " ") << "\n" << outcome.out << outcome.err);
  REQUIRE(outcome.ok());
  return outcome.out;
}

fs::path write_wheel(const fs::path& folder, const Wheel& wheel) {
  const std::string module = replace_all(normalize_python_name(wheel.name), "-", "_");
  const std::string info = fmt::format("{}-{}.dist-info/", module, wheel.version);
  std::string metadata = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n{}", wheel.name,
                                     wheel.version, wheel.more_metadata);
  for (const auto& need : wheel.needs) metadata += "Requires-Dist: " + need + "\n";
  Members members = wheel.more_members;
  members[module + ".py"] = fmt::format("VERSION = '{}'\n", wheel.version);
  members[info + "METADATA"] = metadata;
  members[info + "WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + wheel.tag + "\n";
  members[info + "RECORD"] = module + ".py,,\n";
  fs::path path = folder / fmt::format("{}-{}-{}.whl", module, wheel.version, wheel.tag);
  write_archive(path, members);
  return path;
}

PythonIndex::PythonIndex() {
  for (const char* name : {"pip", "setuptools", "wheel"}) add({name, "1.0"});
}

void PythonIndex::add(const Wheel& wheel, const std::string& attributes) {
  link(wheel.name, write_wheel(folder() / "files", wheel), attributes);
}

void PythonIndex::add_sdist(const std::string& name, const std::string& version,
                            const std::string& tag) {
  constexpr const char* kBackend = R"(import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    file = "{0}-{1}.whl"
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        wheel.writestr("built.txt", os.urandom(8).hex())
        wheel.writestr("{0}.dist-info/METADATA", open("PKG-INFO").read())
        wheel.writestr("{0}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {1}\n")
        wheel.writestr("{0}.dist-info/RECORD", "")
    return file
)";
  const std::string stem = name + "-" + version;
  const fs::path path = folder() / "files" / (stem + ".tar.gz");
  write_archive(
      path, {{stem + "/PKG-INFO",
              fmt::format("Metadata-Version: 2.2\nName: {}\nVersion: {}\n", name, version)},
             {stem + "/backend.py", fmt::format(kBackend, stem, tag)},
             {stem + "/pyproject.toml",
              "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"}});
  link(name, path, "");
}

void PythonIndex::link(const std::string& name, const fs::path& file,
                       const std::string& attributes) {
  const fs::path page = folder() / "simple" / normalize_python_name(name) / "index.html";
  write_file(page,
             read_file_if_present(page).value_or("<!DOCTYPE html>\n") +
                 fmt::format("<a href=\"../../files/{0}#sha256={1}\" {2}>{0}</a>\n",
                             file.filename().string(), Digest::of_file(file).hex(), attributes));
}

}  // namespace airgap::test
