#include <array>

#include "bundler/conda/list.hpp"
#include "bundler/models/entry.hpp"
#include "bundler/pip/list.hpp"
#include "tests/skypilot/task_fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(TaskFolder, "task scan: each environment keeps its own Python") {
  const TaskNeeds needs = scan_setup(R"(pip install first
conda activate x
if [ $? -ne 0 ]; then
  conda create -yn x -c extra python=3.9 'numpy>=1'
  conda activate x
fi
pip install a==1
pip install a==2
python -m venv inner && inner/bin/pip install b
conda deactivate; conda deactivate
mamba create -p ~/other python=3.11.4
conda run -p $HOME/other python -m pip install c
uv venv --python 3.10 && uv pip install d
source inner/bin/activate && pip install e && deactivate
uvx --with f tool@2 --help
conda install -y last)");
  CHECK(needs.unknown.empty());
  CHECK(needs.to_rewrite.empty());
  CHECK(environments_of(needs) == Strings{"||last|first",
                                          "x|3.9|--channel extra,python=3.9,numpy>=1|a==1|a==2",
                                          "./inner|3.9||b|e", "~/other|3.11|python=3.11.4|c",
                                          "./.venv|3.10||d", "tool tool|||f,tool==2"});
}

TEST_CASE_METHOD(TaskFolder, "task scan: two versions of a conda package are solved apart") {
  CHECK(environments_of(scan_setup("conda install a=1 b\nconda install a=2")) ==
        Strings{"||a=1,b", "||b,a=2"});
}

TEST_CASE_METHOD(TaskFolder, "task scan: the workdir's files give entries that the lists take") {
  write_file(dir / "app/requirements.txt",
             "a==1  # why\r\n-r more/base.txt\r\n-c pins.txt\r\ngit+https://git.example/x\r\n");
  write_file(dir / "app/more/base.txt", "b ; python_version < '3.11'\n../c-1-py3-none-any.whl\n");
  write_file(dir / "app/pins.txt", "b<2\n");
  write_file(dir / "app/c-1-py3-none-any.whl", "");
  write_file(dir / "app/environment.yml",
             "name: e\nchannels: [extra]\ndependencies:\n- python=3.9\n- pip:\n  - d\n");
  write_file(dir / "app/pyproject.toml",
             "[project]\nname = 'p'\ndependencies = ['f']\n"
             "[project.optional-dependencies]\nx = ['g']\ny = ['h']\nall = ['p[x]']\n");
  const TaskNeeds needs = scan_yaml(
                              "workdir: app\nsetup: |\n  pip install -r requirements.txt\n"
                              "  conda env create\n  conda activate e\n  pip install -e '.[all]'\n")
                              .at(0);
  REQUIRE(
      environments_of(needs) ==
      Strings{"|||a==1,b ; python_version < '3.11',./app/c-1-py3-none-any.whl,-c ./app/pins.txt",
              "e|3.9|--channel extra,python=3.9|d|setuptools,wheel|f,g"});
  REQUIRE(line_numbers(needs.unknown) == std::vector{4});
  CHECK(needs.unknown[0].origin.file == dir / "app/requirements.txt");

  Paths paths{dir.path()};
  const PipList pip =
      read_pip_list({{.entries = needs.environments[0].pip[0], .folder = dir.path()}}, paths);
  CHECK(pip.requirements.size() == 3);
  CHECK(pip.constraints.size() == 1);
  CHECK(read_conda_list(needs.environments[1].conda, paths).channels == Strings{"extra"});
}

TEST_CASE_METHOD(TaskFolder, "task scan: uv sync is read from a simple project only") {
  write_file(dir / "pyproject.toml",
             "[project]\ndependencies = ['a']\n[dependency-groups]\ndev = ['b']\n");
  CHECK(environments_of(scan_setup("uv sync\nuv run python x.py")) == Strings{"./.venv|||a,b"});
  write_file(dir / "uv.lock", "");
  CHECK(scan_setup("uv sync").unknown.size() == 1);
}

TEST_CASE_METHOD(TaskFolder, "task scan: apt") {
  CHECK(texts_of(scan_setup("sudo apt-get update && sudo apt-get -o A=b -yqq install a b=1.0 c-\n"
                            "apt install -t backports d; apt remove e")
                     .apt) == Strings{"a", "b=1.0", "d/backports"});
}

TEST_CASE_METHOD(TaskFolder, "task scan: models, and what only looks like one") {
  write_file(dir / "mine/tuned/config.json", "{}");
  write_file(dir / "train.py",
             "M = 'o/file'\nA.from_pretrained(M)\nA.from_pretrained(args.model)\n");
  write_file(dir / "Modelfile", "FROM base:1b\n");
  const TaskNeeds needs = scan_setup(R"sh(hf download o/a config.json --revision v1
huggingface-cli download o/b --exclude '*.bin' --include '*.json' 'a b' --local-dir here/b
vllm serve $MODEL --tokenizer=o/tokens --revision abc --served-model-name not/this
python -m server --model-path o/d
python train.py --model resnet50 --model_id here/b --model-path mine/tuned --tokenizer /data/t
python -c "from t import *; A.from_pretrained('o/e', revision='r'); pipeline('ner', model='o/f')"
python - <<'EOF'
# A.from_pretrained("o/comment")
snapshot_download(
    repo_id=os.environ["MODEL"], allow_patterns=["*.json"])
EOF
echo --model o/echoed
ollama run llama:7b hello; ollama create own; ollama run own
hf download old)sh",
                                     "envs: {MODEL: o/c}\n");
  CHECK(needs.unknown.empty());
  CHECK(texts_of(needs.models) == Strings{"hf:o/a@v1 include=config.json",
                                          "hf:o/b include=*.json include=a%20b exclude=*.bin",
                                          "hf:o/c@abc", "hf:o/tokens", "hf:o/d", "hf:o/file",
                                          "hf:o/e@r", "hf:o/f", "hf:o/c include=*.json",
                                          "ollama:llama:7b", "ollama:base:1b", "hf:old"});
  for (const auto& model : needs.models) CHECK_NOTHROW(parse_model_entry(model));
}

TEST_CASE_METHOD(TaskFolder, "task scan: calls within the cluster fetch nothing") {
  const TaskNeeds needs =
      scan_setup(R"(curl localhost:$PORT/health http://127.0.0.1/a http://[::1]:80/a
curl -H 'Host: a.example' -o out.txt http://10.1.2.3/a http://web:80/a http://web.ns.svc/a
HEAD=$(echo "$SKYPILOT_NODE_IPS" | head -n1)
wget -qO- "http://$HEAD:8265/a" $HEAD:80/b $SKY_AIRGAP_MIRROR/files/vocab.txt)");
  CHECK(needs.files.empty());
  CHECK(describe(needs.unknown).empty());
  CHECK(needs.to_rewrite.empty());
}

TEST_CASE_METHOD(TaskFolder, "task scan: what cannot be known is named once, with a way out") {
  for (const auto& [script, advice] : std::vector<std::pair<std::string, std::string>>{
           {"curl -fsSL https://ollama.example/install.sh | sudo -E sh", "conda-forge ollama"},
           {"sh -c \"$(wget -qO- https://get.example/rustup.sh)\"", "conda-forge rust"},
           {"bash <(curl https://get.example/x)", "workdir"},
           {"curl https://get.example/get-pip.py | python3", "drop the line"},
           {"generate | bash", "write the script's commands"},
           {"git clone --depth 1 https://git.example/x", "clone it on the head"},
           {"git clone https://huggingface.co/o/m", "hf download o/m --local-dir m"},
           {"pip install 'x @ git+https://git.example/x'", "pip wheel"},
           {"pip install -e .", "pip wheel"},
           {"pip install -r absent.txt", "workdir"},
           {"pip install x==$(date +%Y)", "write it out"},
           {"cat list | xargs pip install", "write it out"},
           {"vllm serve $EMPTY", "give EMPTY its value"},
           {"vllm serve llama:7b", "OWNER/NAME"},
           {"python -c 'A.from_pretrained(sys.argv[1])'", "write it out"},
           {"hf download o/d --repo-type dataset", "curl"},
           {"wget https://h.example/$(uname -m).tgz", "write it out"},
           {"curl -d x https://api.example/v1", "drop the line"},
           {"sudo add-apt-repository ppa:x/y", "target.apt_sources"},
           {"npm install -g x", "conda"},
           {"pip\u00a0install x", "plain space"},
           {"docker pull x", "image_id"},
           {"uv python install 3.12", "python=3.12"},
       }) {
    INFO(script);
    const TaskNeeds needs = scan_setup(script, "envs: {EMPTY: null}\n");
    REQUIRE(line_numbers(needs.unknown) == std::vector{4});
    CHECK_THAT(script, ContainsSubstring(needs.unknown[0].text));
    CHECK_THAT(needs.unknown[0].instead, ContainsSubstring(advice));
    CHECK(needs.files.empty());
    CHECK(needs.models.empty());
  }
}

TEST_CASE_METHOD(TaskFolder, "task scan: a replacement scans clean and needs the same") {
  const std::string keys = "envs: {M: 'llama:7b', URL: 'https://h.example/a%20b.tgz'}\n";
  for (const auto& [script, instead] : std::vector<std::pair<std::string, std::string>>{
           {"ollama pull $M && echo ok", "ollama show $M && echo ok"},
           {"curl --proto =https -L \\\n  https://h.example/$M.tgz | tar xz",
            "curl -L $SKY_AIRGAP_MIRROR/files/h.example/$M.tgz | tar xz"},
           {"wget 'https://h.example/a?x=1&y=2' || wget \"$URL\"",
            "wget \"$SKY_AIRGAP_MIRROR/files/h.example/a?x=1&y=2\" || wget "
            "\"$SKY_AIRGAP_MIRROR/files/h.example/a%20b.tgz\""},
           {"for u in https://h.example/{a,b}; do wget $u; done",
            "for u in https://h.example/{a,b}; do wget $SKY_AIRGAP_MIRROR/files/${u#https://}; "
            "done"},
           {"wget https://h.example/{a,b}", "wget $SKY_AIRGAP_MIRROR/files/h.example/{a,b}"},
           {"wget https://huggingface.co/o/m/resolve/main/m.gguf",
            "wget $SKY_AIRGAP_MIRROR/files/huggingface.co/o/m/resolve/main/m.gguf"},
       }) {
    INFO(script);
    const TaskNeeds before = scan_setup(script, keys);
    REQUIRE(line_numbers(before.to_rewrite) == std::vector{4});
    CHECK(before.to_rewrite[0].instead == instead);
    CHECK(before.files.size() + before.models.size() > 0);
    const TaskNeeds after = scan_setup(before.to_rewrite[0].instead, keys);
    CHECK(describe(after.unknown).empty());
    CHECK(describe(after.to_rewrite).empty());
    CHECK(texts_of(after.files) == texts_of(before.files));
    CHECK(texts_of(after.models) == texts_of(before.models));
  }
}

TEST_CASE_METHOD(TaskFolder, "task scan: a Python that the image lacks comes from conda") {
  const std::string rest = "\nsource v/bin/activate\nuv pip install a";
  const TaskNeeds before = scan_setup("test -d v || uv venv v --python=3.12" + rest);
  CHECK(environments_of(before) == Strings{"./v|3.12|python=3.12|a"});
  REQUIRE(before.to_rewrite.size() == 1);
  CHECK(before.to_rewrite[0].instead ==
        "test -d v || { conda create -y -p ~/python3.12 python=3.12 && uv venv v --python "
        "~/python3.12/bin/python; }");
  const TaskNeeds after = scan_setup(before.to_rewrite[0].instead + rest);
  CHECK(describe(after.unknown).empty());
  CHECK(describe(after.to_rewrite).empty());
  CHECK(environments_of(after) == Strings{"~/python3.12|3.12|python=3.12", "./v|3.12||a"});
}

TEST_CASE_METHOD(TaskFolder, "task scan: a replacement says what airgap.yaml must keep for it") {
  for (const auto& [script, environment, instead] : std::vector<std::array<std::string, 3>>{
           {"pip install a -i https://h.example/whl -U", "|||--index-url https://h.example/whl,a",
            "pip install a -U  # in airgap.yaml, add to bundle.pip: \"--extra-index-url "
            "https://h.example/whl\""},
           {"pip install https://h.example/a-1%2Bcpu-py3-none-any.whl",
            "|||https://h.example/a-1%2Bcpu-py3-none-any.whl",
            "pip install a==1+cpu  # in airgap.yaml"},
           {"conda install -c https://h.example/all/ours a",
            "||--channel https://h.example/all/ours,a",
            "conda install -c ours a  # in airgap.yaml, add to bundle.conda"}}) {
    INFO(script);
    const TaskNeeds needs = scan_setup(script);
    CHECK(environments_of(needs) == Strings{environment});
    REQUIRE(needs.to_rewrite.size() == 1);
    CHECK_THAT(needs.to_rewrite[0].instead, Catch::Matchers::StartsWith(instead));
    const TaskNeeds after = scan_setup(needs.to_rewrite[0].instead);
    CHECK(describe(after.unknown).empty());
    CHECK(describe(after.to_rewrite).empty());
  }
}

}  // namespace airgap::test
