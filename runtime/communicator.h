#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

namespace wholestep::runtime {

/// How one rank reaches the others. One thread uses it at a time.
class Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual int rank() const = 0;
  /// Whether messages may lie in the memory of a GPU.
  [[nodiscard]] virtual bool reaches_gpu_memory() const = 0;

  /// These start a message, whose memory is in use until `wait` returns. Those between two ranks are matched in order.
  virtual void send(int peer, const void* data, std::int64_t bytes) = 0;
  virtual void receive(int peer, void* data, std::int64_t bytes) = 0;
  /// Moves them on as far as it can without waiting, for a transport that does nothing between calls.
  virtual void advance() {}
  virtual void wait() = 0;

  /// Whether every rank calls this within so many seconds. If not, no more messages can pass.
  [[nodiscard]] virtual bool all_arrive(double seconds) = 0;

  /// The value of each rank, in order.
  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  [[nodiscard]] std::vector<Value> all_gather(const Value& mine) {
    std::vector<Value> all(size());
    gather_bytes(&mine, all.data(), sizeof(Value));
    return all;
  }

 private:
  virtual void gather_bytes(const void* mine, void* all, int bytes_each) = 0;
};

}  // namespace wholestep::runtime
