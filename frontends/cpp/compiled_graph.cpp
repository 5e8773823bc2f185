#include "frontends/cpp/compiled_graph.h"

#include <fmt/format.h>

#include <utility>

#include "frontends/cpp/cost.h"
#include "frontends/cpp/gpu_memory.h"
#include "frontends/cpp/ranks.h"
#include "frontends/cpp/trace.h"
#include "ir/printer.h"
#include "passes/pipeline.h"
#include "runtime/host.h"
#include "runtime/kernel_cache.h"

namespace wholestep::detail {
namespace {

ReversalPlan published(const runtime::Reversal& plan, const runtime::SlotSizes& sizes) {
  return {plan.steps, plan.taped_steps, plan.checkpoints, plan.repeated_steps, plan.bytes(sizes)};
}

/// Either language can be asked for, whatever the device.
std::shared_ptr<const Backend> backend_to_dump(std::string_view stage, const CompileOptions& options) {
  if (stage == "llvm" && options.device != Device::cpu) return make_backend({.fma = options.fma});
  if (stage != "cuda" || options.device == Device::cuda) return make_backend(options);
  return make_backend({.fma = options.fma, .device = Device::cuda, .architecture = "sm_90"});
}

std::optional<passes::Shard> shard_for(const Sharding& sharding, const ArgumentTraits& arguments) {
  std::optional<passes::Partition> partition = partition_for(sharding);
  if (!partition) return std::nullopt;
  return passes::Shard{*std::move(partition), ranks::index(), arguments.scattered, sharding.scatters};
}

/// The key of one rank's part of a program. Ranks that differ in the rest would wait for each other for ever, or round
/// differently.
std::string key_of_part(const std::string& key, const passes::Shard& shard) {
  const std::string common = runtime::digest(fmt::format(
      "{}\n{} over {}\n{:d} to {}", key, to_string(shard.partition.grid()), to_string(shard.partition.counts()),
      fmt::join(shard.scattered_arguments, ""), shard.scatters_results));
  const std::vector<std::size_t> all = world().all_gather(std::hash<std::string>()(common));
  if (const auto odd = std::ranges::adjacent_find(all, std::not_equal_to()); odd != all.end()) {
    throw InputError(fmt::format(
        "ranks {} and {} are not compiling the same program for the same kind of processor; if the machines "
        "differ, name an architecture that all have, such as x86-64-v3",
        odd - all.begin(), odd - all.begin() + 1));
  }
  return runtime::digest(fmt::format("{} rank {}", common, shard.rank));
}

}  // namespace

std::string cache_key(const ir::Graph& graph, bool fuse, const Backend& backend, std::string_view build) {
  return runtime::digest(fmt::format("{}\n{}\nfuse={}\n{}", build, backend.fingerprint(), fuse,
                                     ir::to_text(graph, {.source_lines = false})));
}

CompiledGraph::CompiledGraph(const ir::Graph& graph, const CompileOptions& options, const Platform& platform,
                             const ArgumentTraits& arguments)
    : backend_(platform.backend),
      shard_(shard_for(options.sharding, arguments)),
      run_options_{runtime::team_size(options.threads),
                   options.profile,
                   options.checkpoint_bytes,
                   arguments.fixed,
                   platform.least_shared_work,
                   shard_ ? &world() : nullptr},
      results_(graph.types(graph.results)) {
  const runtime::KernelCache cache;
  std::string key = cache_key(graph, options.fuse, *backend_, build_id());
  if (shard_) key = key_of_part(key, *shard_);
  const std::optional<std::string> entry = options.cache ? cache.load(key) : std::nullopt;
  cached_ = entry.has_value();
  end_phase("look in the cache");

  image_ = cached_ ? runtime::deserialise(*entry) : compile(graph, options.fuse);
  if (options.architecture.empty()) executables_.push_back(backend_->load(image_, run_options_));
  if (options.cache && !cached_) cache.store(key, runtime::serialise(image_));
  end_phase("load");
}

runtime::Image CompiledGraph::compile(const ir::Graph& graph, bool fuse) {
  const ir::Plan plan = passes::make_plan(graph, {backend_->machine(), fuse, shard_},
                                          [&](std::string_view pass, const auto&) { end_phase(pass); });
  codegen::Lowered lowered = codegen::lower(plan, backend_->machine());
  end_phase("kernels");
  runtime::Image image = backend_->compile(std::move(lowered), run_options_.threads);
  end_phase(backend_->language());
  return image;
}

void CompiledGraph::end_phase(std::string_view name) {
  const double start = std::exchange(phase_start_, runtime::now());
  phases_.push_back({std::string(name), 0, start, phase_start_ - start});
}

std::unique_ptr<runtime::Executable> CompiledGraph::take_executable() {
  const ir::ForkDelay delay;
  if (executables_.empty()) return backend_->load(image_, run_options_);
  std::unique_ptr<runtime::Executable> executable = std::move(executables_.back());
  executables_.pop_back();
  return executable;
}

Tensor CompiledGraph::unfilled_result(const ir::Type& type) const {
  if (shard_ && shard_->scatters_results) {
    const passes::Partition& partition = shard_->partition;
    const Shape own = passes::shape_of(partition.owned(type.shape, partition.natural_split(type.shape), shard_->rank));
    return scattered_tensor(Array::unfilled(type.dtype, own), type.shape, partition);
  }
  const std::optional<Tensor> kept = keeps_to_card() && type.size() > 1 ? unfilled_on_gpu(type) : std::nullopt;
  return kept ? *kept : Tensor(Array::unfilled(type.dtype, type.shape));
}

Leaves CompiledGraph::run(const Leaves& arguments, std::unique_lock<ir::ForkSafeMutex>* lock) {
  const auto put_back = [&](runtime::Executable* executable) {
    if (lock != nullptr) lock->lock();
    const ir::ForkDelay delay;
    executables_.emplace_back(executable);
  };
  const std::unique_ptr<runtime::Executable, decltype(put_back)> executable(take_executable().release(), put_back);
  if (lock != nullptr) lock->unlock();

  runtime::OnCard on_card;
  const auto address_of = [&](const Tensor& x) -> const void* {
    if (!keeps_to_card() || !x.state()->on_gpu) return ranks::own_part(x).bytes().data();
    return *on_card.insert(x.state()->on_gpu->on_card.address()).first;
  };
  Leaves results = ir::mapped(results_, [&](const ir::Type& type) { return unfilled_result(type); });
  // Nothing else has seen the results yet.
  const std::vector<void*> outputs =
      ir::mapped(results, [&](const Tensor& x) { return const_cast<void*>(address_of(x)); });
  const std::vector<const void*> inputs = ir::mapped(arguments, address_of);
  executable->run(inputs, outputs, on_card);
  return results;
}

void CompiledGraph::add_to(Report& report) const {
  const ir::Schedule& schedule = image_.schedule;
  const runtime::Executable* executable = executables_.empty() ? nullptr : executables_.back().get();
  const runtime::Profile* profile = executable && executable->profile() ? &*executable->profile() : nullptr;
  (cached_ ? report.kernels_cached : report.kernels_compiled) += schedule.kernel_count;
  detail::add_to(report.cost, backend_->cost(schedule, run_options_.threads, image_.gpu.steering >= 0));
  report.arena_bytes += schedule.arena_bytes;
  for (const Report::Event& phase : phases_) report.phases.push_back({phase.name, phase.seconds});

  for (const runtime::Tape& tape : executable ? executable->tapes() : std::vector<runtime::Tape>()) {
    const runtime::SlotSizes sizes = tape.sizes();
    report.reversals.push_back(
        {sizes.state, sizes.state + sizes.residuals, tape.budget(), published(tape.last_plan(), sizes)});
  }

  const std::size_t first = report.kernels.size();
  report.kernels.resize(first + schedule.kernel_count);
  for (std::size_t i = 0; i < schedule.launches.size(); ++i) {
    const ir::Launch& launch = schedule.launches[i];
    Report::Kernel& kernel =
        launch.calls_library() ? report.kernels.emplace_back() : report.kernels[first + launch.kernel];
    if (kernel.name.empty()) kernel = {launch.name, launch.bytes, launch.flops};
    if (!image_.gpu.kernels.empty() && !launch.calls_library()) {
      const ir::GpuKernel& shape = image_.gpu.kernels[launch.kernel];
      kernel.registers = shape.registers;
      kernel.spilled_bytes = shape.spilled_bytes;
      kernel.shared_bytes = shape.shared_bytes;
    }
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

CompiledGraph compile_graph(const ir::Graph& graph, CompileOptions options, const ArgumentTraits& arguments) {
  if (intercept != nullptr) options = intercept(graph, std::move(options));
  const ir::ForkDelay delay;
  return {graph, options, {make_backend(options)}, arguments};
}

Cost estimate_cost(const ir::Graph& graph, const CompileOptions& options, const ArgumentTraits& arguments) {
  const ir::ForkDelay delay;
  const std::shared_ptr<const Backend> backend = make_backend(options);
  const ir::Machine& machine = backend->machine();
  const ir::Plan plan = passes::make_plan(graph, {machine, options.fuse, shard_for(options.sharding, arguments)});
  return backend->cost(codegen::lower(plan, machine).schedule, runtime::team_size(options.threads), true);
}

std::string dump_stage(const ir::Graph& graph, std::string_view stage, const CompileOptions& options,
                       const ArgumentTraits& arguments) {
  if (stage == "graph") return ir::to_text(graph);
  if (stage == "dot") return ir::to_dot(graph);
  const ir::ForkDelay delay;
  const std::shared_ptr<const Backend> backend = backend_to_dump(stage, options);
  std::optional<std::string> text;
  std::vector<std::string_view> names;
  const ir::Plan plan =
      passes::make_plan(graph, {backend->machine(), options.fuse, shard_for(options.sharding, arguments)},
                        [&](std::string_view pass, const auto& print) {
                          names.push_back(pass);
                          if (pass == stage) text = print();
                        });
  if (text) return *text;
  if (stage == "plan") return ir::to_text(plan);
  if (stage != "kernels" && stage != backend->language()) {
    throw InputError(fmt::format("there is no stage '{}'; the stages are graph, dot, {}, plan, kernels, llvm and cuda",
                                 stage, fmt::join(names, ", ")));
  }
  const codegen::Module module = codegen::lower(plan, backend->machine()).module;
  if (stage == "kernels") return codegen::to_text(module);
  return fmt::to_string(fmt::join(backend->render(module), "\n\f\n"));
}

}  // namespace wholestep::detail

wholestep::ReversalPlan wholestep::Reversal::plan(std::int64_t steps) const {
  const runtime::SlotSizes sizes{checkpoint_bytes, step_bytes - checkpoint_bytes};
  if (budget < sizes.least_budget())
    throw InputError(fmt::format("the least budget for this loop is {} bytes", sizes.least_budget()));
  return detail::published(runtime::plan_reversal(sizes, budget, steps), sizes);
}
