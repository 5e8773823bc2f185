#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <typeindex>
#include <utility>
#include <vector>

#include <wholestep/control.h>
#include <wholestep/machine.h>
#include <wholestep/ranks.h>

namespace wholestep {

struct CompileOptions {
  /// The size of the thread team; 0 for one thread per core that the process may use. Results do not depend on it.
  int threads = 0;
  /// Whether operations share kernels. Turn it off to see each one's cost.
  bool fuse = true;
  /// Whether a * b + c is rounded once, on processors that can.
  bool fma = true;
  /// Whether compiled code is kept on disk and looked for there.
  bool cache = true;
  /// Whether kernels are timed as they run.
  bool profile = false;
  /// The most memory that reverse mode may keep for the steps of loops; 0 for a quarter of the device's. What
  /// does not fit is computed again. Results do not depend on it, and neither does the compiled code.
  std::int64_t checkpoint_bytes = 0;
  Device device = Device::cpu;
  /// What to compile for, if not the device at hand: x86-64, x86-64-v2, -v3 or -v4, or a GPU's such as sm_90.
  /// `prepare` then needs no such device.
  std::string architecture;
  /// How the ranks of an MPI job share the work. Results do not depend on it.
  Sharding sharding;
};

/// What an export calls its arguments and its results: one name for each tensor, in the order of their trees.
/// An empty list stands for argument_0, argument_1, ... or result_0, result_1, ...
struct ExportNames {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
};

/// How reverse mode gets back through a loop. It keeps a tape of the last steps, and checkpoints from which it computes
/// the earlier ones again, on the binomial schedule of Griewank.
struct ReversalPlan {
  std::int64_t steps = 0;
  /// The length of the tape. If this is `steps`, nothing is computed again.
  std::int64_t taped_steps = 0;
  std::int64_t checkpoints = 0;
  /// Steps that are computed again, counting each time.
  std::int64_t repeated_steps = 0;
  std::int64_t bytes = 0;
};

/// A loop that a program runs in reverse.
struct Reversal {
  /// What a checkpoint takes, and what a step on the tape takes, which includes one.
  std::int64_t checkpoint_bytes = 0;
  std::int64_t step_bytes = 0;
  /// Its share of CompileOptions::checkpoint_bytes.
  std::int64_t budget = 0;
  /// What it did when it last ran.
  ReversalPlan last;

  /// What it will do for so many steps.
  [[nodiscard]] ReversalPlan plan(std::int64_t steps) const;
};

/// What a program would take on a device, judged from its plan. A loop that ends on a test is taken to make a few
/// passes, and a branch to go the longer way.
struct Cost {
  struct Work {
    double launches = 0;
    /// How often a GPU stands idle while the host reads a result and decides what comes next.
    double host_waits = 0;
    double bytes = 0;
    double flops = 0;
    /// Good to a factor of two or three.
    double seconds = 0;
  };

  /// One step of the outermost loops whose counts are given at run time, and all that is outside those.
  Work step;
  Work rest;
};

/// What compiling and running a program has cost so far.
struct Report {
  struct Phase {
    std::string name;
    double seconds = 0;
  };
  struct Kernel {
    std::string name;
    /// The memory traffic and arithmetic of one launch. An FFT counts as 5 n log2(n) operations, half if real.
    std::int64_t bytes = 0;
    std::int64_t flops = 0;
    /// Counted only with CompileOptions::profile. The time includes waiting for the slowest thread.
    std::int64_t launches = 0;
    double seconds = 0;
    /// On a GPU: for each thread, and shared by each block.
    int registers = 0;
    int spilled_bytes = 0;
    int shared_bytes = 0;
  };

  int threads = 0;
  int kernels_compiled = 0;
  int kernels_cached = 0;
  /// Working memory, beyond arguments and results.
  std::int64_t arena_bytes = 0;
  std::vector<Phase> phases;
  std::vector<Kernel> kernels;
  std::vector<Reversal> reversals;
  /// With CompileOptions::profile: the phases and each thread's first launches, for trace_json.
  struct Event {
    std::string name;
    int thread = 0;
    double start = 0;
    double seconds = 0;
  };
  std::vector<Event> events;
  /// Of all its variants together.
  Cost cost;
};

/// The events of some reports in the Chrome trace format, which Perfetto opens.
[[nodiscard]] std::string trace_json(const std::vector<Report>& reports);

namespace detail {

/// The part of Program that does not depend on C++ types.
class Variants {
 public:
  /// Makes a result tree, of a type that the caller knows, from its leaves.
  using Rebuild = std::function<std::shared_ptr<void>(const Leaves&)>;
  /// The arguments of a call, and how to record the function for them.
  struct Call {
    std::type_index form;
    std::vector<std::size_t> sizes;
    Leaves arguments;
    std::function<std::pair<Leaves, Rebuild>(const Leaves&)> record;
  };

  explicit Variants(const CompileOptions& options);
  void prepare(const Call& call) const;
  void save(const std::filesystem::path& file, const ExportNames& names, const Call& call) const;
  [[nodiscard]] std::shared_ptr<void> run(const Call& call) const;
  [[nodiscard]] std::string dump(std::string_view stage, const Call& call) const;
  [[nodiscard]] Cost estimate(const Call& call) const;
  [[nodiscard]] static Leaves captured(const Call& call);
  [[nodiscard]] Report report() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

[[nodiscard]] bool is_recording();

}  // namespace detail

/// A function over trees of tensors that runs as compiled code.
///
/// It is recorded and compiled when first called with given shapes and types; new values reuse that code. Whatever
/// the function captures is read at that time. Copies share the code. Calls from several threads take turns, unless
/// the program is for one thread and is not profiled.
template <class Function>
class Program {
 public:
  Program(Function function, const CompileOptions& options) : function_(std::move(function)), variants_(options) {}

  template <class... Arguments>
    requires detail::Takes<Function, Arguments...>
  auto operator()(const Arguments&... arguments) const {
    using Result = std::decay_t<std::invoke_result_t<const Function&, const detail::Argument<Arguments>&...>>;
    if (detail::is_recording()) return Result(function_(detail::Argument<Arguments>(arguments)...));
    return std::move(*std::static_pointer_cast<Result>(variants_.run(call(arguments...))));
  }

  /// Compiles for arguments like these, without running.
  template <class... Arguments>
  void prepare(const Arguments&... arguments) const {
    variants_.prepare(call(arguments...));
  }

  /// Compiles for arguments like these, and writes one file that ExportedProgram runs without a compiler. The file
  /// holds the tensors that the function captures, and none of the examples' values.
  template <class... Arguments>
  void save(const std::filesystem::path& file, const ExportNames& names, const Arguments&... examples) const {
    variants_.save(file, names, call(examples...));
  }

  /// The program as text at one stage: "graph" as recorded, "dot" (the same for Graphviz), the name of any pass for
  /// the state after it, "plan", "kernels", "llvm" or "cuda". An unknown stage is an InputError that lists them.
  template <class... Arguments>
  [[nodiscard]] std::string dump(std::string_view stage, const Arguments&... arguments) const {
    return variants_.dump(stage, call(arguments...));
  }

  /// It is planned for arguments like these, but not compiled, so a named architecture needs no toolkit.
  template <class... Arguments>
  [[nodiscard]] Cost estimate(const Arguments&... arguments) const {
    return variants_.estimate(call(arguments...));
  }

  /// The tensors that the function uses besides such arguments. They are the last parameters of its graph.
  template <class... Arguments>
  [[nodiscard]] std::vector<Tensor> captured(const Arguments&... arguments) const {
    return detail::Variants::captured(call(arguments...));
  }

  [[nodiscard]] Report report() const { return variants_.report(); }

 private:
  template <class... Arguments>
  detail::Variants::Call call(const Arguments&... arguments) const {
    using Tuple = std::tuple<detail::Argument<Arguments>...>;
    const Tuple tuple{detail::Argument<Arguments>(arguments)...};
    const auto record = [this, tuple](const detail::Leaves& leaves) {
      const auto result = std::apply(function_, detail::unflatten(tuple, leaves));
      const detail::Variants::Rebuild rebuild = [result](const detail::Leaves& values) {
        return std::make_shared<std::decay_t<decltype(result)>>(detail::unflatten(result, values));
      };
      return std::pair{detail::flatten(result), rebuild};
    };
    return {typeid(Tuple), detail::range_sizes(tuple), detail::flatten(tuple), record};
  }

  Function function_;
  detail::Variants variants_;
};

template <class Function>
[[nodiscard]] Program<Function> compile(Function function, const CompileOptions& options = {}) {
  return {std::move(function), options};
}

}  // namespace wholestep
