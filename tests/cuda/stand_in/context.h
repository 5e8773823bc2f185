#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>

#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/module.h"
#include "tests/cuda/stand_in/stream.h"

namespace wholestep::stand_in {

/// Owns the objects of one kind that the caller has handles to, so that a stale or foreign handle is refused.
template <class Object>
class Handles {
 public:
  [[nodiscard]] Object* add(Object object) {
    const auto owner = std::make_shared<Object>(std::move(object));
    objects_.emplace(owner.get(), owner);
    return owner.get();
  }

  [[nodiscard]] const std::shared_ptr<Object>& at(const Object* handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), Status::invalid_handle, "the handle was destroyed or never made");
    return found->second;
  }

  [[nodiscard]] bool contains(const Object* handle) const { return objects_.contains(handle); }
  void remove(const Object* handle) { objects_.erase(at(handle).get()); }

  [[nodiscard]] auto begin() const { return objects_.begin(); }
  [[nodiscard]] auto end() const { return objects_.end(); }

 private:
  std::map<const Object*, std::shared_ptr<Object>> objects_;
};

using Module = std::map<std::string, Kernel*>;

struct Event {
  using Time = std::optional<std::chrono::steady_clock::time_point>;
  bool timed;
  bool captured = false;
  Stream* stream = nullptr;
  std::shared_ptr<Time> last_record;  ///< Null until recorded, then empty until the stream gets that far.
};

/// Everything that the caller has made.
struct Context {
  DeviceMemory memory;
  std::map<std::byte*, std::vector<std::byte>> host_memory;
  Handles<Stream> streams;
  Handles<Module> modules;
  Handles<Kernel> kernels;
  Handles<Graph> graphs;
  /// Of conditional nodes, which own them.
  Handles<Graph> bodies;
  Handles<Condition> conditions;
  Handles<Graph> executable_graphs;
  Handles<Event> events;
  Stream* default_stream = streams.add({});

  [[nodiscard]] Stream& stream(const Stream* handle) const {
    return *streams.at(handle != nullptr ? handle : default_stream);
  }

  void require_no_capture() const {
    for (const auto& [handle, stream] : streams) stream->require_no_capture_in_reach();
  }

  void finish_all_streams() const {
    require_no_capture();
    for (const auto& [handle, stream] : streams) stream->finish(memory);
  }
};

}  // namespace wholestep::stand_in
