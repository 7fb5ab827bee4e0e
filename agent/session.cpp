#include "agent/session.hpp"

#include <fmt/format.h>

#include "agent/checks.hpp"
#include "agent/debs.hpp"
#include "agent/gather.hpp"
#include "agent/live_machine.hpp"
#include "core/json.hpp"
#include "settings/paths.hpp"
#include "settings/plan.hpp"
#include "wheelhouse/misses.hpp"

namespace airgap {
namespace {

std::chrono::milliseconds skew_from(std::int64_t head_time_ms) {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()) -
         milliseconds{head_time_ms};
}

class Session {
 public:
  Session(Messages& messages, const std::optional<fs::path>& root)
      : messages_(messages), tree_(root.value_or("/")), live_(!root) {}

  Json answer(const Json& request) {
    const std::string name = request.at("request");
    if (name == "greet") return greet();
    if (name == "assess") return assess(request);
    if (name == "stage") return stage(request.at("blobs").get<std::vector<Blob>>());
    if (name == "apply") return apply();
    if (name == "service-limit") return limit_of_new_service().value_or(FeltLimit{});
    if (name == "misses") return MissLog::parse(tree_.text(kMissLogPath));
    if (name == "rollback")
      return undo(request.at("keep_edited") ? OnEdited::Keep : OnEdited::Refuse);
    throw std::invalid_argument{"the agent knows no request " + name};
  }

 private:
  Machine& machine() { return live_ ? static_cast<Machine&>(live_machine_) : mounted_machine_; }

  // The root folder is always there, so taking the lock leaves nothing behind.
  void lock() {
    if (!lock_) lock_ = try_lock(tree_.root());
    if (!lock_) {
      throw Error{Code::Busy, "another setup or rollback is at work there",
                  "wait for it to end, then run the same command again"};
    }
  }

  void announce(const std::string& doing) try {
    messages_.send({{"doing", doing}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work goes on without the head.
  }

  Undone undo(OnEdited on_edited) {
    lock();
    return roll_back(tree_, machine(), on_edited);
  }

  void receive_wishes(const Json& request) {
    supplies_.clock_skew = skew_from(request.at("time_ms"));
    request.at("wishes").get_to(supplies_.wishes);
    std::string manifest;
    messages_.receive_bytes(request.at("manifest_bytes"),
                            [&](std::string_view bytes) { manifest += bytes; });
    if (!manifest.empty()) {
      content_.emplace(tree_, supplies_.wishes.store_dir, std::move(manifest));
    } else if (request.at("use_installed")) {
      content_ = Content::installed(tree_);
    }
    supplies_.content = content_ ? &*content_ : nullptr;
  }

  Facts gather_facts() const {
    Facts facts{.tree = tree_};
    if (live_) {
      gather_live_facts(facts);
      facts.clock_skew_s = std::chrono::round<std::chrono::seconds>(supplies_.clock_skew).count();
    }
    if (!content_) return facts;
    check_target(facts, content_->manifest().target);
    facts.offer = content_->offer();
    if (const Strings& wished = supplies_.wishes.install_apt; live_ && !wished.empty()) {
      facts.debs_to_install = BundledDebs{*content_}.simulate(wished);
    }
    return facts;
  }

  // "purpose" is "setup", "dry-run" or "status". Only the first may lead to a change.
  Assessment assess(const Json& request) {
    receive_wishes(request);
    const Wishes& wishes = supplies_.wishes;
    const std::string purpose = request.at("purpose");
    Assessment found{.unfinished = Journal{tree_}.pending().has_value()};
    if (purpose == "setup") {
      lock();
      if (Journal{tree_}.pending()) {
        announce("undoing a setup that was cut short");
        found.notes = undo(OnEdited::Keep).notes;
        found.notes.emplace_back("an earlier run was cut short; its changes were undone first");
      }
      found.unfinished = false;
    }

    const Facts facts = gather_facts();
    Plan plan = make_plan(facts, wishes);
    if (purpose != "status") {
      if (live_) check_servers(wishes);
      if (live_ && content_) check_mirror_port(facts, wishes);
      if (content_) check_disk_space(facts, wishes, *content_, plan.changes);
    }
    found.changes = changes_ = std::move(plan.changes);
    found.notes.insert(found.notes.end(), plan.notes.begin(), plan.notes.end());
    if (content_) found.missing_blobs = content_->missing_blobs();
    found.installed_generation = installed_generation();
    return found;
  }

  std::string installed_generation() const {
    return installed_mirror_config(tree_).value_or(MirrorConfig{}).generation;
  }

  // The blobs' bytes follow the request, in its order.
  Json stage(const std::vector<Blob>& blobs) {
    lock();
    if (content_ || (live_ && !changes_.empty())) install_agent(tree_);
    if (!content_) return Json::object();
    Store& store = content_->store();
    store.remove_partial_files();
    for (const auto& blob : blobs) {
      store.add_stream(
          [&](const ByteSink& sink) { messages_.receive_bytes(blob.size_bytes, sink); },
          blob.digest);
    }
    content_->store_manifest();
    return Json::object();
  }

  Json apply() {
    lock();
    const std::string old_generation = installed_generation();
    apply_changes(changes_, tree_, machine(), [&](const Change& change) {
      if (std::holds_alternative<ActionChange>(change.what)) announce(summary_of(change));
    });
    // What the old bundle lacked says nothing of the new one.
    if (installed_generation() != old_generation && tree_.exists(kMissLogPath)) {
      fs::resize_file(tree_.locate(kMissLogPath), 0);
    }
    return installed_generation();
  }

  Messages& messages_;
  Tree tree_;
  bool live_;
  std::optional<Fd> lock_;
  std::optional<Content> content_;
  Supplies supplies_;
  LiveMachine live_machine_{supplies_};
  MountedMachine mounted_machine_;
  std::vector<Change> changes_;
};

}  // namespace

void run_session(Stream& stream, const std::optional<fs::path>& root) {
  Messages messages{stream};
  Session session{messages, root};
  try {
    while (const auto line = messages.receive_line()) {
      messages.send({{"result", session.answer(Json::parse(*line))}});
    }
  } catch (const std::exception& failure) {
    // The session ends here, as raw bytes of the failed request may still be on their way.
    messages.send({{"error", as_error(failure)}});
  }
}

}  // namespace airgap
