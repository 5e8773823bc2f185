#include "frontends/plasma/fci/electromagnetic.h"

#include "frontends/plasma/fci/model_support.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

/// Those terms in one geometry.
struct Induction {
  Electromagnetic model;
  FourField::Coefficients coefficients;
  Preconditioner preconditioner;

  [[nodiscard]] Tensor closed_laplacian(const Tensor& f) const {
    const Scheme scheme = model.electrostatic.scheme;
    return coefficients.laplacian(f, {rules_of(scheme).closed_wall(), rules_of(scheme).closed_wall()}, scheme);
  }

  [[nodiscard]] LinearMap ampere_operator(const NamedTensors& at) const {
    return [*this, screening = at["beta"] * at["mu"] * at["n0"]](const Tensor& a) {
      return screening * a - closed_laplacian(a);
    };
  }

  [[nodiscard]] Tensor vector_potential(const NamedTensors& at) const {
    const Label label("Ampere's law");
    const Tensor& n = at["n"];
    return scan(model.passes, zeros_like(n), [&](const Tensor& a) {
      const Tensor current = at["beta"] * (n * (at["vi"] - at["ve"]) - at["mu"] * (n - at["n0"]) * a);
      const SolveOptions options{
          .tolerance = model.tolerance, .guess = a, .preconditioner = preconditioner, .allows_for_rounding = true};
      return linear_solve(ampere_operator(at), current, options).x;
    });
  }

  [[nodiscard]] NamedTensors rates(const Equations& electrostatic, const NamedTensors& at) const {
    const Tensor a = vector_potential(at);
    const Tensor& n = at["n"];
    const Tensor v_e = at["ve"] + at["mu"] * a;
    const NamedTensors straight = electrostatic.rates(at.with({{"ve", v_e}, {"D_ve", 0.0}}));
    const DirectionalDerivative flutter = coefficients.drift.with(a).times(-1 / at["rho"]);
    const Tensor pressure_force = -at["Te"] * flutter(n) / floored(n);
    return {{"n", straight["n"] - n * flutter(v_e)},
            {"w", straight["w"] + coefficients.strength_squared / floored(n) * flutter(at["vi"] - v_e)},
            {"vi", straight["vi"] + pressure_force},
            {"ve", straight["ve"] + at["mu"] * (flutter(at["phi"]) + pressure_force) +
                       at["D_ve"] * closed_laplacian(at["ve"])}};
  }

  [[nodiscard]] NamedTensors energies(const NamedTensors& at) const {
    const Tensor a = vector_potential(at);
    const Tensor& n = at["n"];
    const Tensor v_e = at["ve"] + at["mu"] * a;
    const auto total = [&](const Tensor& f) { return 0.5 * sum(coefficients.parallel.jacobian * f); };
    return {{"exb_energy", total(-at["phi"] * at["w"])},
            {"magnetic_energy", total(a * n * (at["vi"] - v_e))},
            {"electron_energy", total(n * square(v_e)) / at["mu"]},
            {"ion_energy", total(n * square(at["vi"]))}};
  }

  [[nodiscard]] Equations equations() const {
    const Equations electrostatic = model.electrostatic.equations(coefficients);
    Equations all = electrostatic;
    all.rates = std::bind_front(&Induction::rates, *this, electrostatic);
    all.diagnostics = [*this, electrostatic](const NamedTensors& at) {
      return electrostatic.diagnostics(at).with(energies(at));
    };
    all.derived_fields = [*this](const NamedTensors& at) { return NamedTensors{{"apar", vector_potential(at)}}; };
    // Induction slows the wave on which that estimate rests.
    all.time_scale = nullptr;
    return all;
  }
};

Equations fold_induction(const Electromagnetic& model, const GeometryFamily& family, const RunConstants& run) {
  validate(family.chosen, run.options);
  const FourField& plain = model.electrostatic;
  Induction chosen{model, compile([&] { return plain.fold(family.chosen); }, run.options)()};
  chosen.model.electrostatic.solve.preconditioner = plain.preconditioner(chosen.coefficients, run.options.sharding);
  MultigridOptions planes = rules_of(plain.scheme).plane_solver(plain.grid);
  planes.sharding = run.options.sharding;
  chosen.preconditioner = multigrid(chosen.ampere_operator(run.parameters), plain.grid.shape(), planes);
  Equations equations = chosen.equations();
  equations.refolded = [=](const Variation& variation) -> std::optional<Equations> {
    if (!variation.reshapes) return std::nullopt;
    Induction other = chosen;
    other.coefficients = chosen.model.electrostatic.fold(family.member(variation.parameters));
    return other.equations();
  };
  return equations;
}

}  // namespace

System Electromagnetic::system(const GeometryFamily& family) const {
  System system = electrostatic.system(family);
  system.title += ", electromagnetic";
  system.fields.back().long_name = "canonical electron velocity";
  system.parameters.insert(system.parameters.end(), {{"beta", 1e-3, Sign::positive}, {"n0", 1, Sign::positive}});
  system.derived_fields.push_back({"apar", "parallel vector potential"});
  system.diagnostics.insert(system.diagnostics.end(),
                            {{"exb_energy"}, {"magnetic_energy"}, {"electron_energy"}, {"ion_energy"}});
  system.reals_per_cell *= 2;
  system.equations = std::bind_front(fold_induction, *this, family);
  return system;
}

}  // namespace wholestep::plasma::fci
