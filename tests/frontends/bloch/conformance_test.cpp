#include <doctest/doctest.h>
#include <fmt/core.h>
#include <wholestep/linalg.h>

#include <complex>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/elements.h"
#include "frontends/bloch/refinement/loss.h"
#include "frontends/io/crystal/structure_file.h"
#include "tests/frontends/bloch/references.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

struct Case {
  std::string name;
  std::string folder;
  std::vector<std::string> changes;
};

struct Tolerances {
  double potential = 1e-10;
  double matrix = 1e-9;
  double wave = 1e-8;
  double intensity = 1e-8;
  double residual = 1e-8;
  double gradient = 1e-6;
};

constexpr Tolerances in_float32{.wave = 1e-4, .intensity = 5e-4, .residual = 5e-5, .gradient = 1e-2};
/// diffBloch interpolates a fitted table.
constexpr Tolerances by_quadrature{2e-5, 2e-5, 3e-4, 3e-4, 5e-5, 5e-3};

Tolerances tolerances(const Experiment& experiment, DType precision) {
  if (experiment.settings().blochwave.absorption) return by_quadrature;
  return precision == DType::float32 ? in_float32 : Tolerances{};
}

Potential potential_to(const Experiment& experiment, double limit) {
  const Structure& structure = experiment.structure();
  const ReflectionTable table(reciprocal_basis(structure.cell), limit, centrings(structure.operators));
  return StructureFactors(experiment, table).potential(experiment.crystal().atoms());
}

void check_crystal(const Experiment& experiment, const Reference& reference, const Tolerances& allowed) {
  const Illumination& illumination = experiment.illumination(0);
  CHECK(experiment.atoms_in_cell() == reference.at("n_cell_atoms").item());
  CHECK(experiment.settings().sample.thicknesses == elements(reference.at("thickness")));
  CHECK(relative_gap({illumination.electron.energy}, reference.at("energy")) < 1e-9);
  CHECK(relative_gap({illumination.mean_potential}, reference.at("u0")) < allowed.matrix);
  CHECK(relative_gap({illumination.wavenumber}, reference.at("k_n")) < 1e-9);
  const std::vector<Miller> indices = triples(reference.at("f_hkl"));
  double limit = 0;
  for (const Miller& h : indices)
    limit = std::max(limit, length(times(reciprocal_basis(experiment.structure().cell), h)));
  const Potential potential = potential_to(experiment, limit + 1e-6);
  std::vector<std::complex<double>> f;
  for (const Miller& h : indices) f.push_back(potential.at(h) * std::numbers::pi / illumination.electron.gamma);
  CHECK(relative_error(Array({std::ssize(f)}, f), reference.at("f")) < allowed.potential);
}

void check_geometry(const View& view, const Reference& reference) {
  const auto own = [&](std::string_view name) { return reference.at(fmt::format("r{}_{}", view.rotation, name)); };
  std::vector<double> w;
  for (const Vector3& row : view.rocking.orientation) w.insert(w.end(), row.begin(), row.end());
  CHECK(relative_gap(w, own("w")) < 1e-12);
  std::vector<int> tilts;
  std::vector<int> sizes;
  std::vector<Miller> beams;
  for (const Segment& segment : view.rocking.segments) {
    tilts.insert(tilts.end(), {segment.first_tilt, segment.last_tilt});
    sizes.push_back(static_cast<int>(segment.beams.size()));
    beams.insert(beams.end(), segment.beams.begin(), segment.beams.end());
  }
  CHECK(tilts == integers(own("seg_tilts")));
  CHECK(sizes == integers(own("seg_size")));
  CHECK(beams == triples(own("seg_hkl")));
  CHECK(view.rocking.wanted == triples(own("hkl")));
}

Array structure_matrix(const Rocking& rocking, const Potential& potential, int tilt) {
  const std::vector<Miller>& beams = rocking.segments.front().beams;
  const double k = rocking.wavenumber;
  const auto g = [&](const Miller& h) { return times(rocking.tilts[tilt], times(rocking.orientation, h)); };
  const auto m = [&](const Miller& h) { return 1 / std::sqrt(1 - g(h)[2] / k); };
  std::vector<std::complex<double>> a;
  for (const Miller& p : beams) {
    for (const Miller& q : beams) {
      const std::complex<double> u = potential.at({q[0] - p[0], q[1] - p[1], q[2] - p[2]});
      a.push_back(p == q ? m(p) * std::complex(2 * k * g(p)[2] - dot(g(p), g(p)), u.imag()) : m(p) * m(q) * u);
    }
  }
  return {{std::ssize(beams), std::ssize(beams)}, a};
}

/// The solver never shows its matrices or phases, so these come from the compiler's exponential in the same precision.
void check_waves(const Experiment& experiment, const View& view, const Reference& reference, DType precision) {
  const Tolerances allowed = tolerances(experiment, precision);
  const Potential potential = potential_to(experiment, 2.01 * experiment.settings().blochwave.g_max);
  const Segment& segment = view.rocking.segments.front();
  CHECK(relative_error(structure_matrix(view.rocking, potential, 0), reference.at("a")) < allowed.matrix);
  std::vector<std::complex<double>> incident;
  for (const Miller& h : segment.beams) incident.emplace_back(h == Miller{} ? 1 : 0);
  const DType type = precision == DType::float32 ? DType::complex64 : DType::complex128;
  const std::complex<double> time(0, std::numbers::pi * view.mounting.thicknesses[0] / view.rocking.wavenumber);
  const auto propagate = compile([&](const Tensor& a, const Tensor& psi) { return expm_multiply(a, psi, time); });
  std::vector<Tensor> waves;
  for (int tilt = 0; tilt <= segment.last_tilt; ++tilt) {
    waves.push_back(propagate(structure_matrix(view.rocking, potential, tilt).astype(type),
                              Array({std::ssize(incident)}, incident).astype(type)));
  }
  CHECK(max(abs(stack(waves) - reference.at("psi_f64"))).item() < allowed.wave);
  CHECK(max(abs(stack(waves) - reference.at("psi"))).item() < std::max(allowed.wave, in_float32.wave));
}

/// By position, by anisotropic U and by isotropic U.
std::array<std::vector<double>, 3> gradient_tables(const Experiment& experiment, const Atoms& gradient) {
  const std::size_t sites = gradient.size();
  std::array tables{std::vector<double>(3 * sites), std::vector<double>(6 * sites), std::vector<double>(sites)};
  for (const Freedom& freedom : experiment.crystal().freedoms()) {
    double& entry = freedom.slot < u_slot ? tables[0][3 * freedom.site + freedom.slot]
                    : experiment.structure().sites[freedom.site].u_aniso
                        ? tables[1][6 * freedom.site + freedom.slot - u_slot]
                        : tables[2][freedom.site];
    entry = inner_product(gradient, freedom.effect);
  }
  return tables;
}

void check_results(Simulator& simulator, const Reference& reference, DType precision) {
  const Experiment& experiment = simulator.experiment();
  const Simulation simulation = simulator.simulate(simulator.start());
  const Model gradient = loss_gradient(simulator, simulation);
  const auto [by_position, by_u_aniso, by_u_iso] = gradient_tables(experiment, gradient.atoms);
  std::map<std::string, std::vector<double>> figures;
  for (const RotationScore& rotation : score(simulator, simulation, 0).rotations) {
    figures["wr2"].push_back(rotation.wr2.value());
    figures["robs"].push_back(rotation.robs.value());
    figures["scale"].push_back(rotation.scale.value());
  }
  for (const std::string suffix : {"_f64", ""}) {
    const Tolerances allowed = tolerances(experiment, suffix.empty() ? DType::float32 : precision);
    const auto check = [&](const std::string& name, const std::vector<double>& actual, auto measure, double limit) {
      if (suffix.empty() && !reference.contains(name)) return;
      CHECK_MESSAGE(measure(actual, reference.at(name + suffix)) < limit, name, suffix);
    };
    for (std::size_t i = 0; i < simulator.views().size(); ++i) {
      const std::string name = fmt::format("r{}_icalc", simulator.views()[i].rotation);
      check(name, elements(simulation.intensities[i]), relative_gap, allowed.intensity);
    }
    check("wr2", figures["wr2"], gap, allowed.residual);
    check("robs", figures["robs"], gap, allowed.residual);
    check("scale", figures["scale"], relative_gap, allowed.intensity);
    check("grad_xyz", by_position, relative_gap, allowed.gradient);
    check("grad_uani", by_u_aniso, relative_gap, allowed.gradient);
    check("grad_uiso", by_u_iso, relative_gap, allowed.gradient);
  }
}

void check_case(const Case& which, const std::vector<Method>& methods) {
  const std::optional<Reference> reference = bloch_reference(which.name);
  if (!reference) return;
  Inputs inputs = shared_inputs(which.folder, which.changes);
  for (const Method method : methods) {
    for (const DType precision : {DType::float64, DType::float32}) {
      INFO(which.name, " by method ", static_cast<int>(method), " in ", to_string(precision));
      inputs.settings.blochwave.solver = method;
      const Experiment experiment = inputs.experiment(precision);
      Simulator simulator(experiment, nominal(experiment, reference->at("rotations")));
      check_results(simulator, *reference, precision);
      if (method != methods.front()) continue;
      if (reference->contains("a")) check_waves(experiment, simulator.views().front(), *reference, precision);
      if (precision == DType::float32) continue;
      check_crystal(experiment, *reference, tolerances(experiment, precision));
      for (const View& view : simulator.views()) check_geometry(view, *reference);
    }
  }
}

const std::vector<Method> both_methods{Method::exponential, Method::eigenvectors};
const std::string per_tilt = "blochwave.coupling_mode=per_tilt";
const std::vector<std::string> absorbing{"blochwave.absorption=true", "blochwave.absorption_model=clamped"};

TEST_CASE("quartz matches diffBloch") { check_case({"quartz", "bench_quartz"}, both_methods); }

TEST_CASE("quartz per tilt, in precession and with absorption matches diffBloch") {
  check_case({"quartz_pertilt", "bench_quartz", {per_tilt}}, both_methods);
  check_case({"quartz_precession", "bench_quartz", {"inputs.exp_data=quartz_precession_synthetic.cif_pets"}},
             both_methods);
  check_case({"quartz_absorb", "bench_quartz", absorbing}, {Method::exponential});
}

TEST_CASE("albite and glycine match diffBloch") {
  check_case({"albite", "albite"}, both_methods);
  check_case({"albite_pertilt", "albite", {per_tilt}}, both_methods);
  check_case({"albite_fixed_mosaic", "albite", {"blochwave.union_adaptive=false", "blochwave.mosaicity=true"}},
             {Method::automatic});
  check_case({"albite_absorb", "albite", absorbing}, {Method::automatic});
  check_case({"glycine", "glycine"}, {Method::automatic});
}

TEST_CASE("borane and CsPbBr3 match diffBloch") {
  for (const std::string name : {"borane", "cspbbr3"}) {
    check_case({name, "bench_" + name}, {Method::automatic});
    check_case({name + "_pertilt", "bench_" + name, {per_tilt}}, {Method::automatic});
  }
}

TEST_CASE("absorptive factors match the plain integral, and diffBloch's table when clamped") {
  const std::optional<Reference> reference = bloch_reference("absorptive_factors");
  if (!reference) return;
  const Tensor g = reference->at("g");
  const std::vector<double> bs = elements(reference->at("b"));
  std::vector<int> atoms;
  std::vector<double> b_values;
  for (const int element : integers(reference->at("z"))) {
    atoms.insert(atoms.end(), bs.size(), element);
    b_values.insert(b_values.end(), bs.begin(), bs.end());
  }
  const Tensor b = vector_of(b_values);
  const AbsorptionTable table = tabulate_absorption(atoms, max(g).item());
  const auto error = [&](AbsorptionModel model, const char* name) {
    const Tensor expected = reshape(reference->at(name), {b.size(), g.size()});
    const Tensor actual =
        absorptive_factors(table, model, b, g * g) / electron_of_energy(reference->at("energy").item()).beta;
    return max(abs(actual - expected) * exp(-expand_dims(b, 1) * g * g / 4) / slice(expected, 1, 0, 1)).item();
  };
  CHECK(error(AbsorptionModel::integral, "quadrature") < 1e-5);
  CHECK(error(AbsorptionModel::clamped, "diffbloch") < 6e-3);
}

TEST_CASE("a structure as a database writes it has the structure factors of the same one in P1") {
  const auto folder = shared_file("cases/cif");
  if (!folder) return;
  const auto factors_of = [&](const std::filesystem::path& file, const Cell& cell) {
    const Experiment experiment = Inputs{{}, io::read_structure(file).structure, {goniometry(cell, 1)}}.experiment();
    const Structure& structure = experiment.structure();
    std::vector<double> parts;
    for (const Miller& h : {Miller{1, 1, 1}, {2, 0, 0}, {1, 0, 3}, {2, 2, 0}, {3, -1, 1}, {4, 0, -4}, {5, 3, 2}}) {
      const Vector3 g = times(reciprocal_basis(cell), h);
      std::complex<double> sum;
      for (int i = 0; i < structure.sites.size(); ++i) {
        const Site& site = structure.sites[i];
        const Matrix3 u = u_star(cell, displacements_of(experiment.crystal().atoms()[i]));
        const double size = site.occupancy * experiment.crystal().multiplicity(i) / structure.operators.size() *
                            scattering_factor(site.atomic_number, dot(g, g));
        for (const SymmetryOperator& op : structure.operators) {
          const double damping = std::numbers::pi * dot(h, times(congruent(op.rotation, u), h));
          sum += size * std::exp(2 * std::numbers::pi * std::complex(-damping, dot(h, image(op, site.position))));
        }
      }
      parts.insert(parts.end(), {sum.real(), sum.imag()});
    }
    return parts;
  };
  int pairs = 0;
  for (const std::filesystem::path& right : std::filesystem::directory_iterator(*folder)) {
    if (right.stem().extension() != ".right") continue;
    CAPTURE(right);
    const Cell cell = io::read_structure(right).structure.cell;
    const std::filesystem::path stated = *folder / right.stem().replace_extension(".cif");
    CHECK(relative_gap(factors_of(stated, cell), vector_of(factors_of(right, cell))) < 1e-6);
    ++pairs;
  }
  CHECK(pairs >= 10);
}

}  // namespace
}  // namespace wholestep::testing
