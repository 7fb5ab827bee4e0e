#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "skypilot/config/draft.hpp"

namespace airgap {
namespace {

struct ControllerSize {
  double cpus = 0, memory_gib = 0;
};

struct ControllerKind {
  const char* section;
  double most_memory_gib, memory_share;
};

// Newer releases keep 2 GiB of the serve controller's memory free and count 2.1 GiB for a service,
// so 9 GiB allows three. One jobs process runs 200 jobs at any size; a second would need 19 GiB.
constexpr ControllerKind kServeController{"serve", 9, 0.4};
constexpr ControllerKind kJobsController{"jobs", 8, 0.25};
constexpr ControllerSize kModestController{1, 4};

ControllerSize size_that_fits(const ControllerKind& kind,
                              const std::vector<KubernetesNode>& nodes) {
  if (nodes.empty()) return kModestController;
  const KubernetesNode& largest =
      *std::ranges::max_element(nodes, {}, [](const KubernetesNode& node) {
        return std::tuple{node.takes_pods, node.cpus, node.memory_gib};
      });
  // A quarter of the CPUs, in halves.
  return {
      std::clamp(std::floor(largest.cpus / 2) / 2, 0.5, 4.0),
      std::clamp(std::floor(largest.memory_gib * kind.memory_share), 1.0, kind.most_memory_gib)};
}

// SkyPilot takes "4", "4+", "16GB" and, for memory, "8x": so much for each CPU.
double least_amount(const std::string& text, double cpus) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string unit = lower(trim(end, " +"));
  if (unit == "x") return number * cpus;
  if (unit.starts_with('k')) return number / 1024 / 1024;
  if (unit.starts_with('m')) return number / 1024;
  return unit.starts_with('t') ? number * 1024 : number;
}

// `resources`, or its one alternative, whose keys win.
class ControllerResources {
 public:
  explicit ControllerResources(SkyPlace resources) : base_(std::move(resources)) {}

  // Empty unless SkyPilot is given more than one choice.
  std::optional<SkyPlace> several_choices() const {
    for (const char* list : {"any_of", "ordered"}) {
      if (base_[list].items().size() > 1) return base_[list];
    }
    return {};
  }

  SkyPlace operator[](const std::string& key) const {
    for (const char* list : {"any_of", "ordered"}) {
      for (const auto& choice : base_[list].items()) {
        if (choice[key]) return choice[key];
      }
    }
    return base_[key];
  }

 private:
  SkyPlace base_;
};

// Returns whether the controller then runs on Kubernetes.
bool pin_controller(const ControllerKind& kind, const ControllerResources& resources,
                    SkyConfigDraft& draft) {
  if (const auto choices = resources.several_choices()) {
    draft.fail(*choices, SkyTopic::Controllers,
               fmt::format("the {} controller has several choices of resources, and SkyPilot takes "
                           "exactly one",
                           kind.section),
               fmt::format("drop {}, then run this again", choices->lines()));
    return false;
  }
  const SkyPlace where = resources["infra"] ? resources["infra"] : resources["cloud"];
  if (!where) {
    draft.set(where, SkyTopic::Controllers, YamlTree::text("kubernetes"));
    return true;
  }
  const std::string text = lower(where.text());
  if (has({"kubernetes", "k8s"}, text.substr(0, text.find('/')))) return true;
  draft.fail(where, SkyTopic::Controllers,
             fmt::format("the {} controller is sent to '{}', not to the blades", kind.section,
                         where.text()),
             fmt::format("write {}: kubernetes, then run this again", where.value->key()));
  return false;
}

// Returns whether it wrote a size.
bool size_controller(const ControllerKind& kind, const ControllerResources& resources,
                     const std::vector<KubernetesNode>& nodes, SkyConfigDraft& draft) {
  if (resources["instance_type"]) return false;
  const ControllerSize fitting = size_that_fits(kind, nodes);
  const SkyPlace cpus = resources["cpus"];
  const SkyPlace memory = resources["memory"];
  ControllerSize size = fitting;
  if (cpus) {
    size.cpus = least_amount(cpus.text(), 1);
  } else {
    draft.set(cpus, SkyTopic::Controllers, YamlTree::plain(fmt::format("{:g}", size.cpus)));
  }
  if (memory) {
    size.memory_gib = least_amount(memory.text(), size.cpus);
  } else {
    draft.set(memory, SkyTopic::Controllers, YamlTree::plain(fmt::format("{:g}", size.memory_gib)));
  }

  const auto held = [&](double memory_gib) {
    return std::ranges::any_of(nodes, [&](const KubernetesNode& node) {
      return node.cpus >= size.cpus && node.memory_gib >= memory_gib;
    });
  };
  if ((cpus || memory) && !nodes.empty() && !held(size.memory_gib)) {
    draft.fail(!memory || (cpus && !held(0)) ? cpus : memory, SkyTopic::Controllers,
               fmt::format("the {} controller asks for {:g} CPUs and {:g} GiB, which no node has",
                           kind.section, size.cpus, size.memory_gib),
               fmt::format("write cpus: {:g} and memory: {:g}", fitting.cpus, fitting.memory_gib));
  }
  return !cpus || !memory;
}

}  // namespace

void draft_sky_controllers(const SkyPlace& root, const SkyConfigWishes& wishes,
                           SkyConfigDraft& draft) {
  bool sized = false;
  for (const auto& kind : {kServeController, kJobsController}) {
    const ControllerResources resources{root[kind.section]["controller"]["resources"]};
    if (pin_controller(kind, resources, draft))
      sized = size_controller(kind, resources, wishes.nodes, draft) || sized;
  }
  if (sized && wishes.nodes.empty()) {
    draft.review.notes.push_back(fmt::format(
        "kubectl named no nodes, so the controllers get a modest size: {:g} CPU and {:g} GiB, in "
        "which newer SkyPilot runs one service. To fit them to the nodes, drop their cpus and "
        "memory, and run this again once the cluster is up",
        kModestController.cpus, kModestController.memory_gib));
  }
}

}  // namespace airgap
