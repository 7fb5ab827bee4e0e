#pragma once

#include <map>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "wheelhouse/store/artifact_kind.hpp"

namespace airgap {

// What a source needs to remember beyond the common fields. Empty values are not written.
struct Notes {
  std::map<std::string, std::string> texts;
  std::map<std::string, Strings> lists;

  std::string text(const std::string& key) const;
  Strings list(const std::string& key) const;
};

// One file of a bundle, and where to get it again. With neither URL nor path, we made it.
struct Pin {
  ArtifactKind kind = ArtifactKind::File;
  std::string name, version;
  Blob blob;
  std::string url;   // Public.
  std::string path;  // On the head; see Paths::portable.
  // When set, the URL or path is that of an archive, and the blob is this member of it.
  std::string member;
  Blob archive;
  Notes notes;

  std::string label() const;
};

// All that a source's answer depends on, the upstreams aside. An equal question is not asked again.
struct Question {
  Strings asked;  // The user's entries, with their files read in.
  Strings given;  // What counts of the target and of other sources' answers.
  bool operator==(const Question&) const = default;
};

// One source's part of a lock.
struct Section {
  Question question;
  Notes notes;
  std::vector<Pin> pins;

  const Pin* find(ArtifactKind kind, std::string_view name) const;
  void sort_pins();
};
using Sections = std::map<std::string, Section>;  // By the source's name.

struct LockedEnvironment {
  Target target;
  Sections sections;
};

Error invalid_lock(std::string cause);

inline constexpr std::size_t kMaxLockBytes = 256UL << 20;

// airgap.lock, which is TOML.
struct Lock {
  std::map<std::string, LockedEnvironment> environments;

  // Throws Code::LockInvalid with the line, or Code::FormatTooNew.
  static Lock parse(std::string_view text, const std::string& file);
  std::string serialize() const;
};

}  // namespace airgap
