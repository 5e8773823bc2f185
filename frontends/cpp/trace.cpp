#include "frontends/cpp/trace.h"

#include <wholestep/compile.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "ir/interpreter.h"
#include "ir/rewrite.h"
#include "ir/rules.h"
#include "passes/derivatives/derivatives.h"

namespace wholestep {
namespace detail {
namespace {

class Recording;

thread_local std::vector<Recording*> recordings;
thread_local std::vector<std::string_view> labels;
thread_local std::optional<Location> call_site;

ir::Origin origin_at(Location where) {
  where = call_site.value_or(where);
  return {where.file, where.line, labels.empty() ? std::string_view() : labels.back()};
}

Tensor make_tensor(TensorState state) { return Tensor(std::make_shared<const TensorState>(std::move(state))); }

[[noreturn]] void reject_stale(Location where) {
  reject(where, "tensor",
         "it was made inside a compiled function, loop or branch that has ended; return it from there");
}

ir::Inputs elements_of(const Leaves& tensors, Location where) {
  return ir::mapped(tensors, [&](const Tensor& tensor) {
    if (!tensor.state()->elements) reject_stale(where);
    return &tensor.array(where);
  });
}

Leaves as_tensors(std::vector<Array> arrays) {
  return {std::make_move_iterator(arrays.begin()), std::make_move_iterator(arrays.end())};
}

/// The innermost recording of its thread, for as long as it lives.
class Recording {
 public:
  Recording() { recordings.push_back(this); }
  ~Recording() { recordings.pop_back(); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  Tensor parameter(const ir::Type& type) { return tensor_for(builder_.parameter(type)); }

  Leaves apply(ir::Node node, const Leaves& operands, Location where) {
    node.operands = values_of(operands, where);
    return tensors_for(builder_.insert(std::move(node)));
  }

  Leaves replay(const ir::Graph& graph, const Leaves& arguments, Location where) {
    return tensors_for(ir::inline_graph(builder_, graph, values_of(arguments, where)));
  }

  static passes::IntegerRange range_of(const TensorState& state) {
    const auto maker = std::ranges::find(recordings, state.recording, &Recording::id_);
    return maker == recordings.end() ? passes::IntegerRange() : passes::integer_range((*maker)->builder_, state.value);
  }

  Closure finish(const Leaves& results, Location where) && {
    ir::Values values = values_of(results, where);
    return {std::move(builder_).finish(std::move(values)), std::move(captured_)};
  }

 private:
  [[nodiscard]] Tensor tensor_for(ir::Value value) const {
    return make_tensor({.type = builder_.type(value), .recording = id_, .value = value});
  }

  [[nodiscard]] Leaves tensors_for(const ir::Values& values) const {
    Leaves tensors;
    for (const ir::Value value : values) tensors.push_back(tensor_for(value));
    return tensors;
  }

  ir::Values values_of(const Leaves& tensors, Location where) {
    ir::Values values;
    for (const Tensor& tensor : tensors) values.push_back(value_of(tensor, where));
    return values;
  }

  /// A tensor from outside becomes one more parameter.
  ir::Value value_of(const Tensor& tensor, Location where) {
    const TensorState& state = *tensor.state();
    if (state.recording == id_) return state.value;
    if (state.literal) return builder_.constant(*state.elements);
    if (!state.elements && std::ranges::find(recordings, state.recording, &Recording::id_) == recordings.end()) {
      reject_stale(where);
    }
    if (!parameters_.contains(&state)) {
      parameters_[&state] = builder_.parameter(state.type);
      captured_.push_back(tensor);
    }
    return parameters_.at(&state);
  }

  static inline std::atomic<std::uint64_t> count = 0;
  std::uint64_t id_ = ++count;
  ir::Builder builder_;
  Leaves captured_;
  std::map<const TensorState*, ir::Value> parameters_;
};

}  // namespace

bool is_recording() { return !recordings.empty(); }

Closure record(const std::vector<ir::Type>& parameters, const Body& body, Location where) {
  Recording recording;
  Leaves arguments;
  for (const ir::Type& type : parameters) arguments.push_back(recording.parameter(type));
  const Leaves results = body(arguments);
  return std::move(recording).finish(results, where);
}

Leaves replay(const Closure& closure, Leaves arguments, Location where) {
  arguments.insert(arguments.end(), closure.captured.begin(), closure.captured.end());
  if (is_recording()) return recordings.back()->replay(closure.graph, arguments, where);
  return as_tensors(ir::interpret(passes::expand_derivatives(closure.graph), elements_of(arguments, where)));
}

Leaves apply(ir::Node node, const Leaves& operands, Location where) {
  node.origin = origin_at(where);
  if (is_recording()) return recordings.back()->apply(std::move(node), operands, where);
  if (node.regions.empty()) return as_tensors(ir::evaluate(std::move(node), elements_of(operands, where)));
  return replay(
      record({}, [&](const Leaves&) { return recordings.back()->apply(node, operands, where); }, where), {}, where);
}

Tensor apply(ir::Op op, const Leaves& operands, ir::Attributes attributes, Location where) {
  return apply({.op = op, .attributes = std::move(attributes)}, operands, where)[0];
}

// A number that is made outside any recording is data, like any other tensor with elements.
Tensor literal(const Array& scalar, DType dtype) {
  return make_tensor({.type = {dtype, {}}, .elements = scalar.astype(dtype), .literal = is_recording()});
}

passes::IntegerRange known_range(const Tensor& integers) { return Recording::range_of(*integers.state()); }

std::vector<ir::Type> types_of(const Leaves& tensors) {
  std::vector<ir::Type> types;
  for (const Tensor& tensor : tensors) types.push_back(tensor.state()->type);
  return types;
}

CallSite::CallSite(Location where) : outermost_(!call_site) {
  if (outermost_) call_site = where;
}

CallSite::~CallSite() {
  if (outermost_) call_site.reset();
}

void reject(Location where, std::string_view function, std::string_view message) {
  ir::reject(origin_at(where), function, message);
}

int resolve_axis(int axis, int rank, std::string_view function, Location where) {
  if (axis < -rank || axis >= rank)
    reject(where, function, fmt::format("there is no axis {} among {} axes", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

}  // namespace detail

Tensor::Tensor(Array array) : Tensor(detail::make_tensor({.type = ir::type_of(array), .elements = std::move(array)})) {}

DType Tensor::dtype() const { return state_->type.dtype; }
const Shape& Tensor::shape() const { return state_->type.shape; }
std::int64_t Tensor::size() const { return state_->type.size(); }

const Array& Tensor::array(Location where) const& {
  if (state_->scattered_over) {
    detail::reject(where, "tensor",
                   "it is scattered over the ranks; pass it to a sharded program, or use ranks::collect");
  }
  if (state_->elements) return *state_->elements;
  detail::reject(where, "tensor",
                 "its elements are not known while the function is being compiled; return it, or branch on it with "
                 "where, cond or while_loop");
}

Label::Label(std::string_view name) { detail::labels.push_back(ir::intern(name)); }
Label::~Label() { detail::labels.pop_back(); }

}  // namespace wholestep
