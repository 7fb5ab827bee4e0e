#include "skypilot/sandbox/task_run.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/address.hpp"
#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "settings/wishes.hpp"
#include "skypilot/catalog.hpp"
#include "skypilot/config/merge.hpp"
#include "skypilot/sandbox/pod_folder.hpp"
#include "skypilot/shared_files.hpp"
#include "skypilot/task/report.hpp"
#include "wheelhouse/mirror/authority.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

using SandboxClock = std::chrono::steady_clock;

std::string image_for_sandbox(const RunnableTask& task, const BundleFile& bundle) {
  std::string written = task.needs.pod_images.empty() ? "" : task.needs.pod_images[0].text;
  for (const SharedFile& file : bundle.manifest().shared) {
    if (written.empty() && file.path.starts_with(kSkySharedFolder) &&
        file.path.ends_with(kImageCatalog)) {
      const DefaultImages images = default_images_in(bundle.checked_text(file.blob));
      written = task.wants_gpu ? images.gpu : images.cpu;
    }
  }
  const auto name = ImageName::parse(written);
  for (const Image& image : bundle.manifest().images) {
    if (!name || image.registry != name->registry || image.repository != name->repository) continue;
    if (name->digest ? image.digest == oci_digest(*name->digest)
                     : image.tag == name->or_latest().tag)
      return image.reference();
  }
  throw Error{Code::BundleIncomplete,
              fmt::format("'{}' lacks {}", bundle.path().string(),
                          written.empty() ? "SkyPilot's default image" : "the image " + written),
              "set bundle.skypilot, list the task under bundle.tasks, and run 'sky-airgap bundle'"};
}

// Answers one DNS query with "no such name", and returns the name.
std::string refuse_lookup(int socket) {
  constexpr std::size_t kHeaderBytes = 12;
  std::array<char, 512> packet{};
  sockaddr_storage asker{};
  socklen_t asker_size = sizeof asker;
  const ssize_t count = ::recvfrom(socket, packet.data(), packet.size(), 0,
                                   reinterpret_cast<sockaddr*>(&asker), &asker_size);
  if (count <= static_cast<ssize_t>(kHeaderBytes)) return {};
  packet[2] = '\x81';
  packet[3] = '\x83';
  ::sendto(socket, packet.data(), static_cast<std::size_t>(count), 0,
           reinterpret_cast<sockaddr*>(&asker), asker_size);
  Strings labels;
  for (std::string_view rest{&packet[kHeaderBytes], static_cast<std::size_t>(count) - kHeaderBytes};
       !rest.empty() && rest[0] > 0;) {
    const std::string_view label = rest.substr(1, static_cast<unsigned char>(rest[0]));
    labels.emplace_back(label);
    rest.remove_prefix(label.size() + 1);
  }
  return lower(join(labels, "."));
}

class SandboxedTask {
 public:
  SandboxedTask(const SandboxJob& job, const SandboxOptions& options, Progress& progress)
      : job_(job),
        options_(options),
        progress_(progress),
        label_(job.task.file.filename()),
        secrets_(secrets_for(job.task, options)),
        hidden_(secrets_to_hide(job.task, options)),
        folder_(options.cache_dir),
        output_(folder_.add_pipe("output")),
        trace_(folder_.add_pipe("commands")),
        mirror_(job.bundle.manifest(), job.bundle, {}) {}

  TaskRun run() {
    const std::string image = image_for_sandbox(job_.task, job_.bundle);
    progress_.step(label_, "preparing the sandbox", 0);
    Strings prepare{"bash", fmt::format("{}/sandbox.sh", kSandboxDir), "prepare"};
    std::ranges::move(folder_.add_task_files(job_.task, options_.shared_paths, progress_),
                      std::back_inserter(prepare));
    folder_.add_node_files(job_.bundle, authority_.certificate(), job_.pythons);
    const SandboxContainer container{pull(image), folder_.publish()};
    resolver_ = container.listen(SOCK_DGRAM, 53);
    const HttpServer server{container.listen(SOCK_STREAM, kDefaultMirrorPort),
                            [this](const HttpRequest& request) { return answer(request); }};
    // The server's end waits for each request.
    const std::unique_ptr<const SandboxJob, void (*)(const SandboxJob*)> hang_up{
        &job_, [](const SandboxJob* job) { job->hang_up(); }};

    run_.script = "preparing the sandbox";
    execute(container, prepare, options_.setup_limit);
    if (run_.ending != TaskEnding::Finished)
      throw Error{Code::TaskFailed, run_.failure(job_.task, options_),
                  "use an image that SkyPilot can run in"};
    run_.lookups.clear();
    for (const TaskScript& script : job_.task.scripts) {
      if (run_.ending != TaskEnding::Finished) break;
      run_.script = script.name;
      trace_.follow(script);
      // SkyPilot's shells are interactive too, so they read ~/.bashrc.
      execute(container, {"bash", "+m", "-i", fmt::format("{}/{}", kSandboxDir, script.name)},
              script.name == "run" ? options_.run_limit : options_.setup_limit);
    }
    run_.commands = trace_.commands_run();
    run_.last_line = trace_.current();
    progress_.finish(label_);
    return run_;
  }

 private:
  std::string pull(const std::string& image) const {
    const MirrorServer registry{job_.bundle.manifest(), job_.bundle};
    return pull_sandbox_image(registry.url().substr(std::string_view{"http://"}.size()) + "/" +
                              image);
  }

  HttpReply answer(const HttpRequest& request) {
    const auto url = Url::parse("https://" + request.target);
    if (request.method == "CONNECT" && job_.bundle.manifest().origins && request.origin.empty() &&
        url && (is_host_name(url->host) || is_address(url->host))) {
      const std::scoped_lock lock{identities_mutex_};
      if (!identities_.contains(url->host))
        identities_.emplace(url->host, authority_.identity_for(url->host));
      return {.identity = identities_.at(url->host)};
    }
    const int line = trace_.current();
    return line == 0 ? mirror_.answer(request) : job_.gateway(request, line);
  }

  // On standard input, as podman would write its own variables to disk.
  std::string script_that_runs(const Strings& argv) const {
    std::map<std::string, std::string> variables =
        pod_variables_on("127.0.0.1", kDefaultMirrorPort);
    const std::string mirror = variables["SKY_AIRGAP_MIRROR"];
    // Unlike a pod, the sandbox has http_proxy, so that we see every URL.
    variables.insert({{"http_proxy", mirror},
                      {"https_proxy", mirror},
                      {"no_proxy", sandbox_own_hosts()},
                      {"PYTHONUNBUFFERED", "1"},
                      {"SKYPILOT_TASK_ID", "sandbox"},
                      {"SKYPILOT_NUM_NODES", "1"},
                      {"SKYPILOT_NUM_GPUS_PER_NODE", "0"},
                      {"SKYPILOT_NODE_RANK", "0"},
                      {"SKYPILOT_NODE_IPS", "127.0.0.1"},
                      {"SKYPILOT_SETUP_NODE_RANK", "0"},
                      {"SKYPILOT_SETUP_NODE_IPS", "127.0.0.1"}});
    for (const auto& [name, value] : job_.variables) variables[name] = value;
    std::string script = fmt::format("exec >{}/output 2>&1\n", kSandboxDir);
    const auto quoted = [](const std::string& word) {
      return "'" + replace_all(word, "'", "'\\''") + "'";
    };
    const auto add = [&](const std::map<std::string, std::string>& more) {
      for (const auto& [name, value] : more)
        script += "export " + quoted(name + "=" + value) + "\n";
    };
    add(variables);
    script += ". \"$BASH_ENV\"\n";
    add(job_.variables);
    add(job_.task.envs);
    add(secrets_);
    for (const auto& word : argv) script += quoted(word) + " ";
    return script + "</dev/null\n";
  }

  std::unique_ptr<Child> start(const SandboxContainer& container, const Strings& argv) const {
    auto child = std::make_unique<Child>(container.command({"bash"}));
    write_all(child->in.get(), script_that_runs(argv), "the sandbox");
    child->in.close();
    return child;
  }

  void execute(const SandboxContainer& container, const Strings& argv, std::chrono::seconds limit) {
    const auto deadline = SandboxClock::now() + limit;
    const auto script = start(container, argv);
    std::unique_ptr<Child> probe;
    if (run_.script == "run" && !job_.task.readiness_probe.empty()) {
      Strings loop{"bash", "-c",
                   R"(until curl --silent --fail --output /dev/null "$@"; do sleep 1; done)",
                   "probe"};
      for (const auto& word : job_.task.readiness_probe)
        loop.push_back(with_task_variables(word, secrets_));
      probe = start(container, loop);
    }
    for (int shown = trace_.current() - 1;;) {
      throw_if_interrupted();
      std::array<pollfd, 5> ends{{{output_.get(), POLLIN},
                                  {resolver_.get(), POLLIN},
                                  {script->out.get(), 0},
                                  {probe ? probe->out.get() : -1, 0},
                                  {trace_.pipe(), POLLIN}}};
      ::poll(ends.data(), ends.size(), 100);
      const int line = trace_.current();
      // A loop returns to lines that were shown.
      if (line > std::exchange(shown, std::max(shown, line)) && line > 0)
        progress_.step(label_,
                       fmt::format("line {}: {}", line, masked(job_.task.text_of_line(line))), 0);
      take_output(output_.get());
      if (const std::string name = ends[1].revents != 0 ? refuse_lookup(resolver_.get()) : "";
          is_host_name(name) && contains(name, "."))
        run_.lookups.emplace(masked(name), line);
      if (ends[2].revents != 0) {
        take_output(script->err.get());
        run_.status = script->wait();
        run_.ending = run_.status == 0 ? TaskEnding::Finished : TaskEnding::Failed;
        script->out.close();
        // A server may go on in the background.
        if (probe && run_.status == 0) continue;
      } else if (ends[3].revents != 0) {
        run_.ending = probe->wait() == 0 ? TaskEnding::Ready : TaskEnding::Failed;
      } else if (SandboxClock::now() > deadline) {
        run_.ending = TaskEnding::TimeLimit;
      } else {
        continue;
      }
      run_.last_output = last_words();
      return;
    }
  }

  void take_output(int pipe) {
    constexpr std::size_t kKeptBytes = 65536;
    std::array<char, kKeptBytes> buffer{};
    const ssize_t count = ::read(pipe, buffer.data(), buffer.size());
    if (count <= 0) return;
    // Only whole lines are logged, as half a secret could not be masked.
    const std::size_t unfinished = output_tail_.rfind('\n') + 1;
    output_tail_.append(buffer.data(), static_cast<std::size_t>(count));
    const std::size_t finished = output_tail_.rfind('\n') + 1;
    for (const auto& line :
         lines_of(masked(output_tail_.substr(unfinished, finished - unfinished))))
      log_debug(line);
    output_tail_.erase(0, output_tail_.size() - std::min(output_tail_.size(), kKeptBytes));
  }

  std::string last_words() const {
    Strings lines = lines_of(masked(replace_all(output_tail_, "\r", "\n")));
    // An interactive bash says these two when it has no terminal.
    std::erase_if(lines, [](const std::string& line) {
      return trim(line).empty() || contains(line, "bash: cannot set terminal") ||
             contains(line, "bash: no job control");
    });
    return last_lines(join(lines, "\n"), 12);
  }

  std::string masked(std::string text) const {
    for (const auto& secret : hidden_) {
      for (const auto& line : lines_of(secret.second)) {
        if (!line.empty()) text = replace_all(std::move(text), line, "***");
      }
    }
    return shell_cleaned(redact_credentials(text));
  }

  const SandboxJob& job_;
  const SandboxOptions& options_;
  Progress& progress_;
  std::string label_;
  std::map<std::string, std::string> secrets_, hidden_;
  SandboxFolder folder_;
  Fd output_, resolver_;
  LineTrace trace_;
  Mirror mirror_;
  SandboxAuthority authority_;
  std::mutex identities_mutex_;
  std::map<std::string, TlsIdentity> identities_;
  std::string output_tail_;
  TaskRun run_;
};

}  // namespace

std::string TaskRun::failure(const RunnableTask& task, const SandboxOptions& options) const {
  const auto limit = script == "run" ? options.run_limit : options.setup_limit;
  const std::string how =
      ending == TaskEnding::TimeLimit
          ? fmt::format("did not {} in {} s",
                        script == "run" && !task.readiness_probe.empty() ? "become ready" : "end",
                        limit.count())
          : fmt::format("ended with status {}", status);
  return Origin{task.file, last_line}.says(script + " " + how) +
         (last_output.empty() ? ""
                              : ". It last said:\n  " + replace_all(last_output, "\n", "\n  "));
}

std::map<std::string, std::string> secrets_for(const RunnableTask& task,
                                               const SandboxOptions& options) {
  std::map<std::string, std::string> secrets;
  for (const auto& name : options.secrets) {
    if (!is_word(name, "_"))
      throw Error{Code::Usage, "--secret takes only a variable's name",
                  "export the variable, and give its name"};
    secrets[name] = environment_value(name.c_str())
                        .value_or(task.secrets.contains(name) ? task.secrets.at(name) : "");
    if (secrets[name].empty())
      throw Error{Code::Usage, fmt::format("the secret {} has no value", name),
                  fmt::format("export {} first", name)};
  }
  return secrets;
}

std::map<std::string, std::string> secrets_to_hide(const RunnableTask& task,
                                                   const SandboxOptions& options) {
  constexpr std::size_t kShortestToken = 8;
  std::map<std::string, std::string> secrets = secrets_for(task, options);
  for (const auto& env : task.envs) {
    if (looks_like_credential(env.first) && env.second.size() >= kShortestToken)
      secrets.insert(env);
  }
  return secrets;
}

std::string sandbox_own_hosts() {
  return fmt::format("localhost,127.0.0.1,0.0.0.0,{}", SandboxContainer::kHostName);
}

TaskRun run_in_sandbox(const SandboxJob& job, const SandboxOptions& options, Progress& progress) {
  for (const auto& secret : job.task.secrets) {
    if (!has(options.secrets, secret.first))
      progress.warn(
          fmt::format("the task goes without {0}; '--secret {0}' gives it yours", secret.first));
  }
  TaskRun run = SandboxedTask{job, options, progress}.run();
  for (const auto& [name, line] : run.lookups) {
    progress.warn(Origin{job.task.file, line}.says(fmt::format(
        "a program looked for {} without the proxy, so it cannot reach the mirror", name)));
  }
  return run;
}

}  // namespace airgap
