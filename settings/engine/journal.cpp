#include "settings/engine/journal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/files.hpp"
#include "core/json.hpp"
#include "settings/wishes.hpp"

namespace airgap {
namespace {

constexpr int kJournalFormat = 1;

std::optional<Journal::Setup> read_setup(const fs::path& path) try {
  const auto text = read_file_if_present(path);
  if (!text) return {};
  const Json json = Json::parse(*text);
  require_format(json, kJournalFormat, fmt::format("the journal '{}'", path.string()));
  return Journal::Setup{json.value("run", std::uint64_t{0}),
                        json.at("changes").get<std::vector<Change>>()};
} catch (const Json::exception& error) {
  throw Error{Code::Io, fmt::format("the journal '{}' is damaged: {}", path.string(), error.what()),
              "move that file away; the setup that it records can then not be rolled back"};
}

std::optional<std::vector<Change>> read_changes(const fs::path& path) {
  auto setup = read_setup(path);
  return setup ? std::optional{std::move(setup->changes)} : std::nullopt;
}

}  // namespace

Journal::Journal(const Tree& tree, const char* name)
    : tree_(tree),
      directory_(tree.locate(fs::path{kStateDir} / name)),
      pending_(directory_ / "pending.json") {}

std::uint64_t Journal::last_number() const {
  std::uint64_t last = 0;
  if (!fs::exists(directory_)) return last;
  for (const auto& entry : fs::directory_iterator{directory_}) {
    last = std::max(last, parse_number(entry.path().stem().native()).value_or(0));
  }
  return last;
}

fs::path Journal::numbered(std::uint64_t number) const {
  return directory_ / fmt::format("{:06}.json", number);
}

std::optional<std::vector<Change>> Journal::pending() const { return read_changes(pending_); }

std::optional<std::vector<Change>> Journal::last() const {
  return read_changes(numbered(last_number()));
}

void Journal::walk_back(const std::function<bool(const Setup&)>& visit) const {
  for (std::uint64_t number = last_number(); number > 0; --number) {
    const auto setup = read_setup(numbered(number));
    if (setup && !visit(*setup)) return;
  }
}

std::uint64_t Journal::last_run() const {
  const auto text = read_file_if_present(fs::exists(pending_) ? pending_ : numbered(last_number()));
  const Json json = Json::parse(text.value_or(""), nullptr, false);
  return json.is_object() ? json.value("run", std::uint64_t{0}) : 0;
}

Journal Journal::for_run(std::uint64_t run) && {
  run_ = run;
  return std::move(*this);
}

void Journal::begin(const std::vector<Change>& changes) {
  if (fs::create_directories(directory_)) {
    sync_directory(directory_.parent_path());
    sync_directory(directory_.parent_path().parent_path());
  }
  const Json json{{"format", kJournalFormat}, {"run", run_}, {"changes", changes}};
  write_atomically(pending_, dump(json, 1) + "\n", 0600);  // It holds copies of private files.
}

void Journal::commit() {
  fs::rename(pending_, numbered(last_number() + 1));
  sync_directory(directory_);
}

void Journal::reopen_last() {
  fs::rename(numbered(last_number()), pending_);
  sync_directory(directory_);
}

void Journal::discard_pending() {
  fs::remove(pending_);
  Tree{directory_}.remove_staged_in("/");
  sync_directory(directory_);
  // Remove our folders if they are empty, to leave no trace.
  if (::rmdir(directory_.c_str()) == 0) ::rmdir(directory_.parent_path().c_str());
}

}  // namespace airgap
