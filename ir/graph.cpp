#include "ir/graph.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "ir/fork.h"

namespace wholestep::ir {
namespace {

class Hasher {
 public:
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void add(T number) {
    state_ = (state_ ^ static_cast<std::size_t>(number)) * 0x9e3779b97f4a7c15;
    state_ ^= state_ >> 29;
  }
  template <std::ranges::range Range>
  void add(const Range& items) {
    for (const auto& item : items) add(item);
  }
  void add(Value value) {
    add(value.node);
    add(value.result);
  }
  void add(const Type& type) {
    add(type.dtype);
    add(type.shape);
  }
  void add(const Array& array) { add(array.bytes()); }

  [[nodiscard]] std::size_t value() const { return state_; }

 private:
  std::size_t state_ = 1;
};

bool equivalent_regions(const Region& a, const Region& b) {
  return a == b ||
         (a->parameters == b->parameters && a->results == b->results &&
          a->types(a->parameters) == b->types(b->parameters) && std::ranges::equal(a->nodes, b->nodes, equivalent));
}

}  // namespace

std::string_view intern(std::string_view text) {
  const ForkDelay delay;
  static std::mutex mutex;
  static std::set<std::string, std::less<>> texts;
  const std::scoped_lock lock(mutex);
  return *texts.emplace(text).first;
}

int Node::state_size() const { return is_loop() ? static_cast<int>(regions.back()->results.size()) : 0; }

std::vector<Type> Graph::types(const Values& values) const {
  std::vector<Type> result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(type(value));
  return result;
}

bool equivalent(const Node& a, const Node& b) {
  return a.op == b.op && a.operands == b.operands && a.attributes == b.attributes &&
         std::ranges::equal(a.regions, b.regions, equivalent_regions);
}

std::size_t hash(const Node& node) {
  Hasher hasher;
  hasher.add(node.op);
  hasher.add(node.operands);
  const auto add_fields = [&](const auto&... fields) { (hasher.add(fields), ...); };
  std::visit([&](const auto& attributes) { std::apply(add_fields, attributes.fields()); }, node.attributes);
  return hasher.value();
}

bool contains(const Graph& graph, const std::function<bool(const Node&)>& test) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return test(node) || std::ranges::any_of(node.regions, [&](const Region& inner) { return contains(*inner, test); });
  });
}

std::vector<int> use_counts(const Graph& graph) {
  std::vector<int> counts(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const Value operand : node.operands) ++counts[operand.node];
  }
  for (const Value result : graph.results) ++counts[result.node];
  return counts;
}

}  // namespace wholestep::ir
