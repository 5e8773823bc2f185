#include "frontends/bloch/elements.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace wholestep::bloch {
namespace {

struct LobatoFit {
  int atomic_number;
  std::string_view symbol;
  std::array<double, 5> a;
  std::array<double, 5> b;
};

constexpr std::array<LobatoFit, last_element> lobato_fits{{
#include "lobato_2014.inc"
}};

/// B. Cordero and others, Dalton Trans. 2008, 2832, as tabulated in gemmi, which also fills in those after curium.
constexpr std::array<double, last_element> covalent_radii{
    0.31, 0.28, 1.28, 0.96, 0.84, 0.73, 0.71, 0.66, 0.57, 0.58, 1.66, 1.41, 1.21, 1.11, 1.07, 1.05, 1.02, 1.06,
    2.03, 1.76, 1.70, 1.60, 1.53, 1.39, 1.39, 1.32, 1.26, 1.24, 1.32, 1.22, 1.22, 1.20, 1.19, 1.20, 1.20, 1.16,
    2.20, 1.95, 1.90, 1.75, 1.64, 1.54, 1.47, 1.46, 1.42, 1.39, 1.45, 1.44, 1.42, 1.39, 1.39, 1.38, 1.39, 1.40,
    2.44, 2.15, 2.07, 2.04, 2.03, 2.01, 1.99, 1.98, 1.98, 1.96, 1.94, 1.92, 1.92, 1.89, 1.90, 1.87, 1.75, 1.87,
    1.70, 1.62, 1.51, 1.44, 1.41, 1.36, 1.36, 1.32, 1.45, 1.46, 1.48, 1.40, 1.50, 1.50, 2.60, 2.21, 2.15, 2.06,
    2.00, 1.96, 1.90, 1.87, 1.80, 1.69, 1.68, 1.68, 1.65, 1.67, 1.73, 1.76, 1.61};

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

std::optional<int> atomic_number(std::string_view symbol) {
  if (same_letters(symbol, "D")) return hydrogen;
  for (const LobatoFit& fit : lobato_fits) {
    if (same_letters(symbol, fit.symbol)) return fit.atomic_number;
  }
  return std::nullopt;
}

std::string_view element_symbol(int atomic_number) { return lobato_fits.at(atomic_number - 1).symbol; }

double covalent_radius(int atomic_number) { return covalent_radii.at(atomic_number - 1); }

double scattering_factor(int atomic_number, double g_squared) {
  const LobatoFit& fit = lobato_fits.at(atomic_number - 1);
  double f = 0;
  for (std::size_t i = 0; i < fit.a.size(); ++i) {
    const double x = fit.b[i] * g_squared;
    f += fit.a[i] * (2 + x) / ((1 + x) * (1 + x));
  }
  return f;
}

}  // namespace wholestep::bloch
