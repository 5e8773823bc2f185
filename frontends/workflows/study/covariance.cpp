#include "frontends/workflows/study/covariance.h"

#include <fmt/core.h>
#include <wholestep/linalg.h>

#include <cmath>
#include <limits>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/study/jacobian.h"

namespace wholestep::workflows {
namespace {

/// A target needs so many degrees of freedom for an estimate of its own sigma. With fewer it shares that of all.
constexpr double least_freedom = 4.5;
constexpr double strong_correlation = 0.95;
constexpr double improbable = 1e-3;

/// A linear least-squares problem, solved in the directions that it determines.
struct Inversion {
  /// How each residual moves each unknown: the transpose of the Jacobian's pseudo-inverse.
  Tensor influence;
  /// How much of each residual the fit takes up. They add up to the rank.
  Tensor leverages;
  /// Of each unknown: whether it has no part in a direction that leaves the residuals as they are.
  Tensor is_determined;
};

// The columns are scaled to unit length, so that the rank does not depend on units.
Inversion invert(const Tensor& jacobian, DType precision) {
  const bool is_single = precision == DType::float32;
  const Tensor norms = sqrt(sum(square(jacobian), 0));
  const Tensor scales = where(norms > 1e-13 * max(norms), 1 / norms, 0.0);
  const Tensor unit = jacobian * scales;
  const auto [values, vectors] = eigh(matmul(matrix_transpose(unit), unit));
  const Tensor is_kept = values > (is_single ? 1e-9 : 1e-12) * max(values);
  const Tensor inverse = matmul(vectors * where(is_kept, 1 / values, 0.0), matrix_transpose(vectors));
  const Tensor influence = matmul(unit, inverse);
  return {influence * scales, sum(influence * unit, 1),
          sum(where(is_kept, 0.0, square(vectors)), 1) < (is_single ? 1e-4 : 1e-8)};
}

/// That of each target's residuals: 1 if it has a sigma. Nothing, if the fit leaves no freedom to estimate one.
std::optional<std::vector<double>> variances_of(const FitPlan& plan, const Tensor& residuals, const Tensor& leverages) {
  const Tensors squares = unpack(square(residuals), plan.observables());
  const Tensors freedoms = unpack(1 - leverages, plan.observables());
  double all_squares = 0;
  double all_freedom = 0;
  for (std::size_t i = 0; i < squares.size(); ++i) {
    if (plan.targets[i].has_sigma()) continue;
    all_squares += sum(squares[i]).item();
    all_freedom += sum(freedoms[i]).item();
  }
  std::vector<double> variances(squares.size(), 1);
  for (std::size_t i = 0; i < squares.size(); ++i) {
    if (plan.targets[i].has_sigma()) continue;
    if (all_freedom < 0.5) return std::nullopt;
    const double freedom = sum(freedoms[i]).item();
    variances[i] = freedom > least_freedom ? sum(squares[i]).item() / freedom : all_squares / all_freedom;
  }
  return variances;
}

// The covariance is the sandwich J⁺ V J⁺ᵀ for the variances V of the residuals. Unlike (JᵀJ)⁻¹, it still holds where
// the weights were not the inverse variances, as by default they are not.
FitStatistics statistics_of(const FitPlan& plan, const Misfit& misfit, const Tensor& residuals,
                            const Inversion& inversion, const std::vector<double>& variances, const Tensor& scales) {
  FitStatistics found;
  const Tensors factors = unpack(misfit.factors(), plan.observables());
  Tensors parts;
  Tensors is_stated;
  for (std::size_t i = 0; const Target& target : plan.targets) {
    parts.push_back(full(target.observable.shape, variances[i]));
    is_stated.push_back(full(target.observable.shape, target.has_sigma() ? 1.0 : 0.0));
    if (!target.has_sigma())
      found.estimated_sigmas[target.observable.name] = std::sqrt(variances[i]) / max(factors[i]).item();
    ++i;
  }
  const Tensor variance = pack(parts);
  // Targets whose sigmas are estimated would only dilute the test of the others.
  const bool tests = std::ranges::any_of(plan.targets, &Target::has_sigma);
  const Tensor counts = tests ? pack(is_stated) : Tensor(1.0);
  found.degrees_of_freedom = std::llround(sum(counts * (1 - inversion.leverages)).item());
  found.chi_squared = tests ? sum(counts * square(residuals)).item() : static_cast<double>(found.degrees_of_freedom);

  const Tensor spread = inversion.influence * scales * expand_dims(sqrt(variance), 1);
  const Tensor sigmas =
      where(inversion.is_determined, sqrt(sum(square(spread), 0)), std::numeric_limits<double>::infinity());
  found.uncertainties = {names_of(plan.inputs()), unpack(sigmas, plan.inputs())};
  for (const Input& input : plan.inputs()) {
    if (!input.is_field()) found.numbers.push_back(input.name);
  }
  const std::int64_t count = std::ssize(found.numbers);
  found.covariance = found.correlations = Array(DType::float64, {0, 0});
  if (count == 0) return found;
  const Tensor of_numbers = slice(spread, 1, 0, count);
  const Tensor products = slice(sigmas, 0, 0, count) * expand_dims(slice(sigmas, 0, 0, count), 1);
  found.covariance = where(isfinite(products), matmul(matrix_transpose(of_numbers), of_numbers), std::nan(""));
  found.correlations = found.covariance / products;
  return found;
}

/// The chance of a larger chi squared, by the approximation of Wilson and Hilferty.
double chance_of_worse(const FitStatistics& found) {
  const auto freedom = static_cast<double>(found.degrees_of_freedom);
  const double variance = 2 / (9 * freedom);
  return std::erfc((std::cbrt(found.chi_squared / freedom) - 1 + variance) / std::sqrt(2 * variance)) / 2;
}

std::string remarks_on(const FitStatistics& found, const FitPlan& plan) {
  std::string lines;
  if (std::ranges::any_of(plan.targets, &Target::has_sigma))
    lines = fmt::format("chi squared {:.4g}, for {} of freedom\n", found.chi_squared,
                        counted(found.degrees_of_freedom, "degree"));
  for (const auto& [name, sigma] : found.estimated_sigmas) {
    lines += fmt::format("fit.sigma.{} is not given, and is estimated from the residuals as {:.3g}\n", name, sigma);
  }
  if (lines.starts_with("fit"))
    lines += fmt::format("so chi squared is its {} of freedom, and tests nothing\n",
                         counted(found.degrees_of_freedom, "degree"));
  const std::size_t count = found.numbers.size();
  for (std::size_t i = 0; i < count * count; ++i) {
    const double correlation = found.correlations.array().values<double>()[i];
    if (i / count < i % count && std::abs(correlation) > strong_correlation)
      lines += fmt::format("{} and {} have a correlation of {:.4f}\n", found.numbers[i / count],
                           found.numbers[i % count], correlation);
  }
  return lines;
}

void warn_of_doubts(const FitStatistics& found, Reporter& reporter) {
  std::vector<std::string> loose = found.numbers;
  std::erase_if(loose, [&](const std::string& name) { return all_finite(found.uncertainties[name]); });
  if (!loose.empty()) {
    reporter.warn(fmt::format(
        "the targets do not determine {}: other values would fit as well\nadd a target, or free fewer unknowns",
        io::listed(loose, "or")));
  }
  if (found.degrees_of_freedom > 0 && chance_of_worse(found) < improbable) {
    reporter.warn(fmt::format(
        "chi squared is {:.4g} for {} of freedom, which chance does not explain, so the uncertainties are too small\n"
        "fit.sigma may be too small, the model wrong, or the minimum a local one",
        found.chi_squared, counted(found.degrees_of_freedom, "degree")));
  }
}

FitErrors none_because(const std::string& reason) { return {std::nullopt, "no uncertainties: " + reason + "\n"}; }

}  // namespace

FitErrors find_fit_errors(Study& study, const Misfit& misfit, const SearchSpace& space, const Tensor& point) try {
  const FitPlan& plan = *study.setup().fit;
  if (point.size() > plan.covariance_limit) {
    return none_because(fmt::format("the fit has {}, and fit.covariance_limit is {}", counted(point.size(), "unknown"),
                                    plan.covariance_limit));
  }
  // The Jacobian, and the few arrays of its size that are made from it.
  const double bytes = 6.0 * sizeof(double) * point.size() * misfit.residual_count();
  if (on_any_rank(bytes > memory_limit() / 2.0)) return none_because("the Jacobian would need " + format_bytes(bytes));

  const Stoppable stoppable(study.reporter(), study.folder().lock(),
                            [] { return "; the fit is written, but not its uncertainties"; });
  const Tensor coordinates = space.coordinates_of(point);
  const Jacobian jacobian(study, space.rescaled(std::bind_front(&Misfit::residuals, misfit)), coordinates,
                          misfit.residual_count(), Mode::forward);
  const auto [evaluation, derivatives] = jacobian(coordinates, [&](std::int64_t done) {
    if (done < point.size()) stoppable.stop_if_asked();
  });
  if (!all_finite(square(derivatives))) return none_because("the derivatives at the best point are not finite");
  const Inversion inversion = invert(derivatives, study.setup().precision);
  const auto variances = variances_of(plan, evaluation.values, inversion.leverages);
  if (!variances)
    return none_because("the targets leave no residuals to estimate their errors from, so give fit.sigma");
  const FitStatistics found = statistics_of(plan, misfit, evaluation.values, inversion, *variances, space.scales());
  warn_of_doubts(found, study.reporter());
  return {found, remarks_on(found, plan)};
} catch (const SolveError& error) {
  return none_because(error.what());
}

Json statistics_json(const FitStatistics& statistics) {
  Json json{{"chi_squared", statistics.chi_squared},
            {"degrees_of_freedom", statistics.degrees_of_freedom},
            {"estimated_sigmas", statistics.estimated_sigmas},
            {"uncertainties", Json::object()},
            {"undetermined", Json::array()}};
  for (const auto& [name, sigma] : statistics.uncertainties.entries()) {
    if (!all_finite(sigma)) json["undetermined"].push_back(name);
  }
  for (std::size_t i = 0; const std::string& row : statistics.numbers) {
    json["uncertainties"][row] = statistics.uncertainties[row].item();
    for (const std::string& column : statistics.numbers) {
      json["covariance"][row][column] = statistics.covariance.array().values<double>()[i];
      json["correlations"][row][column] = statistics.correlations.array().values<double>()[i++];
    }
  }
  return json;
}

}  // namespace wholestep::workflows
