// Files as people save them give the clean file's result; what is ambiguous is refused by its
// cause.
#include "bundler/conda/list.hpp"
#include "core/json.hpp"
#include "tests/bundler/fixtures.hpp"
#include "tests/cli/site.hpp"
#include "tests/faults/tally.hpp"

namespace airgap::test {
namespace {

// Of text that is ASCII.
std::string as_utf16(const std::string& text, bool big_endian) {
  std::string wide = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : text) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

std::map<std::string, std::string> ways_to_save(const std::string& text) {
  const std::string crlf = replace_all(text, "\n", "\r\n");
  return {{"CRLF", crlf},
          {"a byte-order mark", "\xEF\xBB\xBF" + text},
          {"Notepad", "\xEF\xBB\xBF" + crlf},
          {"PowerShell", as_utf16(crlf, false)},
          {"UTF-16, big-endian", as_utf16(text, true)},
          {"a comment in Latin-1", "# caf\xE9 cr\xE8me\n" + text},
          {"a comment in Shift JIS", text + "# \x93\xFA\x96\x7B\x8C\xEA\n"},
          {"a comment in UTF-8", "# \xE6\x97\xA5\xE6\x9C\xAC\n" + text},
          {"no final newline", text.substr(0, text.size() - 1)},
          {"blank lines", "\n\n" + text + "\n  \n"},
          {"spaces at line ends", replace_all(text, "\n", "  \n")}};
}

// `result` must not tell apart the ways to save `clean`, nor the `rewordings` of parts of it.
void require_alike(const fs::path& file, const std::string& clean,
                   const std::vector<std::pair<std::string, std::string>>& rewordings,
                   const std::function<std::string()>& result) {
  write_file(file, clean);
  const std::string expected = result();
  auto variants = ways_to_save(clean);
  for (const auto& [usual, other] : rewordings) {
    REQUIRE_THAT(clean, ContainsSubstring(usual));
    variants[other] = replace_all(clean, usual, other);
  }
  for (const auto& [how, bytes] : variants) {
    CAPTURE(file, how);
    write_file(file, bytes);
    CHECK(result() == expected);
  }
  tally(variants.size(), "bad inputs");
}

struct InputSite : Site {
  std::string output(const Strings& arguments) const {
    const Outcome outcome = sky(arguments);
    INFO(outcome.err);
    REQUIRE(outcome.ok());
    return outcome.out;
  }
};

struct ListProject : Project {
  ListProject() {
    index.add({"my_pkg", "1.0", {"other"}});
    index.add({"my_pkg", "2.0"});
    index.add({"other", "1.10"});
    set("PIP_INDEX_URL", index.url("/simple/"));
    request.target.python = "3.10";
  }
  std::string wheels() {
    fs::remove(options.lock_file);
    const std::string all = join(versions(bundle(), "pip"), ", ");
    REQUIRE_THAT(all, ContainsSubstring("pkg 1.0") && ContainsSubstring("other 1.10"));
    return all;
  }
  PythonIndex index;
};

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string aliases_that_explode() {
  std::string text = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 30; ++level)
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  return text;
}

}  // namespace

TEST_CASE_METHOD(InputSite, "input: airgap.yaml") {
  const fs::path file = dir / "mes d\xC3\xA9p\xC3\xB4ts/air gap.yaml";
  write_file(file.parent_path() / "caf\xC3\xA9 au lait.txt", "words");
  require_alike(
      file,
      "version: 1\ncache_dir: cache\ntarget:\n  python: \"3.10\"\nbundle:\n  files: [\"caf\\u00e9 "
      "au lait.txt\"]\n"
      "settings:\n  nofile: 65536\n  dns: [192.0.2.1]\n  ntp: [192.0.2.1]\n  fuse: true\n",
      {{"\"3.10\"", "3.10"},
       {"65536", "\"65536\""},
       {"version: 1", "---\nversion: '1'"},
       {"[192.0.2.1]", "192.0.2.1"},
       {"dns: [192.0.2.1]\n  ntp: [192.0.2.1]", "dns: &head [192.0.2.1]\n  ntp: *head"},
       {"nofile: 65536", "<<: {nofile: 65536}"},
       {"bundle:\n", "ssh:\nnodes:\ninstall: {}\nbundle:\n  pip:\n  apt: []\n"},
       {"\"caf\\u00e9 au lait.txt\"", "caf\xC3\xA9 au lait.txt"},
       {"true", "Yes"}},
      [&] {
        const Json bundle = Json::parse(output({"bundle", "--json", "-f", file}));
        REQUIRE(bundle["target"]["python"] == "3.10");
        return bundle["id"].dump() +
               output({"node", "setup", "--dry-run", "--json", "-f", file, "--root", root});
      });
}

TEST_CASE_METHOD(ListProject, "input: a requirements file") {
  request.pip = entries({"-r \"d\xC3\xA9j\xC3\xA0 vu.txt\""});
  require_alike(file("d\xC3\xA9j\xC3\xA0 vu.txt"), "my-pkg==1.0\nother\n",
                {{"my-pkg", "My_PKG"},
                 {"my-pkg==", "my.pkg == "},
                 {"==1.0", " \\\n  ==1.0  # why"},
                 {"other", "OTHER\nother"}},
                [&] { return wheels(); });
}

TEST_CASE_METHOD(ListProject, "input: an environment file") {
  require_alike(
      file("environment.yml"),
      "name: x\nchannels: [main]\ndependencies:\n  - python=3.10\n  - pip:\n      - six\n",
      {{"[main]", "main"},
       {"name: x", "name: &name x\nvariables:"},
       {"python=3.10", "'python=3.10'"}},
      [&] {
        Paths paths{request.base_dir};
        const CondaList list = read_conda_list(entries({"environment.yml"}), paths);
        REQUIRE(list.specs.at(0).text == "python=3.10");
        REQUIRE(list.pip.at(0).entries.at(0).text == "six");
        return join(list.channels, " ") + join(list.asked, " ");
      });
}

TEST_CASE_METHOD(InputSite, "input: a task file") {
  const fs::path file = dir /
                        "t\xC3\xA2"
                        "che 1.yaml";
  require_alike(
      file,
      "envs:\n  PY: \"3.10\"\nsetup: |\n  conda create -y -n x python=$PY\n  conda activate x\n"
      "  pip install torch\n  sudo apt-get install -y jq\nrun: echo done\n",
      {{"\"3.10\"", "3.10"},
       {"run:", "resources:\nfile_mounts: {}\nrun:"},
       {"\"3.10\"", "&python '3.10'"}},
      [&] {
        const Json found = Json::parse(output({"task", "scan", "--json", file}));
        const std::string lists =
            Json{found["pip"], found["conda"], found["apt"], found["unknown"]}.dump();
        REQUIRE_THAT(lists, ContainsSubstring("python=3.10") && ContainsSubstring("torch"));
        return lists;
      });
}

TEST_CASE_METHOD(
    InputSite, "input: what is ambiguous, unsafe or past a limit is refused, and changes nothing") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"head: 10.0.0.1\nhead: 10.0.0.2", "already set on line 1"},
      {"settings: {dns: [10.0.0.1], \"dns\": []}", "already set"},
      {"settings: {nofile: 0x10000}", "digits only"},
      {"settings: {nofile: 1e6}", "digits only"},
      {"settings: {nofile: 99999999999999999999999}", "whole number"},
      {"Settings: {nofile: 4096}", "did you mean 'settings'"},
      {"settings:\n\tnofile: 4096", "tabs"},
      {"settings: {proxy: \"http://a:b$c@h:1\"}", "percent-encode"},
      {"settings: {proxy: \"http://a:b'c@h:1\"}", "percent-encode"},
      {"settings: {proxy: 'http://a:b\"c@h:1'}", "percent-encode"},
      {"settings: {proxy: \"http://h:1\\nEvil=1\"}", "line break"},
      {"settings: {no_proxy: [\"$(id)\"]}", "no_proxy has"},
      {"settings: {no_proxy: [\"a%nb\"]}", "no_proxy has"},
      {"settings: {ntp: [\"a;b\"]}", "ntp has"},
      {"settings: {dns: [caf\xE9]}", "UTF-8"},
      {"nodes: [\"b1'\"]", "neither a host name nor an address"},
      {"nodes: [\"-oProxyCommand=x\"]", "neither a host name nor an address"},
      {"store_dir: /data/$HOME", "absolute path"},
      {"nodes: [\"b[1-99999999999]\"]", "more than 4096"},
      {"nodes: [\"b[1-100][1-100]\"]", "more than 4096"},
      {"nodes: " + repeated("[", 100000), "airgap.yaml:1"},
      {"nodes: " + repeated("[", 40) + repeated("]", 40), "nested too deeply"},
      {"nodes: [" + repeated("a,", 1000000) + "]", "more than 200000"},
      {repeated("# padding\n", 500000), "larger than 4 MiB"},
      {aliases_that_explode(), "too large"},
      {", a", "cannot start a value"},
      {std::string{"\x7F"
                   "ELF\x02\x01\x01\0\0\0",
                   10},
       "airgap.yaml"},
      {"trust: [absent.pub]", "no such file"},
      {"trust: [airgap.yaml]", "not a minisign public key"},
      {"version: 2", "upgrade"}};
  const auto original = snapshot_of(root);
  for (const auto& [text, cause] : cases) {
    CAPTURE(text.substr(0, 60));
    write_file(dir / "airgap.yaml", text);
    // Past a limit, the refusal must come in bounded memory.
    const Outcome outcome =
        run({.argv = {"prlimit", "--data=300000000", built_program("sky-airgap"), "node", "setup",
                      "--root", root},
             .directory = dir.path()});
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(cause) && ContainsSubstring("\nfix: "));
  }
  CHECK(snapshot_of(root) == original);
  tally(cases.size(), "bad inputs");
}

}  // namespace airgap::test
