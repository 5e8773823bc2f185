#include "frontends/cpp/compiled_graph.h"

#include <fmt/format.h>

#include <utility>

#include "codegen/llvm/render.h"
#include "codegen/lower.h"
#include "ir/printer.h"
#include "passes/pipeline.h"
#include "runtime/kernel_cache.h"

namespace wholestep::detail {
namespace {

using codegen::llvm::Target;

constexpr int max_threads = 1024;

Target in_float_mode(Target target, const CompileOptions& options) {
  target.machine.fma = target.machine.fma && options.fma;
  return target;
}

void expect_room(const std::vector<ir::Type>& results, std::int64_t arena_bytes) {
  auto needed = static_cast<double>(arena_bytes);
  for (const ir::Type& type : results) needed += static_cast<double>(type.bytes());
  const auto limit = static_cast<double>(runtime::memory_limit());
  if (needed <= limit) return;
  throw InputError(
      fmt::format("the program needs {:.3g} GB of memory, and {:.3g} GB is all there is", needed / 1e9, limit / 1e9));
}

std::int64_t checkpoint_budget(const CompileOptions& options) {
  if (options.checkpoint_bytes < 0) throw InputError("a memory budget cannot be negative");
  const std::int64_t limit = runtime::memory_limit();
  return options.checkpoint_bytes == 0 ? limit / 4 : std::min(options.checkpoint_bytes, limit);
}

ReversalPlan published(const runtime::Reversal& plan, const runtime::SlotSizes& sizes) {
  return {plan.steps, plan.taped_steps, plan.checkpoints, plan.repeated_steps, plan.bytes(sizes)};
}

}  // namespace

int team_size(const CompileOptions& options) {
  if (options.threads < 0 || options.threads > max_threads) {
    throw InputError(
        fmt::format("the number of threads must be 1 to {}, or 0 for all cores, not {}", max_threads, options.threads));
  }
  return options.threads == 0 ? runtime::available_cores() : options.threads;
}

std::string cache_key(const ir::Graph& graph, const CompileOptions& options, const Target& target,
                      std::string_view build) {
  return runtime::digest(fmt::format("{}\n{}\nfuse={}\n{}", build, in_float_mode(target, options).fingerprint(),
                                     options.fuse, ir::to_text(graph, {.source_lines = false})));
}

CompiledGraph::CompiledGraph(const ir::Graph& graph, const CompileOptions& options, const Platform& platform)
    : options_(options), target_(in_float_mode(platform.target, options)), results_(graph.types(graph.results)) {
  const int threads = team_size(options);
  const runtime::KernelCache cache;
  const std::string key = cache_key(graph, options, target_, build_id());
  const std::optional<std::string> entry = options.cache ? cache.load(key) : std::nullopt;
  cached_ = entry.has_value();
  end_phase("look in the cache");

  runtime::Image image = cached_ ? runtime::deserialise(*entry) : compile(graph);
  if (cached_) expect_room(results_, image.schedule.arena_bytes);
  if (options.cache && !cached_) cache.store(key, runtime::serialise(image));
  code_ = codegen::llvm::load_objects(image.objects, image.schedule.kernel_count);
  executable_.emplace(
      std::move(image.schedule), code_.kernels,
      runtime::RunOptions{threads, options.profile, platform.least_shared_work, checkpoint_budget(options)});
  end_phase("load");
}

runtime::Image CompiledGraph::compile(const ir::Graph& graph) {
  const ir::Plan plan = passes::make_plan(graph, {target_.machine, options_.fuse},
                                          [&](std::string_view pass, const auto&) { end_phase(pass); });
  expect_room(results_, plan.arena_bytes);
  codegen::Lowered lowered = codegen::lower(plan, target_.machine);
  end_phase("kernels");
  std::vector<std::string> objects =
      codegen::llvm::compile_units(codegen::llvm::render(lowered.module, target_), target_, team_size(options_));
  end_phase("llvm");
  return {std::move(lowered.schedule), std::move(objects)};
}

void CompiledGraph::end_phase(std::string_view name) {
  const double start = std::exchange(phase_start_, runtime::now());
  phases_.push_back({std::string(name), 0, start, phase_start_ - start});
}

std::vector<Array> CompiledGraph::run(const std::vector<const Array*>& arguments) {
  std::vector<const void*> inputs;
  inputs.reserve(arguments.size());
  for (const Array* argument : arguments) inputs.push_back(argument->bytes().data());
  std::vector<Array> results;
  std::vector<void*> outputs;
  results.reserve(results_.size());
  outputs.reserve(results_.size());
  for (const ir::Type& type : results_) outputs.push_back(results.emplace_back(type.dtype, type.shape).bytes().data());
  executable_->run(inputs, outputs);
  return results;
}

void CompiledGraph::add_to(Report& report) const {
  const ir::Schedule& schedule = executable_->schedule();
  const std::optional<runtime::Profile>& profile = executable_->profile();
  (cached_ ? report.kernels_cached : report.kernels_compiled) += schedule.kernel_count;
  report.arena_bytes += schedule.arena_bytes;
  for (const Report::Event& phase : phases_) report.phases.push_back({phase.name, phase.seconds});

  for (const runtime::Tape& tape : executable_->tapes()) {
    const runtime::SlotSizes sizes = tape.sizes();
    report.reversals.push_back(
        {sizes.state, sizes.state + sizes.residuals, tape.budget(), published(tape.last_plan(), sizes)});
  }

  const std::size_t first = report.kernels.size();
  report.kernels.resize(first + schedule.kernel_count);
  for (std::size_t i = 0; i < schedule.launches.size(); ++i) {
    const ir::Launch& launch = schedule.launches[i];
    Report::Kernel& kernel = report.kernels[first + launch.kernel];
    if (kernel.name.empty()) kernel = {launch.name, launch.bytes, launch.flops};
    if (!profile) continue;
    kernel.launches += profile->totals[i].count;
    kernel.seconds += profile->totals[i].seconds;
  }
  if (!profile) return;
  report.events.insert(report.events.end(), phases_.begin(), phases_.end());
  for (int thread = 0; thread < profile->timelines.size(); ++thread) {
    for (const auto& [launch, start, end] : profile->timelines[thread].events) {
      report.events.push_back({schedule.launches[launch].name, thread, start, end - start});
    }
  }
}

std::string dump_stage(const ir::Graph& graph, std::string_view stage, const CompileOptions& options) {
  if (stage == "graph") return ir::to_text(graph);
  if (stage == "dot") return ir::to_dot(graph);
  const Target target = in_float_mode(Target::host(), options);
  std::optional<std::string> text;
  std::vector<std::string_view> names;
  const ir::Plan plan =
      passes::make_plan(graph, {target.machine, options.fuse}, [&](std::string_view pass, const auto& print) {
        names.push_back(pass);
        if (pass == stage) text = print();
      });
  if (text) return *text;
  if (stage == "plan") return ir::to_text(plan);
  if (stage != "kernels" && stage != "llvm") {
    throw InputError(fmt::format("there is no stage '{}'; the stages are graph, dot, {}, plan, kernels and llvm", stage,
                                 fmt::join(names, ", ")));
  }
  const codegen::Module module = codegen::lower(plan, target.machine).module;
  if (stage == "kernels") return codegen::to_text(module);
  return fmt::to_string(fmt::join(codegen::llvm::render(module, target), "\n; ---- next unit ----\n\n"));
}

}  // namespace wholestep::detail

wholestep::ReversalPlan wholestep::Reversal::plan(std::int64_t steps) const {
  const runtime::SlotSizes sizes{checkpoint_bytes, step_bytes - checkpoint_bytes};
  if (budget < sizes.least_budget())
    throw InputError(fmt::format("the least budget for this loop is {} bytes", sizes.least_budget()));
  return detail::published(runtime::plan_reversal(sizes, budget, steps), sizes);
}
