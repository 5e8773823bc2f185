#include "codegen/groups/groups.h"
#include "codegen/groups/loop_nest.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

/// More fill the wait for memory by themselves.
constexpr int most_carried_vectors = 6;
constexpr std::int64_t least_long_row = 64;

/// The tile's lines advance together, so that each one's wait for its last entry is filled with the others' work.
void along_lines(RoutineBuilder& builder, const LoopNest& lines, int axis, std::int64_t length,
                 const LoopNest::Body& body) {
  builder.loop(0, length, [&](const Index& i) {
    lines.emit(builder, [&](Indices at, const Strip& strip) {
      at[axis] = i;
      body(at, strip);
    });
  });
}

class RecurrenceLowering {
 public:
  RecurrenceLowering(const GroupContext& context, const LoopNest& lines, RoutineBuilder& builder)
      : context_(context),
        lines_(lines),
        b_(builder),
        axis_(context.group.axis),
        length_(context.group.shape[axis_]),
        node_(context.group.graph.node(context.group.graph.results[0])),
        output_(*context.memory.output(context.group.graph.results[0])) {}

  /// A few lines keep their last entries in registers. Reading them back would take longer than the arithmetic.
  void run() {
    const std::vector<LoopNest::Position> lines = lines_.unrolled(b_, most_carried_vectors);
    if (lines.empty())
      return along_lines(b_, lines_, axis_, length_, std::bind_front(&RecurrenceLowering::recur_in_memory, this));
    const Id zero = b_.constant(0, node_.type().dtype);
    const std::vector<Id> last = mapped(lines, [&](const LoopNest::Position&) { return b_.variable(zero); });
    b_.loop(0, length_, [&](const Index& step) {
      for (std::size_t i = 0; i < lines.size(); ++i) {
        b_.assign(last[i], store_entry(lines[i].at, lines[i].strip, step, [&] { return b_.read(last[i]); }));
      }
    });
  }

 private:
  void recur_in_memory(Indices at, const Strip& strip) {
    const Index step = at[axis_];
    store_entry(at, strip, step, [&] {
      at[axis_] = position(clamped(b_, step - 1, {0, length_ - 1}));
      return output_.load(b_, at, strip);
    });
  }

  Id store_entry(Indices at, const Strip& strip, const Index& step, const std::function<Id()>& previous) {
    at[axis_] = position(step);
    Evaluator evaluate = context_.memory.evaluator(b_, strip);
    const Id term = evaluate(node_.operands[1], at);
    const std::optional<bool> is_first = b_.decide_below(step, 1);
    Id entry = term;
    if (is_first != true) {
      const Id factor = evaluate(node_.operands[0], at);
      entry = multiply_add(b_, context_.machine, factor, previous(), term);
    }
    if (!is_first) entry = b_.compute(Op::select, {is_below(b_, step, 1), term, entry});
    output_.store(b_, at, strip, entry);
    return entry;
  }

  [[nodiscard]] Index position(const Index& step) const {
    return node_.get<Recurrence>().backwards ? Index(length_ - 1) - step : step;
  }

  const GroupContext& context_;
  const LoopNest& lines_;
  RoutineBuilder& b_;
  int axis_;
  std::int64_t length_;
  const Node& node_;
  BufferView output_;
};

class SegmentLowering {
 public:
  SegmentLowering(const GroupContext& context, RoutineBuilder& builder)
      : group_(context.group), memory_(context.memory), b_(builder) {}

  /// No two lanes have the same line, so none adds to another's total.
  void across(const LoopNest& lines) {
    for (const Value sum : group_.graph.results) {
      along_lines(b_, lines, group_.axis, segments(sum).count,
                  [&](const Indices& at, const Strip& strip) { clear(sum, at, strip); });
    }
    along_lines(b_, lines, group_.axis, group_.shape[group_.axis], [&](const Indices& at, const Strip& strip) {
      for (const Term& term : terms(at, strip)) add(term, at, strip);
    });
  }

  /// A tile is one line. Its lanes compute successive terms, and then add them in turn.
  void along() {
    for (const Value sum : group_.graph.results) {
      by_vectors(segments(sum).count, [&](const Indices& at, const Strip& strip, int) { clear(sum, at, strip); });
    }
    by_vectors(group_.shape[group_.axis], [&](const Indices& at, const Strip& strip, int active) {
      const std::vector<Term> all = terms(at, strip);
      for (int lane = 0; lane < active; ++lane) {
        for (const auto& [sum, value, segment] : all) {
          add({sum, b_.of_lane(value, lane), b_.bounded(b_.of_lane(b_.value(segment), lane), b_.range(segment))}, at,
              {});
        }
      }
    });
  }

 private:
  struct Term {
    Value sum;
    Id value = none;
    Index segment;
  };

  [[nodiscard]] const Segments& segments(Value sum) const { return group_.graph.node(sum).get<Segments>(); }

  void by_vectors(std::int64_t extent, const std::function<void(const Indices&, const Strip&, int active)>& body) {
    const auto vector = [&](const Index& i, int active) {
      const Strip strip{i * b_.lanes(), extent};
      Indices at;
      for (int axis = 0; axis < group_.shape.size(); ++axis) at.push_back(b_.tile(axis));
      at[group_.axis] = strip.first + b_.lane();
      body(at, strip, active);
    };
    b_.loop(0, extent / b_.lanes(), [&](const Index& i) { vector(i, b_.lanes()); });
    if (extent % b_.lanes() != 0) vector(extent / b_.lanes(), static_cast<int>(extent % b_.lanes()));
  }

  void clear(Value sum, const Indices& at, const Strip& strip) {
    memory_.output(sum)->store(b_, at, strip,
                               b_.constant(identity_of(segments(sum).combine, group_.graph.type(sum).dtype)));
  }

  std::vector<Term> terms(const Indices& at, const Strip& strip) {
    Evaluator evaluate = memory_.evaluator(b_, strip);
    return mapped(group_.graph.results, [&](Value sum) {
      const Values& operands = group_.graph.node(sum).operands;
      return Term{sum, evaluate(operands[0], at), evaluate.position(operands[1], at, segments(sum).count - 1)};
    });
  }

  void add(const Term& term, Indices at, const Strip& strip) {
    const BufferView totals = *memory_.output(term.sum);
    at[group_.axis] = term.segment;
    totals.store(b_, at, strip, b_.compute(segments(term.sum).combine, {totals.load(b_, at, strip), term.value}));
  }

  const Group& group_;
  const GroupMemory& memory_;
  RoutineBuilder& b_;
};

}  // namespace

int lower_line_sweep(const GroupContext& context) {
  const auto& [module, machine, group, memory] = context;
  const Shape shape = with_extent(group.shape, group.axis, 1);
  LoopNest lines(group, machine, shape, group.lanes(machine));
  const bool recurs = group.graph.node(group.graph.results[0]).op == Op::recurrence;
  // Long rows are each a stream of their own through memory, and the cache can follow only a few.
  const bool has_long_rows = group.axis + 1 == shape.size() && group.shape.back() >= least_long_row;
  if (recurs && has_long_rows && element_count(shape) > std::int64_t{most_carried_vectors} * group.lanes(machine))
    lines.take_single_vectors();
  const bool by_rows = !recurs && !machine.gpu && element_count(after(shape, group.axis)) < group.lanes(machine);
  KernelBuilder kernel(module, machine, by_rows ? crew_of(group, machine, group.lanes(machine)) : lines.crew(),
                       by_rows ? shape : lines.grid());
  kernel.routine([&](RoutineBuilder& builder) {
    if (recurs) return RecurrenceLowering(context, lines, builder).run();
    if (by_rows) return SegmentLowering(context, builder).along();
    SegmentLowering(context, builder).across(lines);
  });
  return std::move(kernel).finish();
}

}  // namespace wholestep::codegen
