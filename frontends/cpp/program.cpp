#include <wholestep/compile.h>

#include <list>
#include <mutex>
#include <utility>

#include "frontends/cpp/compiled_graph.h"
#include "frontends/cpp/save.h"
#include "frontends/cpp/trace.h"
#include "runtime/host.h"

namespace wholestep::detail {
namespace {

struct Signature {
  std::type_index form;
  std::vector<std::size_t> sizes;
  std::vector<ir::Type> types;

  explicit Signature(const Variants::Call& call)
      : form(call.form), sizes(call.sizes), types(types_of(call.arguments)) {}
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
};

/// The program for one signature.
struct Variant {
  Signature signature;
  Recorded recorded;
  CompiledGraph compiled;

  Variant(const Variants::Call& call, const CompileOptions& options)
      : signature(call),
        recorded(call),
        compiled(compile_graph(recorded.closure.graph, options, static_cast<int>(recorded.closure.captured.size()))) {
    recorded.closure.graph = {};
  }
};

}  // namespace

struct Variants::State {
  CompileOptions options;
  std::mutex mutex;
  std::list<Variant> variants;

  /// A failure leaves nothing behind, so the next call fails in the same way.
  Variant& find_or_compile(const Call& call) {
    const auto found = std::ranges::find(variants, Signature(call), &Variant::signature);
    return found == variants.end() ? variants.emplace_back(call, options) : *found;
  }
};

Variants::Variants(const CompileOptions& options) : state_(std::make_shared<State>()) {
  state_->options = options;
  state_->options.threads = runtime::team_size(options.threads);
}

void Variants::prepare(const Call& call) const {
  const std::scoped_lock lock(state_->mutex);
  state_->find_or_compile(call);
}

void Variants::save(const std::filesystem::path& file, const ExportNames& names, const Call& call) const {
  const std::scoped_lock lock(state_->mutex);
  CompileOptions options = state_->options;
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
  std::vector<const Array*> arguments;
  for (const Leaves* tensors : {&call.arguments, &std::as_const(variant.recorded.closure.captured)}) {
    for (const Tensor& tensor : *tensors) arguments.push_back(&tensor.array());
  }
  const CompileOptions& options = state_->options;
  const bool shares_nothing = options.threads == 1 && options.device == Device::cpu && !options.profile;
  std::vector<Array> results = variant.compiled.run(arguments, shares_nothing ? &lock : nullptr);
  return variant.recorded.rebuild({std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())});
}

std::string Variants::dump(std::string_view stage, const Call& call) const {
  return dump_stage(Recorded(call).closure.graph, stage, state_->options);
}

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
