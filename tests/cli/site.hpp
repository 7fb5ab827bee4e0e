#pragma once

#include "core/process.hpp"
#include "tests/support/snapshot.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

// The real programs, on a mounted system.
struct Site {
  Site() {
    make_system(root);
    write_file(dir / "data/vocab.txt", "words\n");
    configure("");
  }
  void configure(const std::string& more) const {
    write_file(
        dir / "airgap.yaml",
        "cache_dir: cache\nsettings:\n  nofile: 65536\n  proxy: http://me:secret@127.0.0.1:9\n" +
            more);
  }
  Command command(Strings arguments) const {
    arguments.insert(arguments.begin(), built_program("sky-airgap"));
    return {.argv = std::move(arguments), .directory = dir.path()};
  }
  Outcome sky(Strings arguments) const { return run(command(std::move(arguments))); }
  Outcome node(Strings arguments) const {
    arguments.insert(arguments.begin(), "node");
    arguments.insert(arguments.end(), {"--root", root});
    return sky(std::move(arguments));
  }
  void bundle() const {
    configure("bundle: {files: [data/vocab.txt]}\n");
    const Outcome outcome = sky({"bundle"});
    INFO(outcome.err);
    REQUIRE(outcome.ok());
  }

  TempDir dir;
  fs::path root = dir / "mounted system";
};

}  // namespace airgap::test
