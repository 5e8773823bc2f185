#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {

using Work = std::function<void()>;
using Graph = std::vector<Work>;

enum class CaptureMode { global, thread_only, relaxed };

/// Does its work as late as CUDA allows, when the host waits for it, so that a missing wait leaves stale results.
class Stream {
 public:
  [[nodiscard]] bool capturing() const { return capture_.has_value(); }

  void submit(Work work) {
    require(!capture_ || capture_->valid, Status::capture_invalidated, "an earlier error spoiled the capture");
    (capture_ ? capture_->graph : queue_).push_back(std::move(work));
  }

  /// If some work fails, the rest is dropped.
  void finish(const DeviceMemory& memory) {
    if (queue_.empty()) return;
    const DeviceMemory::Access access(memory);
    for (const Work& work : std::exchange(queue_, {})) work();
    memory.require_clean_margins(access);
  }

  void begin_capture(CaptureMode mode) {
    require(!capture_, Status::illegal_state, "the stream is already capturing");
    capture_ = Capture{.mode = mode, .thread = std::this_thread::get_id()};
  }

  [[nodiscard]] Graph end_capture() {
    require(capturing(), Status::illegal_state, "the stream is not capturing");
    require(capture_->mode == CaptureMode::relaxed || began_on_this_thread(), Status::capture_wrong_thread,
            "another thread began the capture");
    Capture capture = *std::exchange(capture_, std::nullopt);
    require(capture.valid, Status::capture_invalidated, "an earlier error spoiled the capture");
    return std::move(capture.graph);
  }

  /// For calls on this stream that cannot be captured. Making one spoils the capture.
  void require_no_capture() {
    if (!capture_) return;
    capture_->valid = false;
    throw Refusal{Status::capture_unsupported, "this call is not allowed while a stream is capturing"};
  }

  /// For calls that name no stream. Those of other threads are barred only by a global capture.
  void require_no_capture_in_reach() {
    if (capture_ && (capture_->mode == CaptureMode::global || began_on_this_thread())) require_no_capture();
  }

 private:
  struct Capture {
    CaptureMode mode;
    std::thread::id thread;
    bool valid = true;
    Graph graph;
  };

  [[nodiscard]] bool began_on_this_thread() const { return capture_->thread == std::this_thread::get_id(); }

  Graph queue_;
  std::optional<Capture> capture_;
};

}  // namespace wholestep::stand_in
