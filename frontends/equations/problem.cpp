#include "frontends/equations/problem.h"

#include <algorithm>

namespace wholestep::equations {

std::vector<Term> Condition::terms() const {
  std::vector<Term> all{value, a, b};
  std::erase(all, nullptr);
  return all;
}

const Condition* Problem::condition(const std::string& name, int side) const {
  const auto found = boundaries.find(name);
  return found != boundaries.end() && found->second.at(side) ? &*found->second.at(side) : nullptr;
}

const Equation* Problem::constraint_on(const std::string& name) const {
  const auto found = std::ranges::find(constraints, name, &Equation::name);
  return found == constraints.end() ? nullptr : &*found;
}

bool Problem::is_fixed(const std::string& name) const { return std::ranges::count(fixed_fields, name) > 0; }

Bits Problem::periodic_axes() const {
  Bits bits = 0;
  for (const auto& [name, sides] : boundaries) {
    for (int side = 0; side < 2 * rank(); ++side) {
      if (sides.at(side) && sides.at(side)->kind == Condition::Kind::periodic) bits |= 1U << (side / 2);
    }
  }
  return bits;
}

}  // namespace wholestep::equations
