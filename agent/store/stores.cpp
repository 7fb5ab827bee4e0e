#include "agent/store/stores.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/json.hpp"
#include "settings/engine/journal.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/relay/intake.hpp"

namespace airgap {

namespace {

void write_store_list(const Tree& tree, const std::set<std::string>& stores) {
  const std::string text = join({stores.begin(), stores.end()}, "\n") + "\n";
  const std::string now = tree.text(kStoreListPath);
  if (text == (now.empty() ? kStateDir + std::string{"\n"} : now)) return;
  fs::create_directories(tree.locate(kStateDir));
  write_atomically(tree.locate(kStoreListPath), text);
}

}  // namespace

std::set<std::string> listed_stores(const Tree& tree) {
  const Strings lines = words_of(tree.text(kStoreListPath));
  std::set<std::string> stores{lines.begin(), lines.end()};
  if (const auto config = installed_mirror_config(tree)) stores.insert(config->store_dir);
  if (lines.empty() && tree.exists(fs::path{kStateDir} / "blobs")) stores.insert(kStateDir);
  return stores;
}

void list_store(const Tree& tree, const std::string& store_dir) {
  std::set<std::string> stores = listed_stores(tree);
  stores.insert(store_dir);
  write_store_list(tree, stores);
}

void unlist_store(const Tree& tree, const std::string& store_dir) {
  std::set<std::string> stores = listed_stores(tree);
  stores.erase(store_dir);
  write_store_list(tree, stores);
}

std::set<std::string> known_stores(const Tree& tree) {
  std::set<std::string> stores = listed_stores(tree);
  const auto collect = [&](const Journal::Setup& setup) {
    for (const Change& change : setup.changes) {
      const auto* made = std::get_if<PathChange>(&change.what);
      if (made == nullptr || !made->after || made->path != tree.resolve_parent(kMirrorConfigPath))
        continue;
      const Json config = Json::parse(made->after->bytes, nullptr, false);
      if (config.contains("store_dir")) stores.insert(config["store_dir"].get<std::string>());
    }
    return true;
  };
  const Journal journal{tree};
  collect({.changes = journal.pending().value_or(std::vector<Change>{})});
  journal.walk_back(collect);
  return stores;
}

bool is_same_store(const Store& store, const Store& other) {
  const TempFile mark{store.folder()};
  return fs::exists(other.folder() / mark.path().filename());
}

void copy_bundle(const Tree& tree, const std::string& generation, const std::string& from,
                 const std::string& to, const CopyTerms& terms) {
  const Digest id = Digest::parse(generation).value_or(Digest{});
  Store target{tree.locate(to)};
  if (fs::exists(target.path_of(id))) return;
  const auto source = Content::stored(tree, from, id);
  if (!source) return;
  Cargo missing = source->cargo();
  // A blob that was found damaged is gone already, and the next setup brings it.
  std::erase_if(missing,
                [&](const Blob& blob) { return target.has(blob) || !source->store().has(blob); });
  std::uint64_t needed_bytes = terms.keep_free_bytes;
  for (const Blob& blob : missing) needed_bytes += blob.size_bytes;
  const std::uint64_t free_bytes = fs::space(nearest_existing(target.folder())).available;
  if (free_bytes < needed_bytes) {
    throw Error{Code::DiskFull,
                fmt::format("'{}' lacks {} to take the bundle {} over from '{}'", to,
                            human_size(needed_bytes - free_bytes), id.short_hex(), from),
                "free that much there, then run the same command again"};
  }
  missing.push_back({id});
  for (const Blob& blob : missing) {
    target.add_stream(
        [&](const ByteSink& sink) {
          OpenBlob::of_file(source->store().path_of(blob.digest)).read([&](std::string_view bytes) {
            sink(bytes);
            terms.on_progress();
          });
        },
        blob.digest);
  }
}

std::uint64_t remove_blobs(const fs::path& store_dir, const std::set<Digest>& manifests,
                           const std::set<Digest>& needed) {
  Store store{store_dir};
  std::uint64_t removed_bytes = 0;
  const auto remove = [&](const fs::path& path) {
    const auto digest = Digest::parse(path.filename().native());
    if (!digest || needed.contains(*digest) || !fs::is_regular_file(path)) return;
    removed_bytes += fs::file_size(path);
    fs::remove(path);
  };
  for (const Digest& manifest : manifests) remove(store.path_of(manifest));
  if (removed_bytes > 0) store.flush_names();
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{store.folder(), absent}) remove(entry.path());
  store.remove_partial_files();
  fs::remove_all(Intake::folder_in(store_dir));
  ::rmdir(store.folder().c_str());  // rmdir removes only empty folders.
  ::rmdir(store.folder().parent_path().c_str());
  return removed_bytes;
}

}  // namespace airgap
