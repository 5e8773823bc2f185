#include "codegen/groups/groups.h"
#include "codegen/groups/loop_nest.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

/// More fill the wait for memory by themselves.
constexpr int most_carried_vectors = 6;

class LineSweepLowering {
 public:
  LineSweepLowering(const GroupContext& context, const LoopNest& lines, RoutineBuilder& builder)
      : context_(context),
        lines_(lines),
        b_(builder),
        axis_(context.group.axis),
        length_(context.group.shape[axis_]),
        node_(context.group.graph.node(context.group.graph.results[0])),
        output_(*context.memory.output(context.group.graph.results[0])) {}

  void run() {
    if (node_.op == Op::recurrence) return recur();
    along_lines(node_.get<Segments>().count, &LineSweepLowering::clear);
    along_lines(length_, &LineSweepLowering::add_term);
  }

 private:
  using Entry = void (LineSweepLowering::*)(Indices at, const Strip& strip);

  /// The tile's lines advance together, so that each one's wait for its last entry is filled with the others' work.
  void along_lines(std::int64_t length, Entry entry) {
    b_.loop(0, length, [&](const Index& i) {
      lines_.emit(b_, [&](Indices at, const Strip& strip) {
        at[axis_] = i;
        (this->*entry)(std::move(at), strip);
      });
    });
  }

  /// A few lines keep their last entries in registers. Reading them back would take longer than the arithmetic.
  void recur() {
    const std::vector<LoopNest::Position> lines = lines_.unrolled(b_, most_carried_vectors);
    if (lines.empty()) return along_lines(length_, &LineSweepLowering::recur_in_memory);
    const Id zero = b_.constant(0, node_.type().dtype);
    const std::vector<Id> last = mapped(lines, [&](const LoopNest::Position&) { return b_.variable(zero); });
    b_.loop(0, length_, [&](const Index& step) {
      for (std::size_t i = 0; i < lines.size(); ++i) {
        b_.assign(last[i], store_entry(lines[i].at, lines[i].strip, step, [&] { return b_.read(last[i]); }));
      }
    });
  }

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

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is an Entry.
  void clear(Indices at, const Strip& strip) {
    output_.store(b_, at, strip, b_.constant(identity_of(node_.get<Segments>().combine, node_.type().dtype)));
  }

  // No two lanes have the same line, so none adds to another's total.
  void add_term(Indices at, const Strip& strip) {
    Evaluator evaluate = context_.memory.evaluator(b_, strip);
    const Id term = evaluate(node_.operands[0], at);
    at[axis_] = evaluate.position(node_.operands[1], at, node_.get<Segments>().count - 1);
    output_.store(b_, at, strip, b_.compute(node_.get<Segments>().combine, {output_.load(b_, at, strip), term}));
  }

  const GroupContext& context_;
  const LoopNest& lines_;
  RoutineBuilder& b_;
  int axis_;
  std::int64_t length_;
  const Node& node_;
  BufferView output_;
};

}  // namespace

int lower_line_sweep(const GroupContext& context) {
  const Group& group = context.group;
  const LoopNest lines(group, context.machine, with_extent(group.shape, group.axis, 1));
  KernelBuilder kernel(context.module, context.machine, lines.crew(), lines.grid());
  kernel.routine([&](RoutineBuilder& builder) { LineSweepLowering(context, lines, builder).run(); });
  return std::move(kernel).finish();
}

}  // namespace wholestep::codegen
