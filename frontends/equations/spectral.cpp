#include "frontends/equations/spectral.h"

#include <algorithm>
#include <cmath>

namespace wholestep::equations {
namespace {

/// Longer products alias a little, as any other function does. Their grids would be over twice as fine.
constexpr int most_factors = 5;

bool is_modal(Op op) { return reads_neighbours(op) || op == Op::field; }

/// The number of fields in the longest product that is formed on the grid.
int longest_product(const Problem& problem) {
  int longest = 0;
  std::map<Term, int> known;
  const std::function<int(Term)> factors = [&](Term term) {
    if (const auto found = known.find(term); found != known.end()) return found->second;
    int most = 0;
    int total = 0;
    for (const Term operand : term->operands) {
      most = std::max(most, factors(operand));
      total += factors(operand);
    }
    const bool is_whole_power = term->op == Op::power && term->number > 0 && term->number == std::floor(term->number);
    int count = most;
    if (term->op == Op::multiply) count = total;
    if (term->op == Op::divide) count = factors((*term)[0]) + std::min(factors((*term)[1]), 1);
    if (term->op == Op::function || term->op == Op::power) count = term->changes ? std::max(most, 2) : 1;
    if (is_whole_power) count = most * static_cast<int>(std::min<double>(term->number, most_factors));
    if (!is_pointwise(term->op) || !term->changes) count = 1;
    count = term->varies == 0 ? 0 : std::min(count, most_factors);
    longest = std::max(longest, count);
    return known[term] = count;
  };
  for (const auto* equations : {&problem.rates, &problem.constraints})
    std::ranges::for_each(terms_of(*equations), factors);
  return longest;
}

/// Linear operators act on modes, and all else on the grid. A sum of products takes one transform.
class SpectralInstant final : public Instant {
 public:
  SpectralInstant(const Problem& problem, NamedTensors at, const SpectralGrid& grid)
      : Instant(problem, std::move(at), grid.dtype()), grid_(grid) {}

  Tensor held(Term term) override {
    const DType complex = precision() == DType::float32 ? DType::complex64 : DType::complex128;
    return broadcast_to(astype(modes(term), complex), grid_.spectral_shape());
  }

  /// They may be real, and need not have the whole shape.
  Tensor modes(Term term) {
    const auto [spectrum, on_grid, factor] = parts(term);
    if (!on_grid) return spectrum.value_or(number(0));
    const Tensor product = grid_.to_spectral(broadcast_to(*on_grid, grid_.shape()));
    const Tensor scaled = factor ? *factor * product : product;
    return spectrum ? *spectrum + scaled : scaled;
  }

  /// Of a term that is linear in a field, with uniform coefficients and no constant.
  [[nodiscard]] Tensor factor_of(Term term, const std::string& field,
                                 const std::vector<std::string>& others = {}) const {
    const NamedTensors rest = at().with({others, Tensors(others.size(), number(0))});
    return SpectralInstant(problem(), rest.with({{field, number(1)}}), grid_).modes(term);
  }

 private:
  /// spectrum + factor * on_grid
  struct Sum {
    std::optional<Tensor> spectrum;
    std::optional<Tensor> on_grid;
    /// It is kept apart, so that a product and its multiples share their transform.
    std::optional<Tensor> factor;

    [[nodiscard]] Tensor scaled() const { return factor ? *factor * *on_grid : *on_grid; }

    [[nodiscard]] Sum times(const Tensor& x) const {
      return {spectrum ? std::optional(x * *spectrum) : std::nullopt, on_grid, factor ? x * *factor : x};
    }

    [[nodiscard]] Sum plus(const Sum& other) const {
      Sum both = on_grid ? *this : other;
      both.spectrum = spectrum && other.spectrum ? *spectrum + *other.spectrum : spectrum ? spectrum : other.spectrum;
      return on_grid && other.on_grid ? Sum{both.spectrum, scaled() + other.scaled()} : both;
    }
  };

  [[nodiscard]] Shape shape() const override { return grid_.shape(); }
  Tensor measure(int axis) override { return number(problem().axes[axis].length / static_cast<double>(shape()[axis])); }
  Tensor second_derivative(int axis, const std::string& /*field*/) override { return -square(grid_.wavenumber(axis)); }

  Tensor evaluate(Term term) override {
    if (term->op == Op::field) return grid_.to_real(at()[term->name]);
    return is_modal(term->op) || saves_a_transform(term) ? grid_.to_real(held(term)) : Instant::evaluate(term);
  }

  /// As for a component of a curl.
  bool saves_a_transform(Term term) {
    if (term->op != Op::add && term->op != Op::subtract) return false;
    const auto is_new = [&](Term x) {
      while (x->op == Op::negate || (x->op == Op::multiply && (*x)[0]->varies == 0)) x = x->operands.back();
      return x->op != Op::field && !knows(x);
    };
    const auto varies = [](Term x) { return x->varies != 0; };
    return std::ranges::all_of(term->operands, varies) && std::ranges::any_of(term->operands, is_new) &&
           !parts(term).on_grid;
  }

  Sum parts(Term term) {
    if (const auto found = parts_.find(term); found != parts_.end()) return found->second;
    return parts_[term] = find_parts(term);
  }

  /// 1 on the modes that are uniform along these axes, and 0 elsewhere.
  [[nodiscard]] Tensor uniform_along(Bits axes) const {
    Tensor mask = number(1);
    for (int axis = 0; axis < problem().rank(); ++axis)
      mask = has(axes, axis) ? where(grid_.wavenumber(axis) == 0, mask, 0) : mask;
    return mask;
  }

  Sum find_parts(Term term) {
    const Node& node = *term;
    if (is_zero(term)) return {};
    switch (node.op) {
      case Op::field: return {at()[node.name]};
      case Op::add: return parts(node[0]).plus(parts(node[1]));
      case Op::subtract: return parts(node[0]).plus(parts(node[1]).times(number(-1)));
      case Op::negate: return parts(node[0]).times(number(-1));
      case Op::multiply:
        if (is_constant(node[0]) || (node[0]->varies == 0 && !is_constant(node[1])))
          return parts(node[1]).times(values(node[0]));
        if (node[1]->varies == 0) return parts(node[0]).times(values(node[1]));
        break;
      case Op::divide:
        if (node[1]->varies == 0) return parts(node[0]).times(1 / values(node[1]));
        break;
      case Op::mean:
      case Op::integral: {
        double volume = 1;
        for (int axis = 0; axis < problem().rank(); ++axis)
          volume *= node.op == Op::integral && has(node.bits, axis) ? problem().axes[axis].length : 1;
        return {volume * uniform_along(node.bits) * modes(node[0])};
      }
      case Op::derivative: {
        const Tensor k = grid_.wavenumber(node.axis);
        if (node[0]->op == Op::derivative) return {-(k * grid_.wavenumber(node[0]->axis)) * modes((*node[0])[0])};
        return {std::complex(0.0, 1.0) * k * modes(node[0])};
      }
      case Op::laplacian: return {-grid_.k_squared() * modes(node[0])};
      case Op::inverse_laplacian: return {pseudo_inverse(-grid_.k_squared()) * modes(node[0])};
      case Op::inverse: return {pseudo_inverse(factor_of(node[0], node.name)) * modes(node[1])};
      default: break;
    }
    if (node.varies == 0) return {uniform_along(problem().terms->all_axes()) * values(term)};
    return {std::nullopt, values(term)};
  }

  const SpectralGrid& grid_;
  std::map<Term, Sum> parts_;
};

}  // namespace

bool is_diagonal(const Problem& problem, const Equation& constraint) {
  return !Linearity(problem, {constraint.name})(constraint.term).is_uneven;
}

SpectralSpace::SpectralSpace(std::shared_ptr<const Problem> problem, DType precision)
    : Space(std::move(problem), precision),
      grid_(Domain(this->problem().axes).spectral_grid(precision)),
      product_grid_(grid_.for_products_of(longest_product(this->problem()))) {}

std::unique_ptr<Instant> SpectralSpace::instant(const NamedTensors& at) const {
  return std::make_unique<SpectralInstant>(problem(), at, product_grid_);
}

std::unique_ptr<Instant> SpectralSpace::sampling(const NamedTensors& at) const {
  return std::make_unique<SpectralInstant>(problem(), at, grid_);
}

Solution SpectralSpace::solve(const Equation& constraint, const NamedTensors& at, const Tensor& guess) const {
  const Label label("solve for " + constraint.name);
  const Tensor source = -residual(constraint, at, blank(at));
  const LinearMap product = matrix(constraint, at);
  if (is_diagonal(problem(), constraint)) return directly(pseudo_inverse(product(blank(at) + 1)) * source);

  const auto packed = [](const Tensor& z) { return stack({real(z), imag(z)}); };
  const auto unpacked = [&](const Tensor& x) {
    return reshape(complex(slice(x, 0, 0, 1), slice(x, 0, 1, 2)), source.shape());
  };
  SolveOptions options = problem().solve;
  options.guess = packed(guess);
  if (const std::optional<Tensor> symbol = instant(at)->symbol(constraint.term, constraint.name)) {
    const Tensor largest = max(abs(*symbol));
    options.preconditioner.apply = [factors = 1 / where(*symbol == 0, where(largest == 0, 1, largest), *symbol)](
                                       const Tensor& b) { return factors * b; };
  }
  if (has_null_space(problem(), constraint))
    options.project = [&](const Tensor& x) { return where(grid_.k_squared() == 0, 0, x); };
  Solution solution =
      linear_solve([&](const Tensor& x) { return packed(product(unpacked(x))); }, packed(source), options);
  solution.x = unpacked(solution.x);
  return solution;
}

ModeCoupling SpectralSpace::coupling(const NamedTensors& at) const {
  const std::vector<std::string> names = names_of(problem().rates);
  const SpectralInstant now(problem(), at, grid_);
  ModeCoupling entries;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Term linear = problem().parts[i].linear;
    for (std::size_t j = 0; j < names.size(); ++j) {
      if (contains(problem(), {linear}, [&](Term x) { return x->op == Op::field && x->name == names[j]; }))
        entries[{i, j}] = now.factor_of(linear, names[j], names);
    }
  }
  return entries;
}

TensorsMap SpectralSpace::precondition(const std::vector<Term>& /*rates*/, const NamedTensors& at,
                                       const Tensor& step) const {
  ModeCoupling entries = coupling(at);
  const std::unique_ptr<Instant> now = instant(at);
  for (std::size_t i = 0; i < problem().rates.size(); ++i) {
    const std::optional<Tensor> symbol = now->symbol(problem().parts[i].rest, problem().rates[i].name);
    if (symbol)
      entries[{i, i}] = entries.contains({i, i}) ? entries.at({i, i}) + minimum(*symbol, 0) : minimum(*symbol, 0);
  }
  return coupling_inverse(entries, problem().rates.size(), step);
}

}  // namespace wholestep::equations
