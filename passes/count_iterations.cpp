#include "passes/count_iterations.h"

#include "ir/rewrite.h"

namespace wholestep::passes {

using namespace ir;

Node as_scan(Builder& builder, const Node& while_loop) {
  Node counting{.op = Op::while_loop,
                .operands = joined(Values{builder.constant(0, DType::int64)}, while_loop.operands),
                .origin = while_loop.origin};
  for (const bool is_body : {false, true}) {
    counting.regions.push_back(make_region(build(builder.types(counting.operands), [&](Builder& b, const Values& in) {
      const Values results = inline_graph(b, *while_loop.regions[is_body ? 1 : 0], after(in, 1));
      return is_body ? joined(Values{b.add(Op::add, {in[0], b.constant(1, DType::int64)})}, results) : results;
    })));
  }
  return {.op = Op::scan,
          .operands = joined(Values{builder.insert(std::move(counting))[0]}, while_loop.operands),
          .regions = {while_loop.regions[1]},
          .origin = while_loop.origin,
          .types = while_loop.types};
}

}  // namespace wholestep::passes
