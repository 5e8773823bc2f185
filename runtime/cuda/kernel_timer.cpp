#include "runtime/cuda/kernel_timer.h"

namespace wholestep::runtime::cuda {

KernelTimer::KernelTimer(Profile& profile, Handle stream) : profile_(profile), stream_(stream) {
  constexpr std::size_t launches_in_flight = 1024;
  launches_.reserve(launches_in_flight);
  while (events_.size() < 2 * launches_in_flight) {
    events_.push_back(create("make an event", driver().cuEventCreate, driver().cuEventDestroy, 0U));
  }
}

void KernelTimer::record(std::size_t event) const {
  expect(driver().cuEventRecord(events_[event].get(), stream_), "record an event");
}

void KernelTimer::begin(int launch) {
  if (2 * launches_.size() == events_.size()) collect();
  if (launches_.empty()) start_ = now();
  record(2 * launches_.size());
  launches_.push_back(launch);
}

void KernelTimer::end() { record(2 * launches_.size() - 1); }

void KernelTimer::collect() {
  expect(driver().cuStreamSynchronize(stream_), "run a kernel");
  const auto seconds = [&](std::size_t from, std::size_t to) {
    float milliseconds = 0;
    expect(driver().cuEventElapsedTime(&milliseconds, events_[from].get(), events_[to].get()), "time a kernel");
    return milliseconds / 1e3;
  };
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const double start = start_ + seconds(0, 2 * i);
    const double duration = seconds(2 * i, 2 * i + 1);
    ++profile_.totals[launches_[i]].count;
    profile_.totals[launches_[i]].seconds += duration;
    profile_.timelines[0].record({launches_[i], start, start + duration});
  }
  launches_.clear();
}

}  // namespace wholestep::runtime::cuda
