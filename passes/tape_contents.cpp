#include "passes/tape_contents.h"

#include <optional>

#include "passes/dead_code.h"

namespace wholestep::passes {

using namespace ir;

Mask checkpointed_variables(const Node& reverse_scan) {
  const Roles& roles = reverse_scan.get<Roles>();
  if (!roles.checkpointed.empty()) return roles.checkpointed;
  Mask needed = first(needed_parameters(*reverse_scan.regions[2], roles.of(Role::backward)), roles.roles.size());

  // A repeated step finds nonsense in the other variables. That must not reach an inner loop, or it might not end.
  Graph advance = *reverse_scan.regions[0];
  for (const Node& node : advance.nodes) {
    const auto is_loop = [](const Region& region) { return contains(*region, &Node::is_loop); };
    if (node.is_loop() || std::ranges::any_of(node.regions, is_loop))
      advance.results = joined(advance.results, node.operands);
  }
  for (std::optional<Mask> before; before != needed;) {
    before = needed;
    const Mask more = needed_parameters(advance, joined(needed, Mask(advance.results.size() - needed.size(), true)));
    for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || more[i];
  }
  for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] && roles.roles[i] == Role::forward;
  return needed;
}

}  // namespace wholestep::passes
