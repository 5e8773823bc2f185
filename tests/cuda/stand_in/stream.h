#pragma once

#include <deque>
#include <limits>
#include <thread>
#include <utility>

#include "tests/cuda/stand_in/graph.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {

enum class CaptureMode { global, thread_only, relaxed };

/// Does its work as late as CUDA allows, when the host waits for it, so that a missing wait leaves stale results.
class Stream {
 public:
  struct Capture {
    CaptureMode mode;
    std::shared_ptr<Graph> graph;
    std::thread::id thread = std::this_thread::get_id();
    bool valid = true;
    /// How many nodes the next will follow, and that number as the handle of the last of them.
    std::size_t followed = 0;
    void* last = nullptr;
  };

  [[nodiscard]] bool capturing() const { return capture_.has_value(); }
  [[nodiscard]] Capture& capture() {
    require(capturing(), Status::illegal_state, "the stream is not capturing");
    return *capture_;
  }

  void submit(std::function<void()> work) {
    if (!capture_) return queue_.push_back({std::move(work)});
    require(capture_->valid, Status::capture_invalidated, "an earlier error spoiled the capture");
    std::vector<Node>& nodes = capture_->graph->nodes;
    require(capture_->followed == nodes.size(), Status::illegal_state, "a node would run beside one added by hand");
    nodes.push_back({std::move(work)});
    ++capture_->followed;
  }

  void submit(const Graph& graph) { queue_.insert(queue_.end(), graph.nodes.begin(), graph.nodes.end()); }

  /// Works until `is_enough`, or until it has run so many nodes. If some work fails, the rest is dropped.
  void advance(const DeviceMemory& memory, const std::function<bool()>& is_enough, std::size_t most_nodes) try {
    if (queue_.empty()) return;
    const DeviceMemory::Access access(memory);
    for (; most_nodes > 0 && !queue_.empty() && !is_enough(); --most_nodes) run_first();
    memory.require_clean_margins(access);
  } catch (const Refusal&) {
    queue_.clear();
    throw;
  }

  void finish(const DeviceMemory& memory) {
    advance(memory, [] { return false; }, std::numeric_limits<std::size_t>::max());
  }

  void begin_capture(CaptureMode mode, std::shared_ptr<Graph> graph) {
    require(!capture_, Status::illegal_state, "the stream is already capturing");
    capture_ = Capture{mode, std::move(graph)};
  }

  [[nodiscard]] std::shared_ptr<Graph> end_capture() {
    require(capture().mode == CaptureMode::relaxed || began_on_this_thread(), Status::capture_wrong_thread,
            "another thread began the capture");
    Capture ended = *std::exchange(capture_, std::nullopt);
    require(ended.valid, Status::capture_invalidated, "an earlier error spoiled the capture");
    return std::move(ended.graph);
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
  void run_first() {
    const Node node = std::move(queue_.front());
    queue_.pop_front();
    if (node.work) return node.work();
    const std::optional<bool> value = std::exchange(node.condition->value, std::nullopt);
    require(value.has_value(), Status::launch_failed, "nothing has set the condition of a node");
    if (!*value) return;
    if (node.repeats) queue_.push_front(node);
    queue_.insert(queue_.begin(), node.body->nodes.begin(), node.body->nodes.end());
  }

  [[nodiscard]] bool began_on_this_thread() const { return capture_->thread == std::this_thread::get_id(); }

  std::deque<Node> queue_;
  std::optional<Capture> capture_;
};

}  // namespace wholestep::stand_in
