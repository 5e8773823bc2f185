// The numbers of DRBX, under its own scheme.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "frontends/io/npz.h"
#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/drbx.h"
#include "frontends/plasma/fci/four_field.h"
#include "frontends/plasma/fci/two_field.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;
using enum Boundary::Kind;

/// A file of results, with the parameters that gave them.
struct Reference {
  std::map<std::string, Array> arrays;

  static std::optional<Reference> read(std::string_view name) {
    const auto file = shared_file(fmt::format("reference/fci/{}.npz", name));
    if (!file) return std::nullopt;
    return Reference{io::read_npz(*file).arrays};
  }

  Tensor operator[](const std::string& name) const { return arrays.at(name); }
  double number(const std::string& name) const { return arrays.at(name).item(); }
  int count(const std::string& name) const { return static_cast<int>(number(name)); }
  Grid::Cells cells() const { return {count("nx"), count("ny"), count("nz")}; }

  /// `actual` may leave out an axis along which it does not vary.
  void check(const std::string& name, const Tensor& actual, double tolerance) const {
    CAPTURE(name);
    const Tensor expected = arrays.at(name);
    const double floor = max(abs(expected)).item() == 0 ? 1 : 0;
    CHECK(relative_error(broadcast_to(astype(actual, DType::float64), expected.shape()), expected, floor) < tolerance);
  }

  /// Compiles a function that returns results under the names of the file, and checks them all.
  using Results = std::vector<std::pair<std::string, Tensor>>;
  void check_all(double tolerance, const std::function<Results()>& results) const {
    std::vector<std::string> names;
    const std::vector<Tensor> values = compile([&] {
      std::vector<Tensor> recorded;
      for (const auto& [name, value] : results()) {
        names.push_back(name);
        recorded.push_back(value);
      }
      return recorded;
    })();
    for (std::size_t i = 0; i < names.size(); ++i) check(names[i], values[i], tolerance);
  }
};

Geometry geometry_of(const Reference& r, const Grid::Cells& cells) {
  if (r.arrays.contains("Lx")) return slab(cells, {r.number("Lx"), r.number("Ly"), r.number("Lz")});
  if (r.arrays.contains("alpha")) {
    return shifted_torus(cells,
                         {r.number("x_min"), r.number("x_max"), r["R0"], r["alpha"], r["sigma"], r["iota"], r["c"]},
                         Scheme::drbx);
  }
  RotatingEllipse ellipse{r.number("x_min"), r.number("x_max"), r.count("nfp"), r["R0"], r["delta"], 0.0, r["c"]};
  if (!r.arrays.contains("res")) {
    ellipse.iota = r["iota"];
    return rotating_ellipse(cells, ellipse);
  }
  IslandField islands{ellipse, r["iota_in"], r["iota_out"], {}};
  const std::vector<double> rows = elements(r["res"]);
  for (std::size_t i = 0; i < rows.size(); i += 3) {
    islands.resonances.push_back({static_cast<int>(rows[i]), static_cast<int>(rows[i + 1]), rows[i + 2]});
  }
  return island_field(cells, islands);
}

Tensor components_last(const Vector& v) {
  const Shape shape = (v[0] + v[1] + v[2]).shape();
  return stack({broadcast_to(v[0], shape), broadcast_to(v[1], shape), broadcast_to(v[2], shape)}, 3);
}

Tensor matrix_last(const std::array<Vector, 3>& rows) {
  return stack({components_last(rows[0]), components_last(rows[1]), components_last(rows[2])}, 3);
}

Tensor times_spacings(const Vector& weights, const Grid& grid) {
  return components_last(weights) * vector_of({grid.spacing.begin(), grid.spacing.end()});
}

void check_operators(std::string_view file) {
  const auto reference = Reference::read(file);
  if (!reference) return;
  const Reference& r = *reference;
  const Geometry geometry = geometry_of(r, r.cells());
  const Grid& grid = geometry.grid;
  for (int a = 0; a < 3; ++a) r.check({"xyz"[a]}, reshape(grid.centres()[a], {-1}), 1e-11);

  const auto [metric, k, b, gradient, along, across, lengthwise] = compile([&] {
    return std::tuple{metric_at(geometry, geometry.centres()),
                      curvature(geometry, Scheme::drbx),
                      bracket(geometry),
                      perpendicular_gradient(geometry),
                      parallel_derivatives(geometry),
                      perpendicular_laplacian(geometry),
                      parallel_laplacian(geometry)};
  })();
  r.check("J", metric.jacobian, 1e-11);
  r.check("B", metric.strength, 1e-11);
  r.check("g_lo", matrix_last(metric.lower), 1e-11);
  r.check("g_up", matrix_last(metric.upper), 1e-11);
  r.check("B_up", components_last(metric.unit_upper) * expand_dims(metric.strength, 3), 1e-11);
  r.check("K", 2 * times_spacings(k.weights, grid), 1e-11);
  for (int a = 0; a < 3; ++a) {
    Tensor w = times_spacings(across.weights[a], grid) * grid.spacing[a];
    // The file keeps the face on a seam twice.
    if (w.shape()[a] == grid.cells[a]) w = concatenate({w, slice(w, a, 0, 1)}, a);
    r.check(fmt::format("W_{}", "xyz"[a]), w, 1e-11);
  }

  const Tensor f = r["f"];
  const auto walls = [&](Boundary::Kind kind) { return Walls{{kind, r["wall_lo"]}, {kind, r["wall_hi"]}}; };
  r.check_all(1e-11, [&] {
    return Reference::Results{{"bracket", b(f, r["h"])},
                              {"curv", k(f)},
                              {"gradpar", along.gradient(f)},
                              {"lappar_chain", along.gradient(along.gradient(f))},
                              {"gradperp", components_last({gradient[0](f), gradient[1](f), gradient[2](f)})},
                              {"lapperp_free", across(f, walls(Boundary::Kind::free), Scheme::drbx)},
                              {"lapperp_dirichlet", across(f, walls(dirichlet), Scheme::drbx)},
                              {"lapperp_neumann", across(f, walls(neumann), Scheme::drbx)},
                              {"lapperp_flux", across(f, walls(flux), Scheme::drbx)},
                              {"lappar_dirichlet", lengthwise(f, walls(dirichlet), Scheme::drbx)}};
  });
}

TEST_CASE("DRBX's operators are reproduced on the slab") { check_operators("ops_slab"); }
TEST_CASE("DRBX's operators are reproduced on the torus") { check_operators("ops_torus"); }
TEST_CASE("DRBX's operators are reproduced on the ellipse") { check_operators("ops_ellipse"); }
TEST_CASE("DRBX's operators are reproduced on the island field") { check_operators("ops_island"); }

/// `actual`, moved by whole periods to where it is nearest to `expected`.
Tensor nearest_image(const Tensor& actual, const Tensor& expected, int component, double period) {
  const Tensor wanted = reshape(slice(expected, 3, component, component + 1), actual.shape());
  return actual - period * floor((actual - wanted) / period + 0.5);
}

void check_maps(const Reference& r, const Targets& limiter) {
  const Geometry geometry = geometry_of(r, r.cells());
  const Grid& grid = geometry.grid;
  const auto maps = compile([&] { return field_line_maps(geometry, Scheme::drbx, r.count("substeps")); })();
  for (const int way : {0, 1}) {
    const std::string name = way == 0 ? "fwd_" : "bwd_";
    const auto& [x, y, z] = maps[way].end;
    const Tensor point = r[name + "point"];
    r.check(name + "point",
            components_last({x, nearest_image(y, point, 1, Grid::turn), nearest_image(z, point, 2, Grid::turn)}),
            1e-10);
    const Tensor row = minimum(maximum((x - grid.origin[0]) / grid.spacing[0], 0), grid.cells[0] - 1);
    const Tensor column = nearest_image((y - grid.origin[1]) / grid.spacing[1], r[name + "index"], 1, grid.cells[1]);
    r.check(name + "index", stack({row, column}, 3), 1e-10);
    r.check(name + "len", maps[way].length, 1e-10);
    r.check(name + "mask", maps[way].hits_wall | end_masks(geometry, limiter, Scheme::drbx)[way], 1e-10);
    r.check(name + "f", drbx::interpolate(grid, r["f"], maps[way].end), 1e-10);
  }
  r.check("gradpar_traced", drbx::traced_gradient(grid, maps, r["f"]), 1e-10);
}

TEST_CASE("DRBX's maps are reproduced on the ellipse, with a limiter") {
  if (const auto r = Reference::read("maps_ellipse")) check_maps(*r, {.limiter = r->number("x_lim")});
}

TEST_CASE("DRBX's maps are reproduced on the island field, with connection lengths") {
  const auto r = Reference::read("maps_island");
  if (!r) return;
  check_maps(*r, {});
  const Geometry geometry = geometry_of(*r, r->cells());
  r->check_all(1e-10, [&] {
    const auto connections = connection_lengths(geometry, r->count("max_turns"));
    const auto masks = end_masks(geometry, {.wall = true, .max_turns = r->count("max_turns")}, Scheme::drbx);
    return Reference::Results{{"fwd_turns", connections[0].turns},
                              {"bwd_turns", connections[1].turns},
                              {"fwd_open", masks[0]},
                              {"bwd_open", masks[1]}};
  });
}

TEST_CASE("DRBX's small two-field run and its gradient are reproduced") {
  const auto reference = Reference::read("two_field_small");
  if (!reference) return;
  const Reference& r = *reference;
  const Geometry geometry = geometry_of(r, r.cells());
  const TwoField model{geometry.grid, Scheme::drbx};
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  const auto loss = [&](const std::pair<TwoField::State, Tensor>& inputs) {
    const TwoField::Parameters parameters{inputs.second, r["nb"]};
    const auto step = [&](const TwoField::State& now) { return model.step(now, coefficients, parameters, r["dt"]); };
    const TwoField::State last = scan(r.count("steps"), inputs.first, step);
    return std::pair{model.diagnostics(last, coefficients, parameters).loss, last};
  };
  r.check_all(1e-10, [&] {
    const TwoField::State start{r["n0"], r["v0"]};
    const TwoField::State rates = model.rates(start, coefficients, {r["rho"], r["nb"]});
    const auto [result, gradient] = value_and_grad(loss)(std::pair{start, r["rho"]});
    return Reference::Results{{"rhs_n", rates.density},
                              {"rhs_v", rates.velocity},
                              {"loss", result.first},
                              {"n_end", result.second.density},
                              {"v_end", result.second.velocity},
                              {"dloss_dn0", gradient.first.density},
                              {"dloss_dv0", gradient.first.velocity},
                              {"dloss_drho", gradient.second}};
  });
}

TEST_CASE("DRBX's two-field benchmark is reproduced at every size") {
  const auto reference = Reference::read("two_field_bench");
  if (!reference) return;
  const Reference& r = *reference;
  for (const std::string size : {"s_", "m_", "l_", "xl_"}) {
    const Array shape = r.arrays.at(size + "shape").astype(DType::int64);
    const auto extents = shape.values<std::int64_t>();
    const Geometry geometry = geometry_of(r, {extents[0], extents[1], extents[2]});
    const TwoField model{geometry.grid, Scheme::drbx};
    const auto sampled = [&](Tensor f) {
      for (int a = 0; a < 3; ++a) f = take(f, astype(r[size + "ijk"[a]], DType::int64), a);
      return f;
    };
    r.check_all(1e-10, [&] {
      const auto [x, y, z] = geometry.grid.centres();
      const Tensor envelope = sin(std::numbers::pi * (x - r["x_min"]) / (r["x_max"] - r["x_min"]));
      const TwoField::State start{1 + 0.05 * envelope * cos(2 * y) * sin(z), 0.02 * envelope * sin(y) * cos(2 * z)};
      const auto coefficients = model.fold(geometry);
      const auto step = [&](const TwoField::State& now) { return model.step(now, coefficients, {r["rho"]}, r["dt"]); };
      const TwoField::State last = scan(r.count("steps"), start, step);
      return Reference::Results{{size + "n", sampled(last.density)},
                                {size + "v", sampled(last.velocity)},
                                {size + "checksum", model.diagnostics(last, coefficients, {}).checksum},
                                {size + "dn_rms", sqrt(mean(square(last.density - start.density)))},
                                {size + "dv_rms", sqrt(mean(square(last.velocity - start.velocity)))}};
    });
  }
}

FourField::Parameters four_field_parameters(const Reference& r) {
  return {r["rho"], r["Te"], r["mu"], {r["D_n"], r["D_w"], r["D_vi"], r["D_ve"]}};
}

FourField::Fields read_fields(const Reference& r, const std::string& prefix, const std::string& suffix) {
  return {r[prefix + "n" + suffix], r[prefix + "w" + suffix], r[prefix + "vi" + suffix], r[prefix + "ve" + suffix]};
}

void check_fields(const Reference& r, const std::string& prefix, const std::string& suffix,
                  const FourField::Fields& fields, double tolerance) {
  r.check(prefix + "n" + suffix, fields.density, tolerance);
  r.check(prefix + "w" + suffix, fields.vorticity, tolerance);
  r.check(prefix + "vi" + suffix, fields.ion_velocity, tolerance);
  r.check(prefix + "ve" + suffix, fields.electron_velocity, tolerance);
}

TEST_CASE("DRBX's small four-field run and its derivative are reproduced") {
  const auto reference = Reference::read("four_field_small");
  if (!reference) return;
  const Reference& r = *reference;
  const Geometry geometry = geometry_of(r, r.cells());
  FourField model{.grid = geometry.grid, .scheme = Scheme::drbx, .solve = {.tolerance = 1e-12}};
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  model.solve.preconditioner = model.preconditioner(coefficients);
  const FourField::Parameters parameters = four_field_parameters(r);
  const FourField::State start = FourField::start(read_fields(r, "", "0"));

  const Walls mixed{{neumann, r["wall_lo"]}, {dirichlet, r["wall_hi"]}};
  const SolveOptions for_mixed{
      .tolerance = 1e-12,
      .preconditioner = plane_preconditioner(coefficients.laplacian, model.grid, mixed, model.scheme)};
  const auto [phi, rates, phi_mixed] = compile([&] {
    const Tensor potential = model.potential(r["w0"], start.potential, coefficients).x;
    return std::tuple{potential, model.rates(start.fields, potential, coefficients, parameters),
                      invert(coefficients.laplacian, r["w0"], mixed, model.scheme, for_mixed).x};
  })();
  r.check("phi0", phi, 1e-9);
  check_fields(r, "rhs_", "", rates, 1e-9);
  r.check("phi_mixed", phi_mixed, 1e-9);

  const auto run = [&](const FourField::Fields& fields) {
    const auto step = [&](const FourField::State& now) { return model.step(now, coefficients, parameters, r["dt"]); };
    const FourField::State last = scan(r.count("steps"), FourField::start(fields), step);
    return std::pair{model.diagnostics(last, coefficients, parameters).loss, last.fields};
  };
  const auto [result, tangent] = compile([&] { return jvp(run, start.fields, read_fields(r, "dir_", "")); })();
  check_fields(r, "", "_end", result.second, 1e-9);
  r.check("loss", result.first, 1e-9);
  r.check("dloss_dir", tangent.first, 1e-8);
}

TEST_CASE("DRBX's four-field benchmark is reproduced, closed and open") {
  const auto reference = Reference::read("four_field_bench");
  if (!reference) return;
  const Reference& r = *reference;
  const Geometry geometry = geometry_of(r, r.cells());
  const Tensor rest = zeros(geometry.grid.shape());
  for (const std::string kind : {"closed_", "open_"}) {
    FourField model{.grid = geometry.grid, .scheme = Scheme::drbx};
    if (kind == "open_") model.targets.limiter = r.number("x_lim");
    const auto coefficients = compile([&] { return model.fold(geometry); })();
    model.solve.preconditioner = model.preconditioner(coefficients);
    const auto run = compile([&](const Tensor& tolerance) {
      FourField solver = model;
      solver.solve.tolerance = tolerance;
      const FourField::State start = FourField::start({r["n0"], rest, rest, rest});
      const auto [last, later] = scan(r.count("steps"), start, [&](const FourField::State& now) {
        const FourField::State next = solver.step(now, coefficients, four_field_parameters(r), r["dt"]);
        return std::pair{next, model.diagnostics(next, coefficients, four_field_parameters(r))};
      });
      const auto join = [](const Tensor& first, const Tensor& more) {
        return concatenate({reshape(first, {1}), more});
      };
      return std::tuple{last.fields, solver.potential(last.fields.vorticity, last.potential, coefficients).x,
                        tree_map(join, model.diagnostics(start, coefficients, four_field_parameters(r)), later)};
    });

    const auto [fields, phi, history] = run(1e-12);
    check_fields(r, kind, "", fields, 1e-9);
    r.check(kind + "phi", phi, 1e-9);
    r.check(kind + "content", history.content, 1e-9);
    if (kind == "open_") r.check("open_flux", history.target_flux, 1e-9);

    // As the benchmark is timed. DRBX takes 170 to 300 iterations a step.
    const auto [loose_fields, loose_phi, loose_history] = run(5e-5);
    check_fields(r, kind, "", loose_fields, 1e-4);
    CHECK(max(loose_history.residual).item() <= 5e-5);
    CHECK(max(loose_history.iterations).item() > 0);
    CHECK(max(loose_history.iterations).item() <= 12);
  }
}

}  // namespace
}  // namespace wholestep::testing
