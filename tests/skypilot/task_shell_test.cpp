#include <chrono>
#include <random>

#include "tests/skypilot/task_fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(TaskFolder, "task shell: commands are found wherever bash would run them") {
  for (const char* script : {
           "pip install a b # pip install c",
           "p'i'p \"install\" \\a \\\n  b",
           "true; pip install a && echo || pip install b &",
           "(pip install a) | tee log; { pip install b; } >log 2>&1",
           "if ! pip install a; then :; elif x; then :; else pip install b; fi",
           "for p in a b; do pip install $p; done",
           "for p in {a,b}\ndo\n pip install \"${p}\"\ndone",
           "while read x; do pip install a; done <f; until x; do pip install b; done",
           "for ((i = 0; i < 3; i++)); do pip install a b; done; ((n > 1)) && echo $((n << 2))",
           "case $X in (x | y) pip install a ;; *) pip install b ;; esac",
           "get() { pip install \"$@\"; }; get a b",
           "function get { local p=$1; shift; pip install $p $1; }\nget a b",
           "unused() { pip install c; }; pip() { command pip \"$@\" b; }; pip install a",
           "X=$(pip install a); echo \"`pip install b`\"",
           "P=(a); P+=(b); pip install \"${P[@]}\"",
           "export P='a b'; pip install $P",
           "V=x/a.y; V=${V##*/}; pip install ${V%.y} ${UNSET:-b} ${UNSET:+c}",
           "sudo -E -u me X=1 env -i Y=2 nohup timeout -k 1 5 /usr/bin/pip3 install a b",
           "time exec python3 -u -m pip -q install -U --target x a b",
           "bash -euo pipefail -c 'pip install a'; sh -lc \"pip install \\\"b\\\"\"",
           "bash <<EOF\npip install a\nEOF\ncat <<-'X' | sudo sh\n\tpip install b\n\tX",
           "cat >notes <<EOF\npip install c\nit's $(pip install a)\nEOF\npip install b",
           "cat >s.sh <<'EOF'\npip install $1 b\nEOF\nbash s.sh a",
           "echo a >r.txt; echo b >>r.txt; pip install -qr r.txt",
           "echo 'pip install c'; eval \"pip install a\"; bash <<<'pip install b'",
           "[[ $X =~ ^(x|y)$ && 1 < 2 ]] && pip install a b",
           "eval \"$(conda shell.bash hook)\"; . ~/.bashrc; command -v pip; pip install a b",
           "$SUDO pip install a; $PYTHON -m pip install b",
       }) {
    INFO(script);
    CHECK(pip_of(script) == "a b");
  }
}

TEST_CASE_METHOD(TaskFolder, "task shell: a variable has the value that it would have in the pod") {
  CHECK(pip_of("P=a; (P=b); P=c true; P=d | cat; pip install $P") == "a");
  CHECK(pip_of("if [ \"$S\" = big ]; then P=a; else P=b; fi; pip install $P", "envs: {S: big}\n") ==
        "a");
  CHECK(pip_of("case $S in s*) P=a;; *) P=b;; esac; pip install $P", "envs: {S: big}\n") == "b");
  CHECK(pip_of("[ -z \"$P\" ] && P=b; pip install $P==$V", "envs: {P: a, V: 1.10}\n") == "a==1.10");

  const TaskNeeds unsure = scan_setup("if nvidia-smi; then P=a; else P=b; fi\npip install $P c");
  CHECK(environments_of(unsure) == Strings{"|||c"});
  REQUIRE(line_numbers(unsure.unknown) == std::vector{4});
  CHECK_THAT(unsure.unknown[0].why, ContainsSubstring("$P"));

  const TaskNeeds apart = scan_yaml("setup: P=a; conda activate x\nrun: pip install ${P:-b}").at(0);
  CHECK(environments_of(apart) == Strings{"|||b"});
}

TEST_CASE_METHOD(TaskFolder, "task shell: a line that is marked is passed over") {
  CHECK(pip_of("git clone https://git.example/x && \\\n  pip install c # sky-airgap: ignore\n"
               "pip install a") == "a");
  CHECK(scan_yaml("setup: npm install x  # sky-airgap: ignore\n").at(0).unknown.empty());
}

TEST_CASE_METHOD(TaskFolder, "task shell: what stands before a syntax error still counts") {
  const TaskNeeds needs = scan_setup("pip install a\necho 'open\npip install b");
  CHECK(environments_of(needs) == Strings{"|||a"});
  CHECK(line_numbers(needs.unknown) == std::vector{4});
}

TEST_CASE_METHOD(TaskFolder, "task shell: a local script is read, under its own name") {
  write_file(dir / "bin/prepare.sh",
             "#!/bin/bash\npip install $1\ngit clone https://git.example/x\n");
  const TaskNeeds needs = scan_setup("cd bin && ./prepare.sh a\nbash absent.sh");
  CHECK(environments_of(needs) == Strings{"|||a"});
  REQUIRE(line_numbers(needs.unknown) == std::vector{3, 4});
  CHECK(needs.unknown[0].origin.file == dir / "bin/prepare.sh");
  CHECK(needs.unknown[1].origin.file == dir / "task.yaml");
}

TEST_CASE_METHOD(TaskFolder, "task shell: scanning runs nothing and writes nothing") {
  const std::string touch = "touch " + (dir / "ran").string();
  write_file(dir / "s.sh", touch);
  const TaskNeeds needs =
      scan_setup(touch + "\npip install $(" + touch + ") `" + touch + "` a\nbash -c '" + touch +
                 "'\n. ./s.sh\necho x >" + (dir / "ran").string());
  CHECK(environments_of(needs) == Strings{"|||a"});
  CHECK_FALSE(fs::exists(dir / "ran"));
}

TEST_CASE_METHOD(TaskFolder, "task shell: a script that explodes is reported", "[slow]") {
  write_file(dir / "self.sh", "bash self.sh; bash self.sh; bash self.sh");
  write_file(dir / "self.txt", "-r self.txt\n");
  for (const std::string& script : Strings{
           "bash self.sh", "pip install -r self.txt", std::string(5000, '('),
           "echo " + join(Strings(5000, "${a:-"), ""), "echo " + join(Strings(40, "{a,b}"), ""),
           "A=x; for i in {1..200}; do A=$A$A; done",
           "for a in {1..200}; do for b in {1..200}; do for c in {1..200}; do :; done; done; done",
           "E='eval \"$E\"'; eval \"$E\""}) {
    INFO(script.substr(0, 60));
    CHECK_FALSE(scan_setup(script).unknown.empty());
  }
  CHECK(pip_of("f() { pip install a; f; f; }; f") == "a");
}

TEST_CASE_METHOD(TaskFolder, "task shell: any text is read to its end") {
  const Strings pieces = split(
      "pip install ~uv ~uvx ~conda ~create ~env ~run ~venv ~tool ~apt ~curl ~wget ~hf download ~"
      "ollama pull ~python ~bash ~eval ~source ~sudo ~xargs ~cd ~git clone ~vllm serve ~echo ~cat ~"
      "-c ~-m ~-r ~-e ~-p ~-f ~--model ~--include ~--python ~3.12 ~https://h.example/~a.whl ~"
      "$SKY_AIRGAP_MIRROR/files/~from_pretrained(~if ~then ~fi ~for ~in ~do ~done ~case ~esac ~[[ ~"
      "]] ~[ ~test ~f~A=~$A~${~$(~$((~<<~E~\n~\n~\n~; "
      "~;;~&&~|~&~(~)~{~}~[~]~'~\"~`~\\~<~>~#~%~:~=~@~/~.~,~-~ ~ ~ ~é",
      '~');
  std::mt19937 random{7};
  for (int round = 0; round < 5000; ++round) {
    std::string script;
    for (auto count = random() % 14; count > 0; --count) script += pieces[random() % pieces.size()];
    INFO(script);
    const TaskNeeds needs = scan_setup(script);
    const auto last = static_cast<int>(2 + split(script, '\n').size());
    for (const auto* lines : {&needs.unknown, &needs.to_rewrite}) {
      for (const auto& line : *lines) REQUIRE((line.origin.line >= 2 && line.origin.line <= last));
      REQUIRE(describe(*lines).find_first_of("\x01\x02") == std::string::npos);
    }
  }
}

}  // namespace airgap::test
