#include <wholestep/compile.h>

#include <list>
#include <mutex>
#include <utility>

#include "frontends/cpp/compiled_graph.h"
#include "frontends/cpp/ranks.h"
#include "frontends/cpp/save.h"
#include "frontends/cpp/trace.h"
#include "runtime/host.h"

namespace wholestep::detail {
namespace {

struct Signature {
  std::type_index form;
  std::vector<std::size_t> sizes;
  std::vector<ir::Type> types;
  ir::Mask scattered;

  Signature(const Variants::Call& call, const Sharding& sharding)
      : form(call.form),
        sizes(call.sizes),
        types(types_of(call.arguments)),
        scattered(which_are_scattered(call.arguments, sharding)) {}
  friend bool operator==(const Signature&, const Signature&) = default;
};

struct Recorded {
  Closure closure;
  Variants::Rebuild rebuild;
  double seconds = 0;

  explicit Recorded(const Variants::Call& call) {
    const double start = runtime::now();
    const auto body = [&](const Leaves& arguments) {
      Leaves results;
      std::tie(results, rebuild) = call.record(arguments);
      return results;
    };
    closure = record(types_of(call.arguments), body, {});
    seconds = runtime::now() - start;
  }

  [[nodiscard]] ArgumentTraits traits(const Variants::Call& call, const Sharding& sharding) const {
    return {static_cast<int>(closure.captured.size()),
            which_are_scattered(ir::joined(call.arguments, closure.captured), sharding)};
  }
};

/// The program for one signature.
struct Variant {
  Signature signature;
  Recorded recorded;
  CompiledGraph compiled;

  Variant(const Variants::Call& call, const CompileOptions& options)
      : signature(call, options.sharding),
        recorded(call),
        compiled(compile_graph(recorded.closure.graph, options, recorded.traits(call, options.sharding))) {
    recorded.closure.graph = {};
  }
};

}  // namespace

struct Variants::State {
  CompileOptions options;
  ir::ForkSafeMutex mutex;
  std::list<Variant> variants;

  /// A failure leaves nothing behind, so the next call fails in the same way.
  Variant& find_or_compile(const Call& call) {
    const auto found = std::ranges::find(variants, Signature(call, options.sharding), &Variant::signature);
    if (found != variants.end()) return *found;
    std::list<Variant> compiled;
    compiled.emplace_back(call, options);
    const ir::ForkDelay delay;
    variants.splice(variants.end(), compiled);
    return variants.back();
  }
};

Variants::Variants(const CompileOptions& options) : state_(std::make_shared<State>()) {
  state_->options = options;
  // Ranks learn how they share their machine as they join.
  if (!options.sharding.grid.empty()) std::ignore = ranks::count();
  state_->options.threads = runtime::team_size(options.threads);
}

void Variants::prepare(const Call& call) const {
  const std::scoped_lock lock(state_->mutex);
  state_->find_or_compile(call);
}

void Variants::save(const std::filesystem::path& file, const ExportNames& names, const Call& call) const {
  const std::scoped_lock lock(state_->mutex);
  CompileOptions options = state_->options;
  if (partition_for(options.sharding))
    throw InputError("a sharded program cannot be exported, since an export runs in one process");
  options.architecture = architecture_to_export(options);
  const auto write = [&](const Variant& variant) {
    save_image(file, names, options, variant.compiled.image(), variant.recorded.closure.captured);
  };
  if (!state_->options.architecture.empty()) return write(state_->find_or_compile(call));
  // Calls go on using the code for the device at hand.
  write(Variant(call, options));
}

std::shared_ptr<void> Variants::run(const Call& call) const {
  std::unique_lock lock(state_->mutex);
  Variant& variant = state_->find_or_compile(call);
  const Leaves arguments = ir::joined(call.arguments, variant.recorded.closure.captured);
  const CompileOptions& options = state_->options;
  const bool shares_nothing = options.threads == 1 && !options.profile && !variant.compiled.shard();
  return variant.recorded.rebuild(variant.compiled.run(arguments, shares_nothing ? &lock : nullptr));
}

std::string Variants::dump(std::string_view stage, const Call& call) const {
  const Recorded recorded(call);
  return dump_stage(recorded.closure.graph, stage, state_->options, recorded.traits(call, state_->options.sharding));
}

Cost Variants::estimate(const Call& call) const {
  const Recorded recorded(call);
  return estimate_cost(recorded.closure.graph, state_->options, recorded.traits(call, state_->options.sharding));
}

Leaves Variants::captured(const Call& call) { return Recorded(call).closure.captured; }

Report Variants::report() const {
  const std::scoped_lock lock(state_->mutex);
  Report report{.threads = state_->options.threads};
  for (const Variant& variant : state_->variants) {
    report.phases.push_back({"record", variant.recorded.seconds});
    variant.compiled.add_to(report);
  }
  return report;
}

}  // namespace wholestep::detail
