#pragma once

#include "skypilot/task/context.hpp"

namespace airgap {

// The readers of single programs. Each takes a call with no wrapper before it.

void scan_pip(TaskScan& scan, const TaskCall& call, const std::string& environment);
void scan_uv(TaskScan& scan, const TaskCall& call);
void scan_python_tool(TaskScan& scan, const TaskCall& call);  // uvx, pipx and `uv tool`
void scan_venv(TaskScan& scan, const TaskCall& call, const std::string& parent);
void scan_conda(TaskScan& scan, const TaskCall& call);
void scan_apt(TaskScan& scan, const TaskCall& call);
void scan_download(TaskScan& scan, const TaskCall& call);
void scan_git(TaskScan& scan, const TaskCall& call);
void scan_hugging_face(TaskScan& scan, const TaskCall& call);
void scan_ollama(TaskScan& scan, const TaskCall& call);
void scan_model_options(TaskScan& scan, const TaskCall& call);
enum class TaskCodePlace : std::uint8_t { Inline, File };
void scan_python_code(TaskScan& scan, const ShellSource& code, TaskCodePlace place);
// False for a program that is not known to fetch what we cannot bundle.
bool scan_other_fetcher(TaskScan& scan, const TaskCall& call);

// What echo, printf, cat and tee print, when that is known.
std::optional<ShellSource> printed_by(TaskScan& scan, const TaskCall& call);

// Whether a URL or a host is the pod's own, the cluster's or the private network's.
bool is_cluster_address(const std::string& url);
// "https://HOST/PATH" from "$SKY_AIRGAP_MIRROR/files/HOST/PATH".
std::optional<std::string> url_behind_mirror(const std::string& url);
bool is_mirror_url(const std::string& url);
// With each gap in a URL's login as ${NAME}, which a list fills in from the head's environment.
std::string with_login_variables(const std::string& text);

// Under mirror_https, pods find and trust the mirror through variables that a task must leave
// alone.
std::optional<std::string> why_variable_hides_mirror(const TaskScan& scan, const std::string& name,
                                                     const std::string& value);
// For a line that sets or unsets a variable.
void check_task_variable(TaskScan& scan, const TaskCall& line, const std::string& name,
                         const std::string& value);
// For a call that sets a key of a client's configuration, such as git's http.proxy.
void check_client_settings(TaskScan& scan, const TaskCall& call);
// Reports the options with which a client would pass by the mirror or distrust it. `names` lists
// them.
void check_client_options(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                          std::string_view names);

// Bundles the revision, and has later lines find its files in `folder`.
void add_task_clone(TaskScan& scan, const std::string& folder, const GitEntry& entry);

bool is_local_model(const TaskScan& scan, const std::string& name);
bool is_hub_model_name(const std::string& name);  // With its owner.
// Adds a Hugging Face model or "datasets/NAME", or reports why it cannot. `patterns` are like
// "include=*.json".
void add_hub_model(TaskScan& scan, const TaskCall& call, const Wanted& name,
                   const std::string& revision, const Strings& patterns = {});

// How the advice for an unknown line ends, when the line can stay as it is.
constexpr const char* kThenIgnoreTheLine = "and end this line with '# sky-airgap: ignore'";

}  // namespace airgap
