#pragma once

#include "bundler/lock.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// The name of the pinned package's file.
std::string conda_file_name(const Pin& pin);

// repodata.json for the pins that lie in this channel and subdir, from their locked records.
std::string repodata_for(const std::vector<Pin>& pins, const std::string& channel,
                         const std::string& subdir);

// Whether repodata_for gives the same bytes in whatever order the pins are. It does not when one
// file was pinned with two different records.
bool has_one_record_each(const std::vector<Pin>& pins);

// The Python distributions that a conda package installs, as "NAME==VERSION". Their names often
// differ from the package's: pytorch installs torch.
Strings distributions_in(const OpenBlob& package, std::string_view label);

}  // namespace airgap
