#include "settings/clients/mirror_service.hpp"
#include "settings/paths.hpp"
#include "tests/settings/pod_host.hpp"

namespace airgap::test {
namespace {

struct HttpsHost : PodHost {
  HttpsHost() { wishes.address = "10.0.0.11"; }
  void offer(const std::optional<Strings>& origins) {
    Offer next = facts.offer.value_or(Offer{});
    next.origins = origins;
    next.generation += "x";
    next.conda_pythons = {"3.12"};
    facts.offer = next;
  }
  Strings authorities() const {
    Strings all;
    for (const auto& path : paths_matching(facts.tree, authority_path("*")))
      all.push_back(facts.tree.text(path));
    return all;
  }
};

}  // namespace

TEST_CASE_METHOD(HttpsHost,
                 "mirror_https: new hosts get a new authority, and the earlier ones stay") {
  converge();
  const auto without = snapshot();
  offer(Strings{"https://a.example", "https://a.example:8443"});
  converge();
  const Strings first = authorities();
  REQUIRE(first.size() == 1);
  CHECK(fs::status(facts.tree.locate(kTlsDir)).permissions() == fs::perms::owner_all);
  CHECK_THAT(text("/etc/sky-airgap/pod/bin/python3.12"), ContainsSubstring("conda create"));
  for (const auto& file : paths_matching(facts.tree, "/var/lib/sky-airgap/journal/*"))
    CHECK_THAT(facts.tree.text(file), !ContainsSubstring("PRIVATE KEY"));

  offer(Strings{"https://a.example", "https://b.example"});
  converge();
  CHECK((authorities().size() == 2 && has(authorities(), first[0])));
  CHECK(has(machine.performed, std::string{"start the mirror "} + kInPlace));
  undo();
  CHECK(authorities() == first);
  undo();
  CHECK(snapshot() == without);
}

TEST_CASE_METHOD(HttpsHost,
                 "mirror_https: a lost key is replaced, and turning it off removes all keys") {
  offer(Strings{"https://a.example"});
  converge();
  const Strings first = authorities();
  fs::remove(facts.tree.locate(paths_matching(facts.tree, identity_path("*")).at(0)));
  converge();
  CHECK((authorities().size() == 1 && authorities() != first));
  CHECK(has(machine.performed, "start the mirror"));

  offer({});
  converge();
  CHECK(authorities().empty());
  CHECK(paths_matching(facts.tree, identity_path("*")).empty());
  CHECK(text("/etc/sky-airgap/pod/https.sh").empty());
  CHECK(text("/etc/sky-airgap/pod/bin/python3.12").empty());
  undo();
  CHECK(authorities().size() == 1);
}

TEST_CASE_METHOD(HttpsHost, "mirror_https: a plain origin needs its port on the node") {
  offer(Strings{"http://a.example", "http://b.example:8080"});
  facts.answers = [](const Endpoint& endpoint) { return endpoint.port == 8080; };
  CHECK_THAT(error_from([&] { plan(); }).cause,
             ContainsSubstring("http://b.example:8080") && ContainsSubstring("10.0.0.11:8080"));
  wishes.is_head = wishes.builds_cluster = true;
  wishes.no_proxy = {"b.example"};
  converge();
  CHECK_THAT(notes(),
             ContainsSubstring("10.0.0.11:8080") && ContainsSubstring("no_proxy covers it"));
  CHECK(MirrorConfig::parse(text(kMirrorConfigPath)).plain_ports() ==
        std::vector<std::uint16_t>{80});
  CHECK_THAT(text("/etc/sky-airgap/pod/https.conf"), ContainsSubstring("plain_hosts='a.example'"));
}

}  // namespace airgap::test
