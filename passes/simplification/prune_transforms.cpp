#include "passes/simplification/simplification.h"

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

class Pruner {
 public:
  explicit Pruner(const Graph& graph) : graph_(graph), uses_(use_counts(graph)) {}

  std::optional<Values> operator()(Builder& builder, const Node& node, int id) const {
    std::optional<Value> pruned;
    if (node.op == Op::fft && node.get<Fft>().inverse) pruned = absorb_padding(builder, node);
    if (node.op == Op::slice) pruned = absorb_slice(builder, node, graph_.nodes[id]);
    if (node.op == Op::concatenate) pruned = absorb_two_slices(builder, node, graph_.nodes[id]);
    return pruned ? std::optional(Values{*pruned}) : std::nullopt;
  }

 private:
  static bool is_whole(const Fft& fft) { return fft.modes() == fft.all_modes(); }

  static Value with_band(Builder& builder, Value x, Fft fft, std::int64_t head, std::int64_t tail) {
    fft.head = head;
    fft.tail = tail;
    return builder.add(Op::fft, {x}, fft);
  }

  // ifft(pad(low)) and ifft(concatenate(low, zeros, high))
  static std::optional<Value> absorb_padding(Builder& builder, const Node& node) {
    const auto& fft = node.get<Fft>();
    const Node source = builder.node(node.operands[0]);
    const auto extent = [&](int part) { return builder.type(source.operands[part]).shape[fft.axis]; };
    if (fft.tail != 0 && !is_whole(fft)) return std::nullopt;
    if (source.op == Op::pad && source.get<Pad>().axis == fft.axis && source.get<Pad>().before == 0) {
      return with_band(builder, source.operands[0], fft, extent(0), 0);
    }
    if (source.op != Op::concatenate || source.get<Along>().axis != fft.axis || source.operands.size() != 3 ||
        fft.real || !is_whole(fft) || builder.uniform_value(source.operands[1]) != Array(source.type().dtype, {})) {
      return std::nullopt;
    }
    const Value band = builder.add(Op::concatenate, {source.operands[0], source.operands[2]}, source.attributes);
    return with_band(builder, band, fft, extent(0), extent(2));
  }

  /// The forward transform that `slice` cuts along its own axis, if it is whole and has just `uses` users.
  [[nodiscard]] std::optional<Fft> transform_under(const Node& slice, int uses) const {
    if (slice.op != Op::slice || slice.get<Slice>().step != 1) return std::nullopt;
    const Node& source = graph_.node(slice.operands[0]);
    if (source.op != Op::fft || uses_[slice.operands[0].node] != uses) return std::nullopt;
    const auto& fft = source.get<Fft>();
    return !fft.inverse && is_whole(fft) && fft.axis == slice.get<Slice>().axis ? std::optional(fft) : std::nullopt;
  }

  // fft(x)[:head]
  std::optional<Value> absorb_slice(Builder& builder, const Node& node, const Node& original) const {
    const std::optional<Fft> fft = transform_under(original, 1);
    if (!fft || node.get<Slice>().start != 0) return std::nullopt;
    return with_band(builder, builder.node(node.operands[0]).operands[0], *fft, node.get<Slice>().length, 0);
  }

  // concatenate(fft(x)[:head], fft(x)[-tail:])
  std::optional<Value> absorb_two_slices(Builder& builder, const Node& node, const Node& original) const {
    if (original.operands.size() != 2) return std::nullopt;
    const Node& low = graph_.node(original.operands[0]);
    const Node& high = graph_.node(original.operands[1]);
    const std::optional<Fft> fft = transform_under(low, 2);
    if (!fft || fft->real || !transform_under(high, 2) || low.operands != high.operands ||
        fft->axis != node.get<Along>().axis ||
        uses_[original.operands[0].node] + uses_[original.operands[1].node] != 2) {
      return std::nullopt;
    }
    const auto& head = low.get<Slice>();
    const auto& tail = high.get<Slice>();
    if (head.start != 0 || tail.start + tail.length != fft->length || head.length > tail.start) return std::nullopt;
    const Value transformed = builder.node(node.operands[0]).operands[0];
    return with_band(builder, builder.node(transformed).operands[0], *fft, head.length, tail.length);
  }

  const Graph& graph_;
  std::vector<int> uses_;
};

}  // namespace

Graph prune_transforms(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, Pruner(region)); });
}

}  // namespace wholestep::passes
