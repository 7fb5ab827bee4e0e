#pragma once

#include "core/progress.hpp"
#include "skypilot/record/exchange.hpp"
#include "skypilot/task/record_file.hpp"
#include "skypilot/task/runnable.hpp"

namespace airgap {

// Joins each chain of redirects into one exchange, with its first URL and its last outcome.
std::vector<Exchange> fetches_among(const std::vector<Exchange>& exchanges);

// Throws Code::DownloadFailed for a fetch that the task needed and did not get.
void require_fetched(const std::vector<Exchange>& fetches, const RunnableTask& task);

// The entries that bring those fetches, line by line. `hub` has no final slash.
std::vector<RecordedLine> entries_for(const std::vector<Exchange>& fetches,
                                      const RunnableTask& task, const std::string& hub,
                                      TaskEnding ending, Progress& progress);

}  // namespace airgap
