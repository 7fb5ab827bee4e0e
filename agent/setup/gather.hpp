#pragma once

#include <chrono>

#include "protocol/node.hpp"
#include "settings/facts.hpp"

namespace airgap {

Greeting greet();

// Empty when the program is missing, fails or hangs.
std::string output_or_nothing(Strings argv);
// What follows `lead` on the first line that has it.
std::string value_after(const std::string& text, std::string_view lead);

// How far this machine's clock is ahead of the head's.
std::chrono::milliseconds skew_from(std::int64_t head_time_ms);

// Fills in what only a running system can tell.
void gather_live_facts(Facts& facts);

std::optional<FileLimit> limit_of_process(const std::string& pid);
// The limit that a newly started systemd service gets.
std::optional<FileLimit> limit_of_new_service();

// As its driver names it; empty when there is none.
std::string accelerator_product();

fs::path kernel_value_path(const std::string& key);

}  // namespace airgap
