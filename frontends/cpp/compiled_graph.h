#pragma once

#include <wholestep/compile.h>

#include <mutex>
#include <string>
#include <vector>

#include "frontends/cpp/backend.h"
#include "ir/fork.h"
#include "ir/graph.h"
#include "passes/shard/shard.h"

namespace wholestep::detail {

/// Where a program runs. Users get what their options ask for; tests try others.
struct Platform {
  std::shared_ptr<const Backend> backend;
  std::int64_t least_shared_work = runtime::RunOptions().least_shared_work;
};

/// What is known of a program's arguments beyond their types.
struct ArgumentTraits {
  /// So many of the last have the same values in every run.
  int fixed = 0;
  /// Those of which each rank has only its part. Empty for none.
  ir::Mask scattered;
};

/// A graph taken all the way to running code: through the cache if it is there, and else through the compiler.
class CompiledGraph {
 public:
  /// If the options shard it, this is one rank's part, and all ranks must make theirs together.
  CompiledGraph(const ir::Graph& graph, const CompileOptions& options, const Platform& platform,
                const ArgumentTraits& arguments = {});

  /// `lock`, if given, guards this object. It is let go during the run, and calls that overlap get memory of their own.
  [[nodiscard]] Leaves run(const Leaves& arguments, std::unique_lock<ir::ForkSafeMutex>* lock = nullptr);
  [[nodiscard]] const runtime::Image& image() const { return image_; }
  [[nodiscard]] const std::optional<passes::Shard>& shard() const { return shard_; }

  /// Adds this program's phases, kernels and events.
  void add_to(Report& report) const;

 private:
  runtime::Image compile(const ir::Graph& graph, bool fuse);
  [[nodiscard]] std::unique_ptr<runtime::Executable> take_executable();
  [[nodiscard]] Tensor unfilled_result(const ir::Type& type) const;
  [[nodiscard]] bool keeps_to_card() const { return backend_->machine().gpu && !shard_; }
  /// Ends a phase that began when the last one ended.
  void end_phase(std::string_view name);

  std::shared_ptr<const Backend> backend_;
  std::optional<passes::Shard> shard_;
  runtime::RunOptions run_options_;
  std::vector<ir::Type> results_;
  bool cached_ = false;
  double phase_start_ = runtime::now();
  std::vector<Report::Event> phases_;
  runtime::Image image_;
  /// Those that are not running. Code for a named architecture is not loaded until it is run.
  std::vector<std::unique_ptr<runtime::Executable>> executables_;
};

/// If set, it sees each graph that a Program is about to compile, and may change the options. That is how one suite of
/// tests serves every back end.
using Intercept = CompileOptions (*)(const ir::Graph& graph, CompileOptions options);
inline Intercept intercept = nullptr;

[[nodiscard]] CompiledGraph compile_graph(const ir::Graph& graph, CompileOptions options,
                                          const ArgumentTraits& arguments = {});

/// Everything that the code depends on, as a digest. Source lines are not part of it.
[[nodiscard]] std::string cache_key(const ir::Graph& graph, bool fuse, const Backend& backend, std::string_view build);

/// A digest of the compiler's own sources.
[[nodiscard]] std::string_view build_id();

/// See Program::estimate.
[[nodiscard]] Cost estimate_cost(const ir::Graph& graph, const CompileOptions& options,
                                 const ArgumentTraits& arguments);

/// See Program::dump.
[[nodiscard]] std::string dump_stage(const ir::Graph& graph, std::string_view stage, const CompileOptions& options,
                                     const ArgumentTraits& arguments = {});

}  // namespace wholestep::detail
