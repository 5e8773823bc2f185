#pragma once

#include <wholestep/compile.h>

#include <optional>
#include <string>
#include <vector>

#include "codegen/llvm/jit.h"
#include "ir/graph.h"
#include "runtime/executable.h"
#include "runtime/image.h"

namespace wholestep::detail {

/// Where a program runs. Users get the defaults; tests try others.
struct Platform {
  codegen::llvm::Target target = codegen::llvm::Target::host();
  std::int64_t least_shared_work = runtime::RunOptions().least_shared_work;
};

/// A graph taken all the way to running code: through the cache if it is there, and else through the compiler.
class CompiledGraph {
 public:
  CompiledGraph(const ir::Graph& graph, const CompileOptions& options, const Platform& platform = {});

  [[nodiscard]] std::vector<Array> run(const std::vector<const Array*>& arguments);

  /// Adds this program's phases, kernels and events.
  void add_to(Report& report) const;

 private:
  runtime::Image compile(const ir::Graph& graph);
  /// Ends a phase that began when the last one ended.
  void end_phase(std::string_view name);

  CompileOptions options_;
  codegen::llvm::Target target_;
  std::vector<ir::Type> results_;
  bool cached_ = false;
  double phase_start_ = runtime::now();
  std::vector<Report::Event> phases_;
  codegen::llvm::LoadedCode code_;
  std::optional<runtime::Executable> executable_;
};

/// Everything that the code depends on, as a digest. Source lines are not part of it.
[[nodiscard]] std::string cache_key(const ir::Graph& graph, const CompileOptions& options,
                                    const codegen::llvm::Target& target, std::string_view build);

/// A digest of the compiler's own sources.
[[nodiscard]] std::string_view build_id();

/// See Program::dump.
[[nodiscard]] std::string dump_stage(const ir::Graph& graph, std::string_view stage, const CompileOptions& options);

[[nodiscard]] int team_size(const CompileOptions& options);

}  // namespace wholestep::detail
