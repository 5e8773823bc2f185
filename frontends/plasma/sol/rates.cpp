#include "frontends/plasma/sol/rates.h"

#include <wholestep/ops.h>

#include <array>
#include <cmath>
#include <ranges>
#include <span>

namespace wholestep::plasma::sol {
namespace {

constexpr std::size_t fit_terms = 9;
using Powers = std::array<double, fit_terms>;

struct FitRow {
  std::string_view name;
  Powers coefficients;
};

/// A row for each power of ln T.
constexpr auto amjuel_rows = std::to_array<FitRow>({
#include "amjuel_hydrogen.inc"
});

/// A row for each power of ln n.
constexpr auto sd1d_rows = std::to_array<FitRow>({
#include "sd1d_rates.inc"
});

std::vector<Powers> rows_named(std::span<const FitRow> table, std::string_view name) {
  std::vector<Powers> rows;
  for (const FitRow& row : table) {
    if (row.name == name) rows.push_back(row.coefficients);
  }
  return rows;
}

Tensor polynomial(const Powers& coefficients, const Tensor& x) {
  Tensor value = coefficients.back() * x;
  for (std::size_t power = fit_terms - 2; power > 0; --power) value = (value + coefficients[power]) * x;
  return value + coefficients.front();
}

/// Each row is a polynomial in ln T, which a model of fixed temperature then evaluates only once.
Tensor fitted_rate(const std::vector<Powers>& rows, const Tensor& temperature, const Tensor& density) {
  const Tensor log_temperature = log(temperature);
  const Tensor log_density = log(density * 1e-14);
  Tensor exponent = polynomial(rows.back(), log_temperature);
  for (const Powers& row : rows | std::views::reverse | std::views::drop(1))
    exponent = exponent * log_density + polynomial(row, log_temperature);
  return 1e-6 * exp(exponent);
}

Tensor amjuel_fit(std::string_view name, const Tensor& temperature, const Tensor& density) {
  const std::vector<Powers> rows = rows_named(amjuel_rows, name);
  std::vector<Powers> columns(fit_terms);
  for (std::size_t i = 0; i < fit_terms; ++i) {
    for (std::size_t j = 0; j < fit_terms; ++j) columns[j][i] = rows[i][j];
  }
  std::erase(columns, Powers{});
  // The terms cancel too far for float32.
  const Tensor rate = fitted_rate(columns, clip(astype(temperature, DType::float64), 0.1, 1e4),
                                  clip(astype(density, DType::float64), 1e14, 1e22));
  return astype(rate, temperature.dtype());
}

Tensor sd1d_temperature(const Tensor& temperature) { return maximum(temperature, 0.025); }

}  // namespace

Tensor amjuel::ionisation(const Tensor& temperature, const Tensor& density) {
  return amjuel_fit("ion_rate", temperature, density);
}

Tensor amjuel::recombination(const Tensor& temperature, const Tensor& density) {
  return amjuel_fit("rec_rate", temperature, density);
}

Tensor amjuel::charge_exchange(const Tensor& temperature) { return amjuel_fit("cx_rate", 2 * temperature, 1.0); }

Tensor amjuel::ionisation_cooling(const Tensor& temperature, const Tensor& density) {
  return amjuel_fit("ion_energy", temperature, density);
}

Tensor amjuel::recombination_cooling(const Tensor& temperature, const Tensor& density) {
  constexpr double binding_energy = 13.6;
  return amjuel_fit("rec_energy", temperature, density) - binding_energy * recombination(temperature, density);
}

Tensor sd1d_rates::ionisation(const Tensor& temperature) {
  return fitted_rate(rows_named(sd1d_rows, "iz"), sd1d_temperature(temperature), 1.0);
}

Tensor sd1d_rates::charge_exchange(const Tensor& temperature) {
  return fitted_rate(rows_named(sd1d_rows, "cx"), sd1d_temperature(temperature), 1.0);
}

Tensor sd1d_rates::recombination(const Tensor& temperature, const Tensor& density) {
  constexpr double rydberg = 13.60569;
  constexpr double least_density = 1e3;
  const Tensor t = sd1d_temperature(temperature);
  const Tensor n = maximum(density, least_density);
  const Tensor radiative = 3.92e-20 * std::pow(rydberg, 1.5) / (sqrt(t) * (rydberg + 0.35 * t));
  const Tensor three_body = 3e-124 * std::pow(1.6e-19, -4.5) * n / pow(t, 5);
  const Tensor fitted = fitted_rate(rows_named(sd1d_rows, "rec"), t, n) / (1 + t / 8);
  return where(density < least_density, 0, fitted + radiative + three_body);
}

}  // namespace wholestep::plasma::sol
