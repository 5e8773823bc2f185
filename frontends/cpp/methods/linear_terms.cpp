// The methods that treat the linear terms apart from the rest.

#include <array>
#include <numeric>

#include "frontends/cpp/methods/newton.h"
#include "frontends/cpp/methods/step_control.h"

namespace wholestep {
namespace detail {
namespace {

/// A small dense matrix at each element.
using Matrix = std::vector<Leaves>;

template <class Entry>
Matrix matrix_of(std::size_t size, const Entry& entry) {
  Matrix matrix(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) matrix[i].push_back(entry(i, j));
  }
  return matrix;
}

Matrix product(const Matrix& a, const Matrix& b) {
  return matrix_of(a.size(), [&](std::size_t i, std::size_t j) {
    Tensor total = a[i][0] * b[0][j];
    for (std::size_t k = 1; k < a.size(); ++k) total = total + a[i][k] * b[k][j];
    return total;
  });
}

/// factor a + diagonal
Matrix affine(const Operand& factor, const Matrix& a, double diagonal = 0) {
  return matrix_of(a.size(), [&](std::size_t i, std::size_t j) {
    return i == j && diagonal != 0 ? factor * a[i][j] + diagonal : factor * a[i][j];
  });
}

// Gauss and Jordan's elimination. A pivot of 1 - step L vanishes only for a step as long as a time of growth.
Matrix inverse_of(Matrix a) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    const Tensor pivot = 1 / a[k][k];
    a = matrix_of(a.size(), [&](std::size_t i, std::size_t j) {
      if (i == k) return j == k ? pivot : pivot * a[k][j];
      return j == k ? -(a[i][k] * pivot) : a[i][j] - a[i][k] * pivot * a[k][j];
    });
  }
  return a;
}

/// Tensors of a state that a coupling joins to one another, and its entries for them in one shape and type.
struct Block {
  std::vector<std::size_t> members;
  Matrix matrix;
};

std::vector<Block> blocks_of(const ModeCoupling& coupling, std::size_t count) {
  std::vector<std::size_t> leader(count);
  std::iota(leader.begin(), leader.end(), 0);
  for (const auto& [place, entry] : coupling) {
    if (std::max(place.first, place.second) >= count) {
      reject({}, "ModeCoupling",
             fmt::format("it has an entry {{{}, {}}}, but the state has only {} tensors", place.first, place.second,
                         count));
    }
    std::ranges::replace(leader, std::size_t{leader[place.second]}, std::size_t{leader[place.first]});
  }
  std::map<std::size_t, Block> blocks;
  for (std::size_t i = 0; i < count; ++i) blocks[leader[i]].members.push_back(i);
  std::vector<Block> all;
  for (auto& [first, block] : blocks) {
    Tensor common = zeros({}, DType::float64);
    for (const auto& [place, entry] : coupling) common = leader[place.first] == first ? common + entry : common;
    block.matrix = matrix_of(block.members.size(), [&, &members = block.members](std::size_t i, std::size_t j) {
      const auto entry = coupling.find({members[i], members[j]});
      return entry == coupling.end() ? zeros_like(common)
                                     : broadcast_to(astype(entry->second, common.dtype()), common.shape());
    });
    all.push_back(block);
  }
  return all;
}

/// The product of one matrix for each block with a state, in the precision of that.
Leaves times(const std::vector<Block>& blocks, const std::vector<Matrix>& matrices, const Leaves& x) {
  Leaves y = x;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const std::vector<std::size_t>& members = blocks[b].members;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto term = [&](std::size_t j) {
        const Tensor& entry = matrices[b][i][j];
        const DType precision = ir::real_dtype(x[members[j]].dtype());
        return astype(entry, ir::is_complex(entry.dtype()) ? ir::complex_dtype(precision) : precision) * x[members[j]];
      };
      y[members[i]] = term(0);
      for (std::size_t j = 1; j < members.size(); ++j) y[members[i]] = y[members[i]] + term(j);
    }
  }
  expect_rates_of(x, y, "ModeCoupling");
  return y;
}

/// exp(z) - 1, and then phi_k(z) = the sum over n of z^n / (n + k)!, for k from 1 to 3.
using PhiFunctions = std::array<Matrix, 4>;

PhiFunctions doubled(const PhiFunctions& phi) {
  const PhiFunctions by{product(phi[0], phi[0]), product(phi[0], phi[1]), product(phi[0], phi[2]),
                        product(phi[0], phi[3])};
  const auto of = [&](const auto& entry) { return matrix_of(phi[0].size(), entry); };
  return {of([&](std::size_t i, std::size_t j) { return 2 * phi[0][i][j] + by[0][i][j]; }),
          of([&](std::size_t i, std::size_t j) { return phi[1][i][j] + 0.5 * by[1][i][j]; }),
          of([&](std::size_t i, std::size_t j) { return (2 * phi[2][i][j] + by[2][i][j] + phi[1][i][j]) / 4; }),
          of([&](std::size_t i, std::size_t j) {
            return (2 * phi[3][i][j] + by[3][i][j] + phi[2][i][j] + 0.5 * phi[1][i][j]) / 8;
          })};
}

/// Those of z / 2 and of z. With the 1 kept out of the exponential, no digits are lost however often z is halved. So
/// the count can be fixed, and a loop of steps then finds all this outside itself.
std::pair<PhiFunctions, PhiFunctions> phi_functions(const Matrix& z) {
  constexpr int halvings = 64;
  const Matrix small = affine(0x1p-64, z);
  PhiFunctions phi;
  phi[3] = affine(1.0 / 24, small, 1.0 / 6);
  phi[2] = affine(1, product(small, phi[3]), 0.5);
  phi[1] = affine(1, product(small, phi[2]), 1);
  phi[0] = product(small, phi[1]);
  const PhiFunctions half = wholestep::scan(halvings - 1, phi, doubled);
  return {half, doubled(half)};
}

constexpr double imex_diagonal = 0.5;
constexpr int imex_restart = 30;

struct ImexStage {
  double time;
  std::array<double, 4> of_rest;
  std::array<double, 3> of_linear;
};

/// The last is the solution.
constexpr std::array<ImexStage, 4> imex_stages{{
    {0.5, {0.5}, {}},
    {2.0 / 3, {11.0 / 18, 1.0 / 18}, {1.0 / 6}},
    {0.5, {5.0 / 6, -5.0 / 6, 0.5}, {-0.5, 0.5}},
    {1, {0.25, 1.75, 0.75, -1.75}, {1.5, -1.5, 0.5}},
}};

/// `solve` gives the k for which k = linear(base + imex_diagonal dt k).
Leaves imex_with(const Rate& solve, const Rate& rest, const Leaves& state, const Tensor& dt, const Tensor& start) {
  std::vector<Leaves> rest_rates;
  std::vector<Leaves> linear_rates;
  Leaves now = state;
  Tensor time = start;
  for (const ImexStage& stage : imex_stages) {
    rest_rates.push_back(fitted_rates(state, rest(now, time), "imex"));
    const Label label("IMEX stages");
    Leaves base = plus(state, change(dt, stage.of_rest, rest_rates));
    if (!linear_rates.empty()) base = plus(base, change(dt, stage.of_linear, linear_rates));
    time = start + stage.time * dt;
    linear_rates.push_back(solve(base, time));
    now = plus(base, change(dt, std::array{imex_diagonal}, {linear_rates.back()}));
  }
  return now;
}

}  // namespace

Leaves step_exponentially(const ModeCoupling& linear, const Body& rest, const Leaves& state, const Operand& dt) {
  const CallSite site(dt.where);
  const Tensor h = as_time(dt, "etdrk4");
  const std::vector<Block> blocks = blocks_of(linear, state.size());
  const auto functions = ir::mapped(blocks, [&](const Block& block) {
    const Label label("exponentials");
    return phi_functions(affine(h, block.matrix));
  });
  // factor phi_k times x, where phi_0 is exp - 1.
  const auto phi = [&](bool of_half, std::size_t k, const Operand& factor, const Leaves& x) {
    const Label label("ETDRK4 stages");
    const auto pick = [&](const auto& both) { return affine(factor, (of_half ? both.first : both.second).at(k)); };
    return times(blocks, ir::mapped(functions, pick), x);
  };
  const Tensor one = literal(1, DType::float64);
  std::vector<Leaves> rates{fitted_rates(state, rest(state), "etdrk4")};
  const auto add_rate_at = [&](const Leaves& at) { rates.push_back(fitted_rates(state, rest(at), "etdrk4")); };
  const auto sum_of = [&](const std::array<double, 4>& weights) { return change(one, weights, rates); };

  const Leaves half = plus(state, plus(phi(true, 0, 1, state), phi(true, 1, 0.5 * h, rates[0])));
  add_rate_at(half);
  add_rate_at(plus(half, phi(true, 2, h, sum_of({-1, 1}))));
  const Leaves whole = plus(state, plus(phi(false, 0, 1, state), phi(false, 1, h, rates[0])));
  add_rate_at(plus(whole, phi(false, 2, h, sum_of({-2, 0, 2}))));
  return plus(whole, plus(phi(false, 2, h, sum_of({-3, 2, 2, -1})), phi(false, 3, h, sum_of({4, -4, -4, 4}))));
}

Leaves step_imex(const ModeCoupling& linear, const Rate& rest, const Leaves& state, const Operand& dt,
                 const Tensor& time) {
  const CallSite site(dt.where);
  const Tensor h = as_time(dt, "imex");
  const std::vector<Block> blocks = blocks_of(linear, state.size());
  const std::vector<Matrix> matrices = ir::mapped(blocks, [&](const Block& block) {
    return product(inverse_of(affine(-imex_diagonal * h, block.matrix, 1)), block.matrix);
  });
  const auto solve = [&](const Leaves& base, const Tensor& /*time*/) { return times(blocks, matrices, base); };
  return imex_with(solve, rest, state, h, as_time(time, "imex"));
}

Leaves step_imex(const Rate& linear, const Rate& rest, const Leaves& state, const Operand& dt, const Tensor& time,
                 const JacobianOptions& options) {
  const CallSite site(dt.where);
  const Tensor h = as_time(dt, "imex");
  const Rate fitted = with_fitted_rates(linear, "imex");
  const Packing packing(state);
  // The Jacobian is the same everywhere, and at zero it is seen not to change from step to step.
  const Tensor origin = zeros_like(packing.pack(state));
  const LinearMap inverse = preconditioner_for(options, fitted, packing, origin, time, imex_diagonal * h);
  const auto solve = [&](const Leaves& base, const Tensor& at) {
    const LinearMap rate = packing.packed([&](const Leaves& x) { return fitted(x, at); });
    const LinearMap matrix = shifted_jacobian(rate, origin, imex_diagonal * h);
    return packing.unpack(solve_closely(matrix, inverse, rate(packing.pack(base)), imex_restart));
  };
  return imex_with(solve, rest, state, h, as_time(time, "imex"));
}

}  // namespace detail

TensorsMap coupling_inverse(const ModeCoupling& coupling, std::size_t count, const Tensor& step) {
  const std::vector<detail::Block> blocks = detail::blocks_of(coupling, count);
  const auto invert = [&](const detail::Block& block) {
    return detail::inverse_of(detail::affine(-step, block.matrix, 1));
  };
  return std::bind_front(detail::times, blocks, ir::mapped(blocks, invert));
}

}  // namespace wholestep
