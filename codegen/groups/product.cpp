#include <map>

#include "codegen/groups/evaluator.h"
#include "codegen/groups/groups.h"
#include "codegen/groups/loop_nest.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

// A tile's products, at 12 KB each, stay in the first cache until the elementwise work has read them.
constexpr std::int64_t max_tile_rows = 24;
constexpr std::int64_t max_tile_vectors = 16;

/// The sums that one pass over the depth keeps in registers.
struct Patch {
  std::int64_t rows = 1;
  std::int64_t vectors = 1;
};

/// The size of the fewest equal pieces, of at most `limit`, that cover `extent`.
std::int64_t even_share(std::int64_t extent, std::int64_t limit) { return ceil_div(extent, ceil_div(extent, limit)); }

/// In half cycles for each step of the depth: a core starts two multiply-adds and two loads in a cycle, and a sum must
/// wait four cycles for its last term.
std::int64_t cost_of(const Patch& patch, std::int64_t rows, std::int64_t vectors) {
  const auto of_one = [](std::int64_t r, std::int64_t v) {
    return r * v == 0 ? 0 : std::max({r * v, r + v, std::int64_t{8}}) + 1;
  };
  const auto of_strip = [&](std::int64_t v) {
    return rows / patch.rows * of_one(patch.rows, v) + of_one(rows % patch.rows, v);
  };
  return vectors / patch.vectors * of_strip(patch.vectors) + of_strip(vectors % patch.vectors);
}

/// A band, if there are any, holds whole patches.
Patch choose_patch(std::int64_t rows, std::int64_t vectors, int registers, std::int64_t band_rows) {
  Patch best;
  for (std::int64_t width = 1; width <= std::min<std::int64_t>(vectors, registers / 2 - 1); ++width) {
    // Besides the sums, registers hold a row of the right factor and one element of the left.
    Patch patch{even_share(rows, (registers - width - 1) / width), width};
    while (band_rows % patch.rows != 0) --patch.rows;
    if (cost_of(patch, rows, vectors) < cost_of(best, rows, vectors)) best = patch;
  }
  return best;
}

class ProductLowering {
 public:
  explicit ProductLowering(const GroupContext& context)
      : machine_(context.machine),
        group_(context.group),
        memory_(context.memory),
        lanes_(group_.lanes(machine_)),
        row_axis_(static_cast<int>(group_.shape.size()) - 2),
        rows_(group_.shape[row_axis_]),
        vectors_(ceil_div(group_.shape.back(), lanes_)),
        patch_(choose_patch(rows_, vectors_, machine_.vector_registers, row_axis_ == 0 ? group_.band_rows : 0)),
        tile_{patch_.rows * even_share(ceil_div(rows_, patch_.rows), ceil_div(max_tile_rows, patch_.rows)),
              patch_.vectors * even_share(ceil_div(vectors_, patch_.vectors), max_tile_vectors / patch_.vectors)} {
    if (group_.band_rows != 0) tile_ = {row_axis_ == 0 ? group_.band_rows : rows_, vectors_};
  }

  [[nodiscard]] Tiles alone() const {
    return {{lanes_}, grid(), [*this](RoutineBuilder& b) {
              const Value result = group_.graph.results[0];
              multiply(b, group_.graph.node(result),
                       [&](const Indices& batch, const Index& row, const Index& vector, Id sum) {
                         const Strip strip = strip_at(clamped(b, vector, {0, vectors_ - 1}));
                         memory_.output(result)->store(
                             b, element(batch, clamped(b, row, {0, rows_ - 1}), strip.first + b.lane()), strip, sum);
                       });
            }};
  }

  int with_map(ModuleBuilder& module) && {
    KernelBuilder kernel(module, machine_, {lanes_}, grid());
    for (const Stage& stage : group_.stages) {
      const Node& node = group_.graph.node(stage.roots[0]);
      if (node.op != Op::matmul) continue;
      const Storage sums = products_[stage.roots[0]] = kernel.scratch(node.type().dtype, tile_.rows * tile_.vectors);
      kernel.routine([&](RoutineBuilder& b) {
        multiply(b, node, [&](const Indices&, const Index& row, const Index& vector, Id sum) {
          b.store(sums, in_tile(b, row, vector), sum);
        });
      });
    }
    kernel.routine([&](RoutineBuilder& b) {
      for_each_matrix(b, [&](const Indices& batch) {
        down(b, 1,
             [&](const Index& row) { across(b, 1, [&](const Index& vector) { finish(b, batch, row, vector); }); });
      });
    });
    return std::move(kernel).finish();
  }

 private:
  using Sink = std::function<void(const Indices& batch, const Index& row, const Index& vector, Id sum)>;

  [[nodiscard]] Shape grid() const {
    return joined(first(group_.shape, row_axis_),
                  Shape{ceil_div(rows_, tile_.rows), ceil_div(vectors_, tile_.vectors)});
  }

  void for_each_matrix(RoutineBuilder& b, const std::function<void(const Indices&)>& body) const {
    for_each_tile(b, first(group_.shape, row_axis_), group_.band_rows, body);
  }

  // These loop over the tile's part of the whole axis, so that they can be split where the matrix ends.

  static void in_steps(RoutineBuilder& b, int axis, std::int64_t extent, std::int64_t tile, std::int64_t step,
                       const RoutineBuilder::Body& body) {
    std::optional<RoutineBuilder::Window> window;
    if (extent > tile) window = {b.tile(axis) * (tile / step), tile / step};
    b.loop(0, ceil_div(extent, step), [&](const Index& i) { body(i * step); }, window);
  }
  void down(RoutineBuilder& b, std::int64_t step, const RoutineBuilder::Body& body) const {
    in_steps(b, row_axis_, rows_, tile_.rows, step, body);
  }
  void across(RoutineBuilder& b, std::int64_t step, const RoutineBuilder::Body& body) const {
    in_steps(b, row_axis_ + 1, vectors_, tile_.vectors, step, body);
  }

  static Indices element(const Indices& batch, const Index& row, const Index& column) {
    return joined(batch, Indices{row, column});
  }

  [[nodiscard]] Index in_tile(RoutineBuilder& b, const Index& row, const Index& vector) const {
    return in_scratch(
        b, (row - b.tile(row_axis_) * tile_.rows) * tile_.vectors + vector - b.tile(row_axis_ + 1) * tile_.vectors);
  }

  [[nodiscard]] Strip strip_at(const Index& vector) const { return {vector * lanes_, group_.shape.back()}; }

  /// One vector of a value, with the products that are done taken from the tile's scratch memory.
  [[nodiscard]] Evaluator evaluator(RoutineBuilder& b, const Strip& strip, const Index& in_scratch = {}) const {
    return {b, group_.graph, [=, this](RoutineBuilder& inner, Value value, const Indices& at) -> std::optional<Id> {
              if (products_.contains(value)) return inner.load(products_.at(value), in_scratch);
              return memory_.load(inner, value, at, strip);
            }};
  }

  /// How many of `count` entries from `start` on may be inside an axis.
  static std::int64_t inside(RoutineBuilder& b, const Index& start, std::int64_t count, std::int64_t extent) {
    while (b.decide_below(start + (count - 1), extent) == false) --count;
    return count;
  }

  void multiply(RoutineBuilder& b, const Node& node, const Sink& sink) const {
    for_each_matrix(b, [&](const Indices& batch) {
      across(b, patch_.vectors, [&](const Index& vector) {
        down(b, patch_.rows, [&](const Index& row) { sum_patch(b, node, batch, row, vector, sink); });
      });
    });
  }

  void sum_patch(RoutineBuilder& b, const Node& node, const Indices& batch, const Index& row, const Index& vector,
                 const Sink& sink) const {
    const std::int64_t rows = inside(b, row, patch_.rows, rows_);
    const std::int64_t vectors = inside(b, vector, patch_.vectors, vectors_);
    std::vector<Id> sums(rows * vectors);
    for (Id& sum : sums) sum = b.variable(b.constant(0, node.type().dtype));
    b.loop(0, group_.graph.type(node.operands[0]).shape.back(), [&](const Index& k) {
      std::vector<Id> right;
      for (std::int64_t v = 0; v < vectors; ++v) {
        const Strip strip = strip_at(clamped(b, vector + v, {0, vectors_ - 1}));
        right.push_back(evaluator(b, strip)(node.operands[1], element(batch, k, strip.first + b.lane())));
      }
      for (std::int64_t r = 0; r < rows; ++r) {
        const Id left = evaluator(b, {})(node.operands[0], element(batch, clamped(b, row + r, {0, rows_ - 1}), k));
        for (std::int64_t v = 0; v < vectors; ++v) add_product(b, sums[r * vectors + v], left, right[v]);
      }
    });
    for (std::int64_t i = 0; i < rows * vectors; ++i)
      sink(batch, row + i / vectors, vector + i % vectors, b.read(sums[i]));
  }

  void add_product(RoutineBuilder& b, Id sum, Id x, Id y) const {
    b.assign(sum, multiply_add(b, machine_, x, y, b.read(sum)));
  }

  void finish(RoutineBuilder& b, const Indices& batch, const Index& row, const Index& vector) const {
    const Strip strip = strip_at(vector);
    memory_.store_results(b, evaluator(b, strip, in_tile(b, row, vector)), element(batch, row, strip.first + b.lane()),
                          strip);
  }

  const Machine& machine_;
  const Group& group_;
  const GroupMemory& memory_;
  int lanes_;
  int row_axis_;
  std::int64_t rows_;
  std::int64_t vectors_;
  Patch patch_;
  /// A whole number of patches.
  Patch tile_;
  std::map<Value, Storage> products_;
};

}  // namespace

int lower_product(const GroupContext& context) { return ProductLowering(context).with_map(context.module); }
Tiles product_tiles(const GroupContext& context) { return ProductLowering(context).alone(); }

}  // namespace wholestep::codegen
