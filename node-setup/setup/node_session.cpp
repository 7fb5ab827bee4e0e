#include "node-setup/setup/node_session.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

Error error_of(const Findings& faults) {
  Strings causes;
  Strings remedies;
  for (const Finding& fault : faults) {
    causes.push_back(fault.cause);
    add_once(remedies, fault.remedy);
  }
  return {faults.front().fault == "low-limit" ? Code::LimitNotGranted : Code::NotInEffect,
          join(causes, "\n"), join(remedies, "\n")};
}

// Whether the bundle has the image that a pod names.
bool is_bundled(const std::string& name, const std::vector<Image>& images) {
  const auto parsed = ImageName::parse(name);
  return std::ranges::any_of(images, [&](const Image& image) {
    return (parsed ? parsed->text() : name) == image.reference() ||
           name.ends_with("@" + image.digest);
  });
}

}  // namespace

NodeSession::NodeSession(const Node* node, const Fleet& fleet, Progress& progress)
    : report{.host = node != nullptr ? node->label() : fleet.root.value_or("").string()},
      node_(node),
      fleet_(fleet),
      progress_(progress) {}

std::int64_t time_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
}

FoundNode NodeSession::as_found() const {
  if (peer_address_.empty()) return {node_ != nullptr ? node_->host : ""};
  return {node_->host, peer_address_, greeting_};
}

bool NodeSession::is_this_machine() const {
  static const std::string identity = this_machine_identity();
  static const Strings addresses = interface_addresses();
  return greeting_.identity == identity || std::ranges::any_of(addresses, [&](const auto& own) {
           return without_prefix(own) == peer_address_;
         });
}

AgentLink& NodeSession::link() {
  if (!link_)
    throw Error{Code::AgentFailed, "the agent on " + report.host + " has ended",
                "run the same command again"};
  return *link_;
}

void NodeSession::advance(std::uint64_t more_bytes) { progress_.advance(report.host, more_bytes); }

void NodeSession::rest() { progress_.finish(report.host); }

void NodeSession::step(std::string_view doing, std::uint64_t total_bytes) {
  progress_.step(report.host, doing, total_bytes);
}

void NodeSession::connect(AgentSpread& spread) {
  if (node_ != nullptr) step("connecting");
  RunningAgent agent = fleet_.connector->start_agent(node_ != nullptr ? *node_ : Node{}, spread);
  link_ = std::move(agent.link);
  link_->on_step = [this](std::string_view doing) { step(doing); };
  greet();
  login_ = agent.login;
  report.login_limit = login_.limit;
  peer_address_ = agent.peer_address;
}

void NodeSession::greet() {
  greeting_ = ask(Greet{});
  report.hostname = greeting_.hostname;
}

void NodeSession::take(const Assignment& assignment) {
  wishes_ = assignment.wishes;
  const Placement placement = place(as_found(), wishes_.head, this_machine_identity());
  report.is_head = wishes_.is_head = placement.is_head;
  wishes_.address = placement.address;
  wishes_.login_home = login_.variables["HOME"];
  if (node_ != nullptr && node_->implied) {
    wishes_.install_apt.clear();
    wishes_.install_python_runtime = false;
  }
}

void NodeSession::assess(const Assignment& assignment, Purpose purpose) {
  step("checking");
  take(assignment);
  const auto& shipment = assignment.shipment;
  const bool lacks_manifest = shipment && !ask(FindManifest{wishes_.store_dir, shipment->id});
  const std::string_view packed =
      lacks_manifest ? std::string_view{shipment->manifest.packed()} : "";
  Assess request{purpose, wishes_, time_ms(), assignment.use_installed};
  if (shipment) {
    request.trust = fleet_.trust;
    request.signature = fleet_.trust.empty() ? "" : shipment->signature;
    request.manifest_bytes = assignment.bundle->manifest_text().size();
    request.packed_bytes = packed.size();
  }
  Assessment found = link().ask(request, packed);
  risk_ = found.risk;
  has_other_store_ = found.has_other_store;
  report.changes = std::move(found.changes);
  report.notes = std::move(found.notes);
  report.generation = found.installed_generation;
  report.unfinished = found.unfinished;
  report.lacks_bundle = found.lacks_bundle;
  replaced_by_run_ = found.replaced_by_run;
  if (shipment && replaced_by_run_ != 0) {
    report.notes.push_back(fmt::format(
        "{} back from the bundle {:.12} to an older one, {} of {}",
        purpose == Purpose::Setup ? "it goes" : "setup would take it", found.installed_generation,
        shipment->id.short_hex(), assignment.bundle->path().string()));
  }
  missing_blobs_ = std::move(found.missing_blobs);
  report.blob_count = missing_blobs_.size();
  report.blob_bytes = found.missing_bytes;
  if (node_ != nullptr && assignment.bundle != nullptr && wishes_.address.empty()) {
    report.notes.emplace_back(
        "its mirror listens on loopback only; 'head' in airgap.yaml tells "
        "which network is the private one");
  }
}

void NodeSession::prepare(std::uint64_t run) {
  if (missing_blobs_.empty()) return;
  ask(PrepareSetup{run, could_lock_out()});
}

void NodeSession::stage() { ask(StageBundle{}); }

void NodeSession::apply(std::uint64_t run) {
  if (report.changes.empty()) return;
  step("applying " + count_of(report.changes.size(), "change"));
  report.generation = ask(Apply{run, could_lock_out()});
  report.changes_made = true;
}

// The session that made the changes is still open, and may be the last way in.
void NodeSession::confirm_login() {
  if (!report.changes_made || !could_lock_out()) return;
  step("checking a fresh login");
  try {
    login_ = fleet_.connector->log_in_again(*node_, risk_);
    report.login_limit = login_.limit;
  } catch (Error& error) {
    if (error.code == Code::Interrupted) throw;
    roll_back({.keep_edited = true, .without_bundle = true});
    report.changes_made = false;
    error.context.emplace_back("logging in after the changes, which were therefore rolled back");
    throw;
  }
  ask(ConfirmSetup{});
}

void NodeSession::prove() {
  // Settings cannot be proved while their changes are still to be made.
  if (!report.changes.empty() && !report.changes_made) return;
  step("proving its settings");
  const Proofs proofs = ask(Prove{login_});
  report.service_limit = proofs.service_limit;
  for (const auto& note : proofs.notes) add_once(report.notes, note);
  std::ranges::copy_if(proofs.findings, std::back_inserter(report.faults),
                       [](const Finding& finding) { return finding.failed(); });
  if (!report.faults.empty()) throw error_of(report.faults);
}

void NodeSession::drop_old_content() {
  if (!report.changes_made && !has_other_store_) return;
  const Dropped dropped = ask(DropOldContent{});
  report.dropped_bytes = dropped.size_bytes;
  if (!dropped.fault.empty())
    report.notes.push_back("old content was not dropped: " + dropped.fault);
}

void NodeSession::remove_damaged_blobs() {
  step("hashing its store");
  report.damaged = ask(RemoveDamagedBlobs{});
}

void NodeSession::count_pods(const Assignment& assignment) {
  if (node_ == nullptr || (!greeting_.cluster.member && !wishes_.builds_cluster)) return;
  const PodCensus census = ask(CountPods{});
  for (const auto& pod : census.pods) {
    if (wishes_.nofile && pod.limit.hard != *wishes_.nofile)
      report.pods_with_old_limits.push_back(pod.name);
  }
  if (greeting_.cluster.built_by_us) return;
  std::set<std::string> images{census.system_images.begin(), census.system_images.end()};
  for (const auto& name : greeting_.cluster.system_images) {
    const auto parsed = ImageName::parse(name);
    images.insert(parsed ? parsed->text() : name);
  }
  for (const auto& name : images) {
    if (assignment.bundle == nullptr || !is_bundled(name, assignment.bundle->manifest().images))
      report.unbundled_system_images.push_back(name);
  }
}

void NodeSession::read_misses() {
  LoggedMisses logged = ask(ReadMisses{});
  report.misses = std::move(logged.misses);
  report.lost_misses = logged.is_full;
}

void NodeSession::roll_back(const RollBack& request) {
  step("rolling back");
  report_undone(ask(request));
}

void NodeSession::remove_all(const RemoveAll& request) {
  if (greeting_.cluster.built_by_us) {
    throw Error{Code::Busy,
                "nothing was removed, as it is a node of the cluster that 'cluster up' built",
                "take it out first with 'sky-airgap cluster reset'"};
  }
  step("removing");
  report_undone(ask(request));
}

void NodeSession::report_undone(Undone undone) {
  report.changes = std::move(undone.changes);
  report.changes_made = undone.found_setup;
  report.packages_left = std::move(undone.packages_left);
  report.notes = std::move(undone.notes);
  if (node_ != nullptr && !undone.failures.empty()) {
    throw Error{Code::ServiceFailed,
                "its files are restored, but:\n  " + join(undone.failures, "\n  "),
                "do those steps there by hand; another rollback would undo the setup before"};
  }
}

void NodeSession::leave() {
  link_.reset();
  rest();
}

}  // namespace airgap
