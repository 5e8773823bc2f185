#include "frontends/cpp/trace.h"

#include <wholestep/compile.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <ranges>
#include <set>

#include "frontends/cpp/gpu_memory.h"
#include "frontends/cpp/staged/stage.h"
#include "ir/interpreter.h"
#include "ir/rewrite.h"
#include "ir/rules.h"
#include "passes/derivatives/derivatives.h"

namespace wholestep {
namespace detail {
namespace {

class Recording;

/// The interpreter would take seconds over more.
constexpr std::int64_t max_folded_size = 1 << 24;

thread_local std::vector<Recording*> recordings;
thread_local std::vector<std::string_view> labels;
thread_local std::optional<Location> call_site;

ir::Origin origin_at(Location where) {
  where = call_site.value_or(where);
  return {where.file, where.line, labels.empty() ? std::string_view() : labels.back()};
}

Tensor make_tensor(TensorState state) { return Tensor(std::make_shared<const TensorState>(std::move(state))); }

void reject_if_between_stages(const Tensor& tensor, Location where) {
  const staged::Tape* tape = staged::Tape::current();
  if (tape != nullptr && tape->number_of(tensor))
    reject(where, "staged::vjp", "what depends on its point may only be handed to a stage; do this work in a piece");
}

[[noreturn]] void reject_stale(const Tensor& tensor, Location where) {
  reject_if_between_stages(tensor, where);
  reject(where, "tensor",
         "it was made inside a compiled function, loop or branch that has ended; return it from there");
}

ir::Inputs elements_of(const Leaves& tensors, Location where) {
  return ir::mapped(tensors, [&](const Tensor& tensor) {
    if (!tensor.state()->has_elements()) reject_stale(tensor, where);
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

  static std::optional<Tensor> known(const Tensor& tensor) {
    const TensorState& state = *tensor.state();
    if (state.has_elements()) return state.scattered_over ? std::nullopt : std::optional(tensor);
    const auto maker = std::ranges::find(recordings, state.recording, &Recording::id_);
    return maker == recordings.end() ? std::nullopt : (*maker)->fold(state.value);
  }

  Closure finish(const Leaves& results, Location where) && {
    ir::Values values = values_of(results, where);
    return {std::move(builder_).finish(std::move(values)), std::move(captured_)};
  }

 private:
  /// Nothing is evaluated unless all of it can be. Operands come before their users, so one walk each way suffices.
  std::optional<Tensor> fold(ir::Value wanted) {
    std::vector<int> needed;
    for (std::set<int> pending{wanted.node}; !pending.empty();) {
      const int id = pending.extract(std::prev(pending.end())).value();
      const ir::Node& node = builder_.node({id});
      if (!folded_.contains(id) && node.op == ir::Op::parameter) {
        const std::optional<Tensor> outside = sources_.contains(id) ? known(sources_.at(id)) : std::nullopt;
        folded_[id] = outside ? Leaves{*outside} : Leaves();
      }
      const bool is_barred =
          family(node.op) == ir::Family::control || node.op == ir::Op::probe || node.type().size() > max_folded_size;
      if (folded_.contains(id) ? folded_.at(id).empty() : is_barred) {
        folded_[wanted.node] = {};
        return std::nullopt;
      }
      if (folded_.contains(id)) continue;
      needed.push_back(id);
      for (const ir::Value operand : node.operands) pending.insert(operand.node);
    }
    for (const int id : std::views::reverse(needed)) {
      const ir::Node& node = builder_.node({id});
      const auto elements = [&](ir::Value x) { return &folded_.at(x.node)[x.result].array(); };
      folded_[id] = as_tensors(ir::evaluate(node, ir::mapped(node.operands, elements)));
    }
    return folded_.at(wanted.node)[wanted.result];
  }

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
    if (!state.has_elements() && std::ranges::find(recordings, state.recording, &Recording::id_) == recordings.end()) {
      reject_stale(tensor, where);
    }
    if (const auto found = parameters_.find(&state); found != parameters_.end()) return found->second;
    const bool is_borrowed =
        state.on_gpu ? state.on_gpu->on_card.is_borrowed() : state.elements && state.elements->is_borrowed();
    if (!is_borrowed) return capture(tensor);
    // Its owner may change it, and may lend it again for each use.
    const auto same =
        std::ranges::find_if(captured_, [&](const Tensor& x) { return x.state()->elements == tensor.array(); });
    return same == captured_.end() ? capture(tensor.array()) : parameters_.at(same->state().get());
  }

  ir::Value capture(const Tensor& tensor) {
    const ir::Value value = parameters_[tensor.state().get()] = builder_.parameter(tensor.state()->type);
    sources_.emplace(value.node, captured_.emplace_back(tensor));
    return value;
  }

  static inline std::atomic<std::uint64_t> count = 0;
  std::uint64_t id_ = ++count;
  ir::Builder builder_;
  Leaves captured_;
  std::map<const TensorState*, ir::Value> parameters_;
  /// By node: the tensor that each of those stands for, and the results that are known now, or none if they cannot be.
  std::map<int, Tensor> sources_;
  std::map<int, Leaves> folded_;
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
  if (state_->on_gpu) return state_->on_gpu->read(state_->type);
  detail::reject_if_between_stages(*this, where);
  detail::reject(where, "tensor",
                 "its elements are not known while the function is being compiled; return it, or branch on it with "
                 "where, cond or while_loop");
}

CallSite::CallSite(Location where) : outermost_(!detail::call_site) {
  if (outermost_) detail::call_site = where;
}

CallSite::~CallSite() {
  if (outermost_) detail::call_site.reset();
}

Tensor weak(const Tensor& scalar) {
  if (scalar.ndim() != 0 || is_weak(scalar)) return scalar;
  detail::TensorState state = *scalar.state();
  state.weak = true;
  return detail::make_tensor(std::move(state));
}

bool is_weak(const Tensor& x) { return x.state()->weak; }

std::optional<Tensor> known_now(const Tensor& x) { return detail::Recording::known(x); }

Label::Label(std::string_view name) { detail::labels.push_back(ir::intern(name)); }
Label::~Label() { detail::labels.pop_back(); }

}  // namespace wholestep
