#include "frontends/bloch/elements.h"

#include <algorithm>
#include <array>
#include <gemmi/elem.hpp>
#include <string>

namespace wholestep::bloch {
namespace {

struct LobatoFit {
  std::array<double, 5> a;
  std::array<double, 5> b;
};

constexpr std::array<LobatoFit, last_element> lobato_fits{{
#include "lobato_2014.inc"
}};

}  // namespace

std::optional<int> atomic_number(std::string_view symbol) {
  const gemmi::Element element{std::string(symbol)};
  // gemmi reads no further than it needs, and knows elements that have no scattering factor.
  const bool is_whole = symbol.size() == std::string_view(element.name()).size();
  const int number = element.atomic_number();
  return is_whole && number >= hydrogen && number <= last_element ? std::optional(number) : std::nullopt;
}

std::string_view element_symbol(int atomic_number) { return gemmi::Element(atomic_number).name(); }

double covalent_radius(int atomic_number) {
  const gemmi::Element element(atomic_number);
  // Lutetium's is 1.87 and hafnium's 1.75, but gemmi 0.5.7 has them the wrong way round.
  const auto [smaller, larger] =
      std::minmax({gemmi::covalent_radius(gemmi::El::Lu), gemmi::covalent_radius(gemmi::El::Hf)});
  if (element == gemmi::El::Lu) return larger;
  return element == gemmi::El::Hf ? smaller : element.covalent_r();
}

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
