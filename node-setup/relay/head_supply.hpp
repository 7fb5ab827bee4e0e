#pragma once

#include <mutex>

#include "node-setup/setup/fleet_session.hpp"
#include "wheelhouse/relay/receipt.hpp"

namespace airgap {

// The head as a source of the whole cargo. It fetches the blobs that a delta omits, over SSH, from
// a node that has them. Any thread may call.
class HeadSupply {
 public:
  // For nodes that have been assessed. Throws when a node needs what neither the bundle nor any
  // node has.
  HeadSupply(FleetSession& sessions, const Assignment& assignment);

  const Cargo& cargo() const { return cargo_; }
  void read(CargoPlace from, std::uint64_t size_bytes, const ByteSink& sink);

  // A node found this blob wrong. Returns whether the supply was at fault and has corrected that.
  bool distrust(std::size_t index);
  // Throws once the bundle is known to be damaged, as no node could then finish.
  void require_sound() const;

 private:
  struct Lender {
    const Node* node;
    std::set<std::size_t> holds;
    std::unique_ptr<NodeSession> session;  // A second session; the first is busy receiving.
  };
  void ask_idle_nodes(const std::vector<const Node*>& nodes, std::set<std::size_t>& lost);
  Lender& lender_of(std::size_t index);
  std::string names_of(const std::set<std::size_t>& indexes) const;

  FleetSession& sessions_;
  const BundleFile& bundle_;
  std::string store_dir_;
  Cargo cargo_;

  std::mutex lending_;
  std::vector<Lender> lenders_;
  mutable std::mutex damage_mutex_;
  std::optional<Error> damage_;
};

}  // namespace airgap
