#pragma once

#include <mutex>

#include "bundler/lock.hpp"

namespace airgap {

// The credentials that a list takes from the environment into a URL's path, where nothing else
// tells them from a folder. They stay ${NAME} in all that is written down. Any thread may call.
//
// Other variables are filled in for good: a new value must show as a change of the list.
class UrlSecrets {
 public:
  // As with_variables, and notes those credentials.
  std::string fill_in(const std::string& text);

  bool empty() const;
  std::string hidden(std::string text) const;
  std::string revealed(std::string text) const;
  Question hidden(Question question) const;
  Section hidden(Section section) const;
  Section revealed(Section section) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> values_;  // By "${NAME}".
};

}  // namespace airgap
