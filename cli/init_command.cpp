#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/address.hpp"
#include "core/files.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

constexpr const char* kTemplate =
    R"(# Every key is optional, and a setting that is left out is left alone.
version: 1

# What the blades run. This is what this machine runs.
target: {{os: {os}, arch: {arch}}}

# What the blades can install with no internet.
bundle:
  conda: [python=3.10]
  pip: ["ray[default]"]
  apt: [rsync]
  # skypilot: latest       # with a pod image; then run 'sky-airgap sky setup'
  # tasks: [serve.yaml]    # all that these SkyPilot tasks fetch
  # models: ["hf:HuggingFaceTB/SmolLM2-135M-Instruct"]

# What is installed on each blade right away.
install:
  runtime: true    # the conda and pip lists, in /opt/sky-airgap/runtime

# The head's address on the private LAN. This machine has: {addresses}
# head: {head}
# ssh: {{user: ubuntu, key: ~/.ssh/id_ed25519}}
nodes:
  # - {example_node}

settings:
  nofile: 1048576
  # These name servers of yours. None is needed.
  # proxy: http://{head}:3128
  # dns: [{head}]
  # ntp: [{head}]
)";

}  // namespace

int init_command(const CommonOptions& common) {
  if (fs::exists(fs::symlink_status(common.config_file))) {
    throw Error{Code::Usage, fmt::format("'{}' exists already", common.config_file),
                "edit it, or name a new file with -f"};
  }
  Strings addresses = interface_addresses();
  std::erase_if(addresses, [](const std::string& address) { return contains(address, ":"); });
  const std::string head = addresses.empty() ? "172.30.10.1" : without_prefix(addresses.back());
  write_atomically(
      common.config_file,
      fmt::format(fmt::runtime(kTemplate), fmt::arg("os", this_os()), fmt::arg("arch", this_arch()),
                  fmt::arg("addresses", addresses.empty() ? "none" : join(addresses, ", ")),
                  fmt::arg("head", head),
                  fmt::arg("example_node", head.substr(0, head.rfind('.')) + ".[11-14]")));
  if (common.json) {
    print_json({{"file", common.config_file}});
  } else {
    print_line(fmt::format("Wrote {}.\nNext: fill in head and nodes, then run 'sky-airgap bundle'.",
                           common.config_file));
  }
  return 0;
}

}  // namespace airgap
