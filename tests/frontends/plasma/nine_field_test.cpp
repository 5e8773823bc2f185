#include "frontends/plasma/nine_field.h"

#include <doctest/doctest.h>

#include "frontends/io/npz.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using plasma::NineField;
using plasma::NineFieldGrid;

NineField::State split_into_fields(const Tensor& all) {
  const auto field = [&](int i) { return reshape(slice(all, 0, i, i + 1), {all.shape()[1], all.shape()[2], -1}); };
  return {field(0), field(1), field(2), field(3), field(4), field(5), field(6), field(7), field(8)};
}

Tensor joined_fields(const NineField::State& s) {
  return stack({s.n_i, s.n_e, s.n_n, s.p_i, s.p_e, s.p_n, s.m_i, s.m_n, s.w});
}

NineFieldGrid stored_grid(const std::map<std::string, Array>& stored) {
  const auto map = [&](const std::string& way) -> plasma::PlaneMap {
    return {stored.at(way + "_r"), stored.at(way + "_p"), stored.at(way + "_mask")};
  };
  return {stored.at("hr"),     stored.at("ht"),     stored.at("hp"), stored.at("J"), stored.at("B"),
          stored.at("gup_rr"), stored.at("gup_pp"), map("fwd"),      map("bwd")};
}

Tensor plane_sums(const Tensor& f) { return sum(sum(f, 2, true), 0, true); }

TEST_CASE("the nine-field reference of DRBX is reproduced") {
  const auto file = shared_file("reference/fci/nine_field.npz");
  if (!file) return;
  const auto reference = io::read_npz(*file).arrays;
  const auto check = [&](const Tensor& ours, const std::string& name, double tolerance = 1e-10) {
    CAPTURE(name);
    CHECK(relative_error(ours, reference.at(name)) < tolerance);
  };
  const NineFieldGrid grid = stored_grid(reference);
  const NineField::State state = split_into_fields(reference.at("U"));
  const Tensor advection = reference.at("a_exb");

  const auto operators = compile([&](const NineField::State& u) {
    return std::array{grid.parallel_gradient(u.n_i), grid.parallel_second_derivative(u.n_i),
                      grid.parallel_diffusion(u.n_i, u.n_n), grid.perpendicular_diffusion(u.n_i, u.n_n),
                      grid.bracket(u.n_i, u.n_e)};
  })(state);
  const std::array names{"gradpar", "lappar", "diffpar", "diffperp", "bracket"};
  for (std::size_t i = 0; i < names.size(); ++i) check(operators[i], names[i]);

  const NineField cut_short{
      .grid = grid, .scheme = plasma::fci::Scheme::drbx, .max_iterations = 40, .fixed_iterations = true};
  const auto [rates, phi] = compile([&](const NineField::State& u) { return cut_short.rates(u); })(state);
  check(joined_fields(rates), "rhs_default");
  check(phi.x, "phi_default", 1e-5);
  check(phi.residual, "resid_default", 1e-5);

  NineField converged{.grid = grid, .scheme = plasma::fci::Scheme::drbx, .tolerance = 1e-13};
  const auto rhs = [&](const NineField::State& u) { return converged.rates(u, advection); };
  const auto check_converged = [&](const NineField::Rates& found, const std::string& suffix) {
    const Tensor& x = found.potential.x;
    check(joined_fields(found.rates), "rhs_" + suffix);
    check(x - plane_sums(grid.jacobian * x) / plane_sums(grid.jacobian), "phi_" + suffix);
  };
  check_converged(compile(rhs)(state), "bous");
  converged.boussinesq = false;
  const auto [full, tangent] = compile([&] { return jvp(rhs, state, split_into_fields(reference.at("dir"))); })();
  check_converged(full, "full");
  check(joined_fields(tangent.rates), "jvp_full");
}

NineFieldGrid rough_grid(const Shape& shape) {
  const auto near_one = [&](std::uint64_t seed) { return 1 + 0.3 * Tensor(random_array(DType::float64, shape, seed)); };
  const plasma::PlaneMap map{zeros(shape), zeros(shape), zeros(shape)};
  return {0.2, 1.0, 0.5, near_one(1), near_one(2), near_one(3), near_one(4), map, map};
}

TEST_CASE("the nine-field potential ignores the mean vorticity of each plane, and converges or says so") {
  const Shape shape{5, 3, 6};
  NineField model{.grid = rough_grid(shape), .tolerance = 1e-12, .jacobi = true};
  const auto potential = [&](const Tensor& w) { return model.potential({.n_i = ones(shape), .w = w}).x; };
  const Tensor w = random_array(DType::float64, shape, 5);
  const auto solve = compile(potential);
  CHECK(relative_error(solve(w + reshape(vector_of({1, -2, 3}), {1, 3, 1})), solve(w)) < 1e-10);
  CHECK(max(abs(plane_sums(model.grid.jacobian * solve(w)))).item() < 1e-13);

  model.max_iterations = 3;
  CHECK_THROWS_AS(compile(potential)(w), SolveError);
}

TEST_CASE("the nine-field Jacobi preconditioner has the diagonal of the matrix") {
  const Shape shape{3, 1, 4};
  const NineFieldGrid grid = rough_grid(shape);
  const Tensor kappa = 2 + Tensor(random_array(DType::float64, shape, 6));
  const Tensor diagonal = grid.perpendicular_diagonal(kappa);
  for (int cell = 0; cell < diagonal.size(); ++cell) {
    const Tensor unit = astype(reshape(arange(diagonal.size()) == cell, shape), DType::float64);
    CHECK(relative_error(sum(unit * diagonal), -sum(unit * grid.perpendicular_diffusion(unit, kappa))) < 1e-14);
  }
}

}  // namespace
}  // namespace wholestep::testing
