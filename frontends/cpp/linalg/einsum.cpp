#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

/// A letter for each axis. The axes of an ellipsis have the codes 1, 2, ..., from the last back.
using Letters = std::string;

bool has(const Letters& letters, char letter) { return letters.find(letter) != Letters::npos; }
bool is_named(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }

/// Each of `letters` that passes a test, once.
template <class Test>
Letters those_of(const Letters& letters, const Test& test) {
  Letters kept;
  for (const char letter : letters) {
    if (test(letter) && !has(kept, letter)) kept += letter;
  }
  return kept;
}

struct Factor {
  Tensor tensor;
  Letters letters;

  /// With the axes in this order.
  [[nodiscard]] Tensor arranged(const Letters& order) const {
    return transpose(tensor, ir::mapped(order, [&](char letter) { return static_cast<int>(letters.find(letter)); }));
  }
};

/// What the subscripts say, checked against the operands.
class Subscripts {
 public:
  Subscripts(std::string_view text, const std::vector<Tensor>& operands) : text_(text) {
    std::string rest(text);
    std::erase(rest, ' ');
    const std::size_t arrow = rest.find("->");
    const std::optional<std::string> wanted =
        arrow == Letters::npos ? std::nullopt : std::optional(rest.substr(arrow + 2));
    rest = rest.substr(0, arrow) + ',';
    if (const auto terms = std::ranges::count(rest, ','); terms != std::ssize(operands))
      refuse(fmt::format("there are {} terms, but {} operands", terms, operands.size()));
    Letters all;
    for (const Tensor& operand : operands) {
      const std::string term = rest.substr(0, rest.find(','));
      rest.erase(0, term.size() + 1);
      add_input(term, operand);
      all += inputs.back().letters;
    }
    Letters ellipsis;
    Letters single;
    for (const auto& [letter, extent] : extents) {
      if (!is_named(letter)) ellipsis.insert(0, 1, letter);
      if (is_named(letter) && std::ranges::count(all, letter) == 1) single += letter;
    }
    output = wanted ? expanded(*wanted, std::ssize(ellipsis)) : ellipsis + single;
    for (const char letter : output) {
      if (!has(all, letter)) refuse(fmt::format("no operand has the result's '{}'", letter));
      if (std::ranges::count(output, letter) > 1) refuse(fmt::format("the result has '{}' twice", letter));
    }
    if (!ellipsis.empty() && !has(output, 1)) refuse("the result needs the '...' that the operands have");
  }

  [[nodiscard]] Shape shape_of(const Letters& letters) const {
    return ir::mapped(letters, [&](char letter) { return extents.at(letter); });
  }

  std::vector<Factor> inputs;
  Letters output;
  std::map<char, std::int64_t> extents;

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    detail::reject({}, "einsum", fmt::format("in \"{}\", {}", text_, reason));
  }

  /// With so many axes for its ellipsis, if it has one.
  [[nodiscard]] Letters expanded(std::string term, std::int64_t count) const {
    const std::size_t dots = term.find("...");
    if (dots != Letters::npos) term.erase(dots, 3);
    if (!std::ranges::all_of(term, is_named)) refuse("a term may have only letters, and '...' once");
    for (char code = 1; dots != Letters::npos && code <= count; ++code) term.insert(dots, 1, code);
    return term;
  }

  void add_input(const std::string& term, const Tensor& operand) {
    const Shape& shape = operand.shape();
    const Letters letters = expanded(term, operand.ndim() - std::ranges::count_if(term, is_named));
    if (letters.size() != shape.size()) refuse(fmt::format("'{}' does not suit shape {}", term, to_string(shape)));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::int64_t& extent = extents.try_emplace(letters[axis], 1).first->second;
      if (extent == 1) extent = shape[axis];
      const std::int64_t expected =
          shape[axis] == 1 || letters.find(letters[axis]) < axis ? shape[letters.find(letters[axis])] : extent;
      if (shape[axis] != expected) {
        refuse(fmt::format("'{}' has the extents {} and {}", is_named(letters[axis]) ? letters.substr(axis, 1) : "...",
                           expected, shape[axis]));
      }
    }
    inputs.push_back({operand, letters});
  }

  std::string_view text_;
};

/// Without axes of extent 1, which broadcast, and with the diagonal for a letter that is repeated.
Factor with_distinct_axes(const Factor& factor) {
  const auto axis_of = [&](char letter) { return factor.letters.find(letter); };
  Factor result;
  Shape shape;
  for (const char letter : factor.letters) {
    if (factor.tensor.shape()[axis_of(letter)] == 1) continue;
    result.letters += letter;
    shape.push_back(factor.tensor.shape()[axis_of(letter)]);
  }
  result.tensor = reshape(factor.tensor, shape);
  for (const char letter : Letters(result.letters)) {
    while (std::ranges::count(result.letters, letter) > 1) {
      const auto first = static_cast<int>(result.letters.find(letter));
      const auto last = static_cast<int>(result.letters.rfind(letter));
      result.tensor = detail::diagonal_of(moveaxis(moveaxis(result.tensor, last, -1), first, -1));
      result.letters.erase(last, 1).erase(first, 1) += letter;
    }
  }
  return result;
}

/// Summed over the axes that are not needed.
Factor summed(Factor factor, const Letters& needed) {
  for (int axis = factor.tensor.ndim(); axis-- > 0;) {
    if (has(needed, factor.letters[axis])) continue;
    factor.tensor = sum(factor.tensor, axis);
    factor.letters.erase(axis, 1);
  }
  return factor;
}

Factor contracted(const Subscripts& subscripts, const Factor& a, const Factor& b, const Letters& needed) {
  const Letters batch = those_of(a.letters, [&](char letter) { return has(b.letters, letter) && has(needed, letter); });
  const Letters inner = those_of(a.letters, [&](char letter) { return !has(needed, letter); });
  const Letters rows = those_of(a.letters, [&](char letter) { return !has(b.letters, letter); });
  const Letters columns = those_of(b.letters, [&](char letter) { return !has(a.letters, letter); });
  const auto matrices = [&](const Factor& factor, const Letters& down, const Letters& across) {
    const Shape last{ir::element_count(subscripts.shape_of(down)), ir::element_count(subscripts.shape_of(across))};
    return reshape(factor.arranged(batch + down + across), ir::joined(subscripts.shape_of(batch), last));
  };
  const Tensor left = matrices(a, rows, inner);
  const Tensor right = matrices(b, inner, columns);
  const Tensor product = inner.empty()                  ? left * right
                         : ir::is_inexact(left.dtype()) ? matmul(left, right)
                                                        : sum(expand_dims(left, -1) * expand_dims(right, -3), -2);
  return {reshape(product, subscripts.shape_of(batch + rows + columns)), batch + rows + columns};
}

/// The letters of the result, and of all factors but those two.
Letters needed_apart_from(const Subscripts& subscripts, const std::vector<Factor>& factors, int one, int other) {
  Letters needed = subscripts.output;
  for (int i = 0; i < factors.size(); ++i) needed += i == one || i == other ? "" : factors[i].letters;
  return needed;
}

/// The two whose product is smallest beside themselves, and then smallest. Those that share no letter come last.
std::pair<int, int> best_pair(const Subscripts& subscripts, const std::vector<Factor>& factors) {
  std::vector<std::tuple<bool, double, double, int, int>> pairs;
  for (int j = 1; j < factors.size(); ++j) {
    for (int i = 0; i < j; ++i) {
      const Letters needed = needed_apart_from(subscripts, factors, i, j);
      double size = 1;
      for (const char letter :
           those_of(factors[i].letters + factors[j].letters, [&](char l) { return has(needed, l); }))
        size *= static_cast<double>(subscripts.extents.at(letter));
      pairs.emplace_back(factors[i].letters.find_first_of(factors[j].letters) == Letters::npos,
                         size - static_cast<double>(factors[i].tensor.size() + factors[j].tensor.size()), size, i, j);
    }
  }
  const auto [is_outer, growth, size, i, j] = std::ranges::min(pairs);
  return {i, j};
}

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands, Location where) {
  const CallSite site(where);
  const Subscripts parsed(subscripts, operands);
  const DType dtype = detail::common_dtype(std::vector<Operand>(operands.begin(), operands.end()));
  std::vector<Factor> factors = ir::mapped(parsed.inputs, [&](const Factor& input) {
    return with_distinct_axes({astype(input.tensor, detail::total_dtype(dtype)), input.letters});
  });
  for (int i = 0; i < factors.size(); ++i) factors[i] = summed(factors[i], needed_apart_from(parsed, factors, i, i));
  while (factors.size() > 1) {
    const auto [i, j] = best_pair(parsed, factors);
    factors[i] = contracted(parsed, factors[i], factors[j], needed_apart_from(parsed, factors, i, j));
    factors.erase(factors.begin() + j);
  }
  const Letters order = those_of(parsed.output, [&](char letter) { return has(factors[0].letters, letter); });
  return astype(reshape(factors[0].arranged(order), parsed.shape_of(parsed.output)), dtype);
}

}  // namespace wholestep
