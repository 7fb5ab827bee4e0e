#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/settings.hpp"

namespace airgap {

void plan_clock(const Facts& facts, const Wishes& wishes, Draft& draft) {
  constexpr std::int64_t kMeasurableSkewS = 2;
  const std::int64_t skew_s = std::abs(facts.clock_skew_s);
  if (skew_s <= kMeasurableSkewS) return;

  const std::string finding = fmt::format("its clock is {} s {} the head's", skew_s,
                                          facts.clock_skew_s > 0 ? "ahead of" : "behind");
  if (facts.in_container && (wishes.set_clock || skew_s > kHarmfulSkewS)) {
    throw Error{Code::ClockSkew, finding + ", and --set-clock cannot set a container's clock",
                "set the clock of the container's host, or the head's"};
  }
  if (wishes.set_clock) {
    draft.act({Verb::SetClock}, std::nullopt);
    if (wishes.ntp.empty() && !facts.tree.exists("/sbin/hwclock")) {
      draft.note(
          "with no hwclock and no ntp, the old time returns at the next boot: add util-linux-extra "
          "to install.apt");
    }
  } else if (skew_s > kHarmfulSkewS) {
    throw Error{Code::ClockSkew, finding,
                "run 'sky-airgap node setup --set-clock' to copy the head's time"};
  } else {
    draft.note(finding + "; 'node setup --set-clock' copies the head's time");
  }
}

}  // namespace airgap
