#include <sys/resource.h>

#include <CLI/CLI.hpp>

#include "cli/commands/commands.hpp"
#include "cli/terminal/complaints.hpp"
#include "cli/terminal/manual.hpp"
#include "cli/terminal/output.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/log.hpp"

namespace airgap {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "sky-airgap " + std::string{program_version()});
    app_.require_subcommand(1);
    add_common(app_);
    add_init();
    add_up();
    add_bundle();
    add_bundle_readers();
    add_keygen();
    add_task();
    CLI::App& node = add_group("node", "Set up the nodes, show drift, or undo it", "node setup");
    add_setup(node);
    add_status(node);
    add_rollback(node);
    add_remove(node);
    add_cluster();
    add_sky();
    add_doctor();
    add_manual();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& done) {
      return app_.exit(done);
    } catch (const CLI::ParseError& error) {
      throw usage_error(error);
    }
    if (verbose_) enable_debug_log();
    return chosen_();
  }

  bool wants_json() const { return common_.json; }

 private:
  int finish(const CommandResult& result) const {
    if (common_.json) print_json(result.json);
    return result.ok ? 0 : 1;
  }

  Error usage_error(const CLI::ParseError& error) {
    std::string path = "sky-airgap";
    CLI::App* deepest = &app_;
    while (!deepest->get_subcommands().empty()) {
      deepest = deepest->get_subcommands().front();
      path += " " + deepest->get_name();
    }
    Strings commands;
    for (const CLI::App* known : deepest->get_subcommands([](CLI::App*) { return true; })) {
      commands.push_back(known->get_name());
    }
    const std::string help = "see '" + path + " --help'";
    const Strings rest = deepest->remaining();
    if (!commands.empty() && rest.empty() && error.get_name() == "RequiredError") {
      std::fputs(app_.help().c_str(), stderr);
      return {Code::Usage, "a command is required", "add one of those above"};
    }
    if (commands.empty() || rest.empty()) return {Code::Usage, error.what(), help};
    const auto meant = nearest(rest[0], commands);
    return {Code::Usage, "'" + rest[0] + "' is not a command",
            meant ? "did you mean '" + path + " " + *meant + "'?" : help};
  }

  void add_common(CLI::App& command) {
    command.add_option("-f,--file", common_.config_file, "The config (default: airgap.yaml)")
        ->type_name("FILE");
    command.add_flag("--json", common_.json, "Print the result as JSON");
    command.add_flag("-v,--verbose", verbose_, "Log each program that is run");
  }

  // The list of commands shows the summary; the command's own help opens with the example.
  CLI::App& add(CLI::App& parent, const char* name, const std::string& summary,
                const std::string& example, std::function<int()> body) {
    CLI::App* command = parent.add_subcommand(name, summary);
    add_common(*command);
    examples_[command] = "sky-airgap " + example;
    command->preparse_callback([=, this, body = std::move(body)](std::size_t) {
      command->description("Example: sky-airgap " + example + "\n\n" + summary + ".\n");
      chosen_ = body;
    });
    return *command;
  }

  CLI::App& add_group(const char* name, const std::string& summary, const std::string& example) {
    return *add(app_, name, summary, example, nullptr).require_subcommand(1);
  }

  void add_init() {
    add(app_, "init", "Write airgap.yaml from what this machine shows",
        "init --nodes '172.30.10.[11-15]'", [this] { return init_command(common_, fleet_.limit); })
        .add_option("--nodes", fleet_.limit, "Default: those of kubectl's cluster")
        ->type_name("HOSTS");
  }

  void add_up() {
    CLI::App& command = add(app_, "up", "Do the whole job, from bundle to doctor", "up", [this] {
      return finish(up_command(common_, fleet_, {setup_.bundle, bundle_}));
    });
    CLI::Option* given =
        command.add_option("--bundle", setup_.bundle, "Take this one; never resolve or download")
            ->type_name("FILE");
    add_signing(command)->excludes(given);
    add_allow_unknown(command);
    add_accept_new(command);
  }

  CLI::Option* add_signing(CLI::App& command) {
    return command
        .add_option("--sign", bundle_.key_file, "Sign with this key of 'keygen' or minisign")
        ->type_name("KEY")
        ->check(existing(CLI::ExistingFile));
  }

  void add_allow_unknown(CLI::App& command) {
    command.add_flag("--allow-unknown", bundle_.allow_unknown,
                     "Go on past tasks' lines that fail offline");
  }

  // For the build; no list of commands shows it.
  void add_manual() {
    add(app_, "write-manual", "Write the man pages and completions", "write-manual share",
        [this] {
          CommandSheets sheets;
          describe_commands(app_, "sky-airgap", sheets);
          write_manual(sheets, file_);
          return 0;
        })
        .group("")
        ->add_option("DIR", file_)
        ->required();
  }

  void describe_commands(const CLI::App& command, const std::string& path,
                         CommandSheets& sheets) const {
    CommandSheet sheet{path, &command == &app_ ? kSummary : command.get_description(),
                       examples_.at(&command)};
    for (const CLI::Option* option : command.get_options()) {
      Strings names;
      for (const auto& name : option->get_snames()) names.push_back("-" + name);
      for (const auto& name : option->get_lnames()) names.push_back("--" + name);
      const std::string value = names.empty()                    ? option->get_name()
                                : option->get_expected_max() > 0 ? option->get_type_name()
                                                                 : "";
      sheet.options.push_back({names, value, option->get_description()});
    }
    const auto commands =
        command.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); });
    for (const CLI::App* one : commands) sheet.commands.push_back(one->get_name());
    sheets.push_back(sheet);
    for (const CLI::App* one : commands)
      describe_commands(*one, path + " " + one->get_name(), sheets);
  }

  void add_bundle() {
    CLI::App& command =
        add(app_, "bundle", "Resolve, download and pack into one file", "bundle --update ray",
            [this] { return finish(bundle_command(common_, bundle_)); });
    command.add_option("-o,--output", bundle_.output, "Default: airgap.bundle, beside the config")
        ->type_name("FILE");
    command.add_option("--lock", bundle_.lock_file, "Default: airgap.lock, beside the config")
        ->type_name("FILE");
    command.add_option("--reuse", bundle_.reuse, "Take pinned files from an earlier bundle")
        ->type_name("BUNDLE")
        ->check(existing(CLI::ExistingFile));
    command
        .add_option("--since", bundle_.since,
                    "Pack only what this bundle or lock lacks,\n"
                    "by default into airgap.delta.bundle")
        ->type_name("OLD")
        ->check(existing(CLI::ExistingFile));
    add_signing(command);
    command.add_flag("--with-self", bundle_.with_self, "Carry sky-airgap and this config too");
    command.add_flag("--dry-run", bundle_.dry_run, "Tell the download's size; write nothing");
    command.add_option("--split", bundle_.part_size, "Write parts of at most SIZE, such as 4GiB")
        ->type_name("SIZE");
    CLI::Option* locked =
        command.add_flag("--locked", bundle_.locked, "Follow the lock exactly, or fail");
    add_allow_unknown(command);
    const auto keep_names = [this](Strings names) {
      std::erase(names, "");
      bundle_.update = std::move(names);
    };
    command
        .add_option_function<Strings>("--update", keep_names, "Move all pins, or the named ones")
        ->type_name("[NAME]")
        ->expected(0, CLI::detail::expected_max_vector_size)
        ->excludes(locked);
    const auto keep_file = [this](const Strings& files) {
      bundle_.add_missing = files.empty() ? "" : files.back();
    };
    command
        .add_option_function<Strings>("--add-missing", keep_file,
                                      "Add what the mirrors lacked, from the nodes or\n"
                                      "from a saved 'node status --json'")
        ->type_name("[FILE]")
        ->expected(0, 1)
        ->excludes(locked);
  }

  void add_bundle_readers() {
    CLI::App& verify =
        add(app_, "verify", "Check every file in a bundle against its hash", "verify airgap.bundle",
            [this] { return verify_command(common_, reader_); });
    CLI::App& inspect = add(app_, "inspect", "List what a bundle holds", "inspect airgap.bundle",
                            [this] { return inspect_command(common_, reader_); });
    CLI::App& serve = add(app_, "serve", "Run the mirror straight from a bundle",
                          "serve airgap.bundle --listen 127.0.0.1:7480",
                          [this] { return serve_command(common_, reader_); });
    serve.add_option("--listen", reader_.listen, "Default: " + reader_.listen)
        ->type_name("ADDR:PORT");
    serve
        .add_option(
            "--ca-out", reader_.authority_file,
            "Be an HTTPS proxy for the bundle's origins,\nand write the certificate to trust")
        ->type_name("CERT");
    CLI::Option* sbom =
        inspect.add_flag("--sbom", reader_.sbom, "Print a CycloneDX bill of materials");
    inspect.add_option("--diff", reader_.old_bundle, "Show what is new since that bundle")
        ->type_name("OLD")
        ->excludes(sbom);
    for (CLI::App* command : {&verify, &serve}) {
      command->add_option("--trust", reader_.trust, "Require a signature of this public key")
          ->type_name("KEY")
          ->allow_extra_args(false);
    }
    for (CLI::App* command : {&verify, &inspect, &serve}) {
      command->add_option("BUNDLE", reader_.bundle, "The bundle")->type_name("")->required();
    }
  }

  void add_keygen() {
    add(app_, "keygen", "Make a key to sign bundles with", "keygen release",
        [this] { return keygen_command(common_, key_name_); })
        .add_option("NAME,-o,--output", key_name_,
                    "Writes NAME.key and NAME.pub (default: release)")
        ->type_name("");
  }

  void add_task() {
    CLI::App& task =
        add_group("task", "Scan, record or rehearse a SkyPilot task", "task scan serve.yaml");
    CLI::App& scan =
        add(task, "scan", "List what a task fetches, and what fails offline",
            "task scan serve.yaml", [this] { return task_scan_command(common_, task_); });
    scan.add_option("FILE", task_.file, "The task, service or pipeline")->type_name("")->required();
    scan.add_flag("--https", task_.https, "Judge it as under 'mirror_https: true'");
    CLI::App& record =
        add(task, "record", "Run a task in a sandbox, and note what it fetches",
            "task record serve.yaml", [this] { return task_record_command(common_, task_); });
    add_sandbox_options(record);
    record
        .add_option("--allow", task_.allowed_hosts, "Let it reach this host of a private network")
        ->type_name("HOST")
        ->allow_extra_args(false);
    CLI::App& rehearse =
        add(task, "rehearse", "Run a task against the bundle, with no network",
            "task rehearse serve.yaml", [this] { return task_rehearse_command(common_, task_); });
    add_sandbox_options(rehearse);
    rehearse.add_option("--bundle", task_.bundle, "Take this one, and not airgap.bundle")
        ->type_name("FILE");
  }

  void add_sandbox_options(CLI::App& command) {
    command.add_option("FILE", task_.file, "The task, service or pipeline")
        ->type_name("")
        ->required();
    command.add_option("--secret", task_.secrets, "Give the task this variable of yours")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_option("--share", task_.shared_paths, "Let it copy this, from outside its folder")
        ->type_name("PATH")
        ->allow_extra_args(false);
    command.add_option("--setup-limit", task_.setup_seconds, "Fail when setup takes longer (3600)")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber.description(""));
    command.add_option("--run-limit", task_.run_seconds, "Stop 'run' after this time (300)")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber.description(""));
  }

  void add_accept_new(CLI::App& command) {
    command.add_flag("--accept-new", fleet_.accept_new, "Trust and record the keys of new hosts");
  }

  CLI::Option* add_limit(CLI::App& command) {
    add_accept_new(command);
    return command.add_option("--limit", fleet_.limit, "Only these nodes: 10.0.0.[11-12],gpu1")
        ->type_name("HOSTS")
        ->check([](const std::string& hosts) { return trim(hosts).empty() ? "it is empty" : ""; });
  }

  void add_fleet(CLI::App& command) {
    CLI::Option* limit = add_limit(command);
    command.add_option("--root", fleet_.root, "Act on the files of a system mounted at DIR")
        ->type_name("DIR")
        ->check(existing(CLI::ExistingDirectory))
        ->excludes(limit);
  }

  void add_bundle_option(CLI::App& command) {
    command.add_option("--bundle", setup_.bundle, "Default: airgap.bundle, beside the config")
        ->type_name("FILE");
  }

  void add_setup(CLI::App& node) {
    CLI::App& command =
        add(node, "setup", "Copy the bundle and apply the settings", "node setup --dry-run",
            [this] { return finish(node_setup_command(common_, fleet_, setup_)); });
    add_bundle_option(command);
    command.add_flag("--dry-run", setup_.dry_run, "Print a diff of each file; change nothing");
    command.add_flag("--set-clock", setup_.set_clock, "Copy this machine's time to the blades");
    add_fleet(command);
  }

  void add_status(CLI::App& node) {
    CLI::App& command =
        add(node, "status", "Show drift, and what the mirrors lacked", "node status --json",
            [this] { return finish(node_status_command(common_, fleet_, setup_)); });
    add_bundle_option(command);
    command.add_flag("--verify", setup_.verify, "Hash each store, and remove damaged files");
    add_fleet(command);
  }

  void add_rollback(CLI::App& node) {
    CLI::App& command = add(node, "rollback", "Undo the last setup that changed anything",
                            "node rollback --limit 10.0.0.12", [this] {
                              return finish(node_rollback_command(common_, fleet_, rollback_));
                            });
    command.add_flag("--keep-edited", rollback_.keep_edited, "Leave files that were edited since");
    command.add_flag("--without-bundle", rollback_.without_bundle,
                     "Stop a mirror whose bundle is dropped");
    add_fleet(command);
  }

  void add_remove(CLI::App& node) {
    CLI::App& command = add(
        node, "remove", "Undo every setup, and delete the store", "node remove --limit 10.0.0.12",
        [this] { return finish(node_remove_command(common_, fleet_, rollback_)); });
    command.add_flag("--keep-edited", rollback_.keep_edited, "Leave files that were edited since");
    command.add_flag("-y,--yes", fleet_.yes, "Do not ask");
    add_fleet(command);
  }

  void add_cluster() {
    CLI::App& cluster =
        add_group("cluster", "Build, show or remove the Kubernetes cluster", "cluster up");
    CLI::App& up =
        add(cluster, "up", "Build the cluster, or join new blades", "cluster up",
            [this] { return finish(cluster_up_command(common_, fleet_, setup_.bundle)); });
    add_bundle_option(up);
    add_accept_new(up);
    add_accept_new(add(cluster, "status", "List the nodes and their accelerators", "cluster status",
                       [this] { return cluster_status_command(common_, fleet_); }));
    CLI::App& reset =
        add(cluster, "reset", "Take the nodes out, and delete the cluster's data", "cluster reset",
            [this] { return cluster_reset_command(common_, fleet_); });
    reset.add_flag("-y,--yes", fleet_.yes, "Do not ask");
    add_limit(reset);
  }

  void add_sky() {
    CLI::App& sky = add_group("sky", "Make SkyPilot work on the blades", "sky setup");
    CLI::App& setup =
        add(sky, "setup", "Install or adapt SkyPilot, then run 'sky config'", "sky setup",
            [this] { return finish(sky_setup_command(common_, sky_setup_)); });
    setup.add_option("--bundle", sky_setup_.bundle, "Default: airgap.bundle, beside the config")
        ->type_name("FILE");
    CLI::Option* install =
        setup.add_flag("--install", sky_setup_.install, "Install the bundled one beside any other");
    setup.add_flag("--undo", sky_setup_.undo, "Take back the edits to SkyPilot's files")
        ->excludes(install);
    CLI::App& config =
        add(sky, "config", "Merge what pods need into SkyPilot's config", "sky config --dry-run",
            [this] { return sky_config_command(common_, sky_config_); });
    config.add_option("--config", sky_config_.file, "Default: ~/.sky/config.yaml")
        ->type_name("FILE");
    config.add_flag("--dry-run", sky_config_.dry_run, "Print the diff; change nothing");
    config.add_flag("--no-mirror", sky_config_.no_mirror, "For a site that has only a proxy");
  }

  void add_doctor() {
    CLI::App& command =
        add(app_, "doctor", "Find what would stop a pod, and name the remedy",
            "doctor --log provision.log",
            [this] { return finish(doctor_command(common_, fleet_, {setup_.bundle, file_})); });
    command.add_option("--log", file_, "Read a provisioning log instead; - for stdin")
        ->type_name("FILE");
    add_bundle_option(command);
    add_limit(command);
  }

  // Without the note that CLI11 would add to the option's help.
  static CLI::Validator existing(const CLI::Validator& check) { return check.description(""); }

  static constexpr const char* kSummary =
      "Bundle software where there is internet, and set up blades that have none";
  CLI::App app_{std::string{"Example: sky-airgap init && sky-airgap up\n\n"} + kSummary + ".\n",
                "sky-airgap"};
  std::map<const CLI::App*, std::string> examples_{{&app_, "sky-airgap init && sky-airgap up"}};
  std::function<int()> chosen_;
  CommonOptions common_;
  bool verbose_ = false;
  BundleArguments bundle_;
  FleetOptions fleet_;
  TaskArguments task_;
  SetupArguments setup_;
  RollBack rollback_;
  SkySetupArguments sky_setup_;
  SkyConfigArguments sky_config_;
  std::string file_;
  std::string key_name_ = "release";
  ReaderArguments reader_{.listen = "127.0.0.1:" + std::to_string(kDefaultMirrorPort)};
};

// Each node takes a socket, and a rack has more nodes than the usual soft limit.
void use_all_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 65536);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

int run_cli(int argc, char** argv) {
  catch_interrupts();
  use_all_descriptors();
  CommandLine command_line;
  try {
    return command_line.run(argc, argv);
  } catch (const std::exception& failure) {
    const Error error = as_error(failure);
    print_error(error);
    if (command_line.wants_json()) std::puts(dump({{"ok", false}, {"error", error}}, 2).c_str());
    return exit_status(error.code);
  }
}

}  // namespace
}  // namespace airgap

int main(int argc, char** argv) try {
  return airgap::run_cli(argc, argv);
} catch (const std::exception& bug) {
  std::fputs(bug.what(), stderr);
  return 1;
}
