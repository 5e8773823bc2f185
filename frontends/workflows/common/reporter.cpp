#include "frontends/workflows/common/reporter.h"

#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {

Reporter::Reporter(Observer observer) : observer_(std::move(observer)) {
  const Observer silent;
  const auto complete = [&](auto... members) {
    ((observer_.*members = observer_.*members ? observer_.*members : silent.*members), ...);
  };
  complete(&Observer::note, &Observer::warning, &Observer::stage, &Observer::progress, &Observer::frame,
           &Observer::wants_stop, &Observer::offer_rescue);
}

void Reporter::warn(std::string_view message) { observer_.warning(warnings_.emplace_back(message)); }

void Reporter::stage(const std::string& name, const std::string& message) {
  events_.push_back({seconds(), name, message});
  observer_.stage(name, message);
}

bool Reporter::should_stop() const {
  bool wants = false;
  on_each_rank([&] { wants = observer_.wants_stop(); });
  return on_any_rank(wants);
}

Result Reporter::result(std::string summary, Costs costs, Paths files, const std::string& profile) const {
  costs.total_seconds = seconds();
  return {std::move(summary), from_lead(profile), std::move(files), warnings_, std::move(costs)};
}

ProgressMeter::~ProgressMeter() {
  progress_.is_over = true;
  try {
    observer_.progress(progress_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the work may be unwinding from this very exception.
  }
}

void ProgressMeter::update(std::int64_t done, std::string remark) {
  progress_.done = done;
  progress_.seconds = stopwatch_.seconds();
  progress_.remark = std::move(remark);
  observer_.progress(progress_);
}

Stoppable::Stoppable(const Reporter& reporter, const FolderLock& lock, Keep keep)
    : reporter_(reporter), keep_(std::move(keep)) {
  reporter_.observer().offer_rescue([this, &lock] {
    const std::string kept = keep_();
    lock.remove_file();
    return "interrupted" + kept;
  });
}

void Stoppable::stop() const {
  std::string kept;
  on_lead([&] { kept = keep_(); });
  throw Interrupted("interrupted" + from_lead(kept));
}

void Stoppable::stop_if_asked() const {
  if (reporter_.should_stop()) stop();
}

}  // namespace wholestep::workflows
